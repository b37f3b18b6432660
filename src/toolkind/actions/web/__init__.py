"""Fetching a web page. Only `options`, `cache` and `fetch` may be imported without the `web` extra."""
