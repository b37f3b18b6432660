"""What the user's shell profile sets up."""

from collections.abc import Callable, Mapping
from typing import NamedTuple

from toolkind.backend.process import Process, Spec, capture

PROFILE_SECONDS = 5

_MARK = "--toolkind--"
_CAPTURE = (
    f"printf '\\0%s\\0' {_MARK}; env -0; printf '%s\\0' {_MARK}; alias -p; "
    "for name in $(compgen -A function -X '_[!_]*'); do declare -f -- $name; done"  # This skips completions.
)


class ShellProfile(NamedTuple):
    variables: Mapping[str, str] = {}
    definitions: str = ""
    """Aliases and functions, as a script."""

    def beneath(self, variables: Mapping[str, str]) -> Mapping[str, str]:
        """Fill the variables that are unset. The profile's new PATH folders come first."""
        if not self.variables:
            return variables
        own = variables.get("PATH", "").split(":")
        added = [folder for folder in self.variables.get("PATH", "").split(":") if folder not in own]
        return {**self.variables, **variables, "PATH": ":".join(filter(None, [*added, *own]))}


def read_profile(spawn: Callable[[Spec], Process], home: str, variables: Mapping[str, str]) -> ShellProfile:
    """What a login shell and `~/.bashrc` set up. If they fail or hang, commands go without."""
    login = f"[ -r ~/.bashrc ] && . ~/.bashrc\n{_CAPTURE}"
    spec = Spec(["bash", "-lic", login], home, {**variables, "HOME": home, "HISTFILE": ""}, inherit=False)
    try:
        printed = capture(spawn, spec, PROFILE_SECONDS).stdout
    except OSError:
        return ShellProfile()
    parts = printed.decode(errors="surrogateescape").split(f"\0{_MARK}\0")
    if len(parts) != 3:
        return ShellProfile()
    pairs = (entry.partition("=") for entry in parts[1].split("\0"))
    found = {name: value for name, _, value in pairs if name and not name.startswith(("TOOLKIND_RUN_", "HISTFILE"))}
    return ShellProfile(found, parts[2])
