"""Which variables look secret, and the secrets that the text of a `.env` file holds."""

import re
from collections.abc import Iterator
from typing import NamedTuple

MIN_SECRET_CHARS = 12

_SECRET_NAME = re.compile(
    r"KEY|SECRET|TOKEN|PASS(?:WORD|WD|PHRASE)|CREDENTIAL|AUTHORIZATION"
    r"|(?:^|_)(?:PASS|PAT|AUTH|JWT|DSN|COOKIES?|CREDS?|BEARER|WEBHOOK)(?:_|$)|_PWD?$"
)
_LOOK_ALIKE = re.compile(
    r"KEY(?:BOARD|CLOAK|MAP|RING|TIMEOUT|WORD)|MONKEY|TOKENIZER|TIKTOKEN|MAX_(?:[A-Z]+_)?TOKENS"
    r"|^GIT_CONFIG_KEY_|^SSH_AUTH_SOCK$|^.*_(?:DIR|HOME)$"
)
_ABOUT_A_SECRET = ("_PATH", "_FILE", "_DOMAIN", "_HOST", "_NAME", "_ALGORITHM", "_PROVIDER")
"""A key with such an ending says where a secret is or how it is used."""

_ASSIGNMENT = re.compile(
    r"""
    ^[ \t]*+ (?P<comment>\#[ \t\#]*+)? (?:export[ \t]+)?  # A value that is commented out is as secret as any.
    (?P<lead> (?P<key>[\w.-]++) [ \t]*+ (?(comment)=|(?:=|:[ \t])) [ \t]*+ )
    # Before Python 3.11.5, `*+` goes wrong on a group that looks ahead, and an atomic group does not.
    (?: (?P<quote>["'`]) (?P<quoted>(?>(?:\\.|(?!(?P=quote)|\n[A-Z_]{3,}=[^=\s]).)*)) (?P=quote) | (?P<bare>[^\r\n]*) )
    """,
    re.MULTILINE | re.VERBOSE | re.DOTALL,
)
_URL = re.compile(r"[\w+.:-]+://(?:(?P<user>[^/\s:@]*)(?::(?P<password>\S+))?@)?[^/?\s]*(?P<rest>.*)")
_PARAMETER = re.compile(r"(?P<lead>(?<![^?&; ])(?P<key>\w+)=)(?P<value>[^&;\s]+)")
_NOT_SECRET = re.compile(r"\$\{\w+\}|\$[A-Z_]+|-----[A-Z ]+-----|[\w.~-]*+/[\w./-]*\.[a-z][a-z0-9]{1,4}")
"""A reference to another variable, the first or last line of a PEM block, or a file's path."""


class Secret(NamedTuple):
    """A value, or the part of one that is secret. It lies within one line."""

    key: str
    text: str
    lead: str
    """What stands right before it in the file, such as `API_KEY=`."""


def is_secret_name(name: str) -> bool:
    return bool(_SECRET_NAME.search(_LOOK_ALIKE.sub("", name.upper())))


def is_env_file(name: str) -> bool:
    """Templates such as `.env.example` are meant to be read, so they do not count."""
    parts = re.split(r"[._-]", name.lower())
    if not {"example", "sample", "template", "dist"}.isdisjoint(parts):
        return False
    return name.lower().endswith(".env") or parts[:2] in (["", "env"], ["", "envrc"])


def secrets_in(text: str) -> list[Secret]:
    secrets = []
    for found in _ASSIGNMENT.finditer(text.replace("\r", "\n")):
        value = found["quoted"] if found["quote"] else re.split(r"[ \t]#|^# ", found["bare"])[0].strip()
        if len(value) >= MIN_SECRET_CHARS:
            parts = _secret_parts(found["key"], value, found["lead"] + (found["quote"] or ""))
            secrets += [Secret(found["key"], part, lead) for part, lead in parts if not _NOT_SECRET.fullmatch(part)]
    return secrets


def _secret_parts(key: str, value: str, lead: str) -> Iterator[tuple[str, str]]:
    """Give each part with its lead. A URL's scheme and host are not secret, and appear all over a project."""
    is_secret = is_secret_name(key) and not key.upper().endswith(_ABOUT_A_SECRET)
    url = _URL.fullmatch(value)
    if is_secret and not url:
        yield from ((line.strip(), lead) for line in re.split(r"\n|(?:\\r)?\\n", value) if line.strip())
        return
    if url and url["password"]:
        yield url["password"], f"://{url['user']}:"
    elif url and len(url["user"] or "") >= MIN_SECRET_CHARS:
        yield url["user"], "://"
    if url and is_secret and len(url["rest"]) >= MIN_SECRET_CHARS and re.search(r"[\dA-Z]", url["rest"]):
        yield url["rest"][1:], value[: url.start("rest") + 1]
        return
    for parameter in _PARAMETER.finditer(value):  # A connection string has keys of its own.
        if is_secret_name(parameter["key"]):
            yield parameter["value"], parameter["lead"]
