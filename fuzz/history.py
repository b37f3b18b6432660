"""A damaged history is translated or refused with a ValueError, and what comes out can be translated again.

python fuzz/history.py -max_total_time=60
"""

import json
import sys
import tempfile
from contextlib import suppress

import atheris

with atheris.instrument_imports(include=["toolkind"]):
    import toolkind.translation.history  # noqa: F401
    from toolkind import Namespace, Session
    from toolkind.providers.registry import PROVIDERS

PICTURE = {"type": "image", "source": {"type": "base64", "media_type": "image/png", "data": "cG5n"}}
PATCH = "*** Begin Patch\n*** Add File: a\n+x\n*** End Patch"
CALLS = {
    "Bash": {"command": "cd a", "timeout": 5},
    "Read": {"file_path": "a", "limit": 2},
    "Grep": {"pattern": "a", "glob": "*.py"},
    "apply_patch": {"input": PATCH},
    "todo_write": {"todos": [{"id": "1", "content": "Fix"}]},
}
HISTORY = [
    {"role": "user", "content": [{"type": "text", "text": "Go."}, PICTURE]},
    {"role": "assistant", "content": [{"type": "tool_use", "id": n, "name": n, "input": i} for n, i in CALLS.items()]},
    {"role": "user", "content": [{"type": "tool_result", "tool_use_id": name, "content": [PICTURE]} for name in CALLS]},
]
ODD_VALUES = (None, "", " ", 0, 1.5, True, [], {}, [None], ["a"], {"a": 1}, "\ud800", "text", "user", "data:,")
ROOT = tempfile.TemporaryDirectory()
SESSION = Session(ROOT.name)
SAMPLES = {provider: SESSION.translate(HISTORY, "anthropic", provider) for provider in PROVIDERS}


def damaged(source: atheris.FuzzedDataProvider, value: object) -> object:
    if source.ConsumeIntInRange(0, 40) == 1:
        return source.PickValueInList([*ODD_VALUES, source.ConsumeUnicode(8)])
    if isinstance(value, dict):
        return {key: damaged(source, item) for key, item in value.items()}
    return [damaged(source, item) for item in value] if isinstance(value, list) else value


def check(data: bytes) -> None:
    source = atheris.FuzzedDataProvider(data)
    old, new = source.PickValueInList(list(PROVIDERS)), source.PickValueInList(list(PROVIDERS))
    SESSION.switch(source.PickValueInList(list(Namespace)))
    history = None
    with suppress(ValueError):
        history = SESSION.translate([damaged(source, item) for item in SAMPLES[old]], old, new)
    if history is not None:
        json.dumps(history, ensure_ascii=False, default=bytes.hex).encode()
        SESSION.translate(history, new, new)


if __name__ == "__main__":
    atheris.Setup(sys.argv, check)
    atheris.Fuzz()
