"""Where toolkind keeps what outlives a session on this machine."""

import os


def state_folder() -> str:
    """The folder that holds the checkpoints and the records of writes. It may not exist yet."""
    given = os.environ.get("XDG_STATE_HOME", "")
    return os.path.join(given if os.path.isabs(given) else os.path.expanduser("~/.local/state"), "toolkind")
