"""Where toolkind keeps what outlives a session on this machine."""

import os


def state_folder() -> str:
    """The folder that holds the checkpoints and the records of writes. It may not exist yet."""
    given = os.environ.get("XDG_STATE_HOME", "")
    return f"{given.rstrip('/')}/toolkind" if given.startswith("/") else os.path.expanduser("~/.local/state/toolkind")
