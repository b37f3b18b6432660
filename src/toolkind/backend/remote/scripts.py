"""Writing shell scripts in which no value is ever syntax, and reading their replies."""

import errno
import os
from base64 import b64encode
from collections.abc import Iterable
from functools import cache
from importlib.resources import files


def encode(text: str) -> bytes:
    return text.encode(errors="surrogateescape")


def decode(data: bytes) -> str:
    return data.decode(errors="surrogateescape")


def quote(*words: object) -> str:
    texts = list(map(str, words))
    if any("\0" in text for text in texts):
        raise ValueError("embedded null byte")
    return " ".join("'" + text.replace("'", "'\\''") + "'" for text in texts)


def line(command: str, *words: object) -> str:
    return f"{command} {quote(*words)}\n"


def assignments(**values: object) -> str:
    return "".join(f"{name}={quote(value)}\n" for name, value in values.items())


def matcher(name: str, words: Iterable[str]) -> str:
    """Defines a function that takes only these words."""
    patterns = "|".join(map(quote, words))
    return f"{name}() {{ case $1 in {patterns}) ;; *) false; esac; }}\n" if patterns else f"{name}() {{ false; }}\n"


def packed(data: bytes) -> str:
    """Bytes as one word, which `base64 -d` gives back."""
    return b64encode(data).decode()


def printing(data: bytes) -> str:
    """A command that prints the data. A `printf` that is not built in would fail on a long word, and show no sign."""
    return f"echo '{packed(data)}' | base64 -d"


@cache
def library(*names: str) -> str:
    """The functions in shell files beside this module, less what only people need."""
    text = "".join(files(__package__).joinpath(f"{name}.sh").read_text("utf-8") for name in names)
    return "".join(f"{each}\n" for each in map(str.strip, text.splitlines()) if each and not each.startswith("#"))


def new_mark() -> str:
    """A separator that no file or output holds. It starts with a rare byte, so text seldom looks like its start."""
    return f"\x1e{os.urandom(10).hex()}"


_NUMBERS = {os.strerror(number): number for number in errno.errorcode} | {
    "Directory nonexistent": errno.ENOENT,  # dash
    "nonexistent directory": errno.ENOENT,  # BusyBox
    "Filename too long": errno.ENAMETOOLONG,  # musl
}


def os_error(number: int, path: str) -> OSError:
    return OSError(number, os.strerror(number), path)


def complaint(message: bytes, path: str) -> OSError:
    """The error that a utility's message stands for."""
    text = message.decode(errors="replace").strip()
    number = _NUMBERS.get(text.partition("\n")[0].rpartition(": ")[2])
    return os_error(number, path) if number else OSError(errno.EIO, text[-300:] or "It failed on the far side", path)
