"""What a session may reach on the network. `options.py` is what the host says, and `addresses.py` checks a host.

`cache.py` keeps fetched pages. Fetching itself is an action, in `actions/web`.
"""
