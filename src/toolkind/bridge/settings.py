"""The user's `GROKODEX_` variables. A value that makes no sense gives the default."""

from collections.abc import Mapping

PREFIX = "GROKODEX_"
_BOOLEANS = {"true": True, "1": True, "yes": True, "false": False, "0": False, "no": False}


class BridgeSettings:
    def __init__(self, environment: Mapping[str, str]) -> None:
        self._environment = environment
        self.allows_full_access = self.flag("ALLOW_FULL_ACCESS_INHERIT", False)

    def text(self, name: str) -> str | None:
        return self._environment.get(PREFIX + name, "").strip() or None

    def flag(self, name: str, default: bool) -> bool:
        return _BOOLEANS.get((self.text(name) or "").lower(), default)

    def names(self, name: str, default: tuple[str, ...]) -> tuple[str, ...]:
        return tuple((self.text(name) or "").replace(",", " ").split()) or default

    def count(self, name: str, default: int) -> int:
        text = self.text(name) or ""
        return (int(text) if text.isdecimal() else 0) or default
