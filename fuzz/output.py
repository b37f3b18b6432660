"""Fuzz the readers of commands' output and requests: `python fuzz/output.py -max_total_time=300` (needs atheris).

No escape may get past the screen, a secret of any `.env` text must be masked and restorable, and a request to the proxy
is either refused or names one plain host.
"""

import sys
from contextlib import suppress

import atheris

with atheris.instrument_imports(include=["toolkind"]):
    from toolkind.text.env_files import secrets_in
    from toolkind.text.masking import OPENING, Masker, unmasked
    from toolkind.text.screen import as_shown
    from toolkind.web.hosts import Endpoint
    from toolkind.web.proxy import parse_request


def check(data: bytes) -> None:
    text = data.decode(errors="surrogateescape")
    assert "\x1b" not in as_shown(text)

    env = f"API_KEY={text}"
    if OPENING not in env and (secrets := secrets_in(env)):
        masker = Masker(secrets)
        shown = masker.mask(env)
        assert unmasked(shown, masker.masks_in(shown)) == env
        assert all(OPENING in masker.mask(secret.lead + secret.text) for secret in secrets)

    for head in (b"CONNECT %s HTTP/1.1" % data, b"GET http://%s HTTP/1.1" % data):
        endpoint = None
        with suppress(ValueError):
            endpoint = parse_request(head).endpoint
        assert endpoint is None or Endpoint.parse(str(endpoint)) == endpoint


if __name__ == "__main__":
    atheris.Setup(sys.argv, check)
    atheris.Fuzz()
