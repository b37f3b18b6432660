"""Each API's envelope round tools, calls and results: plain dicts in and out, and no SDK imported."""
