"""What a session may reach on the network. `options.py` is what the host says, and `addresses.py` checks a host.

Confined commands go through `proxy.py`, to the hosts that `gate.py` lets them reach. `forwarding.py` joins their ports
to the host's, and `relay.py` carries the bytes for both. `cache.py` keeps the pages that `actions/web` has fetched.
"""
