"""Laying out files, and spelling one request in each namespace."""

import os
from pathlib import Path

# These have a whole set of tools, whose calls are spelled below. A namespace that is not listed needs its own tests.
NAMESPACES = ["grok_build", "grok_build_concise", "grok_build_hashline", "codex", "opencode", "claude", "gemini"]
ALL_NAMESPACES = [*NAMESPACES, "codex_code"]


def lay_out(root, files):
    """Each value is text, bytes, or a `Path` for a symbolic link to it."""
    for name, content in files.items():
        path = Path(root, name)
        path.parent.mkdir(parents=True, exist_ok=True)
        if isinstance(content, Path):
            path.symlink_to(content)
        else:
            path.write_bytes(content.encode() if isinstance(content, str) else content)


def snapshot(root):
    """Everything below `root`: bytes and mode for a file, the target for a link, None for a folder."""

    def state(path):
        if path.is_symlink():
            return os.readlink(path)
        return None if path.is_dir() else (path.read_bytes(), path.stat().st_mode)

    return {str(path.relative_to(root)): state(path) for path in Path(root).rglob("*")}


def patch(*lines):
    return "\n".join(["*** Begin Patch", *lines, "*** End Patch"])


def read_call(namespace, path):
    return {
        "grok_build": ("read_file", {"target_file": path}),
        "grok_build_concise": ("read_file", {"target_file": path}),
        "grok_build_hashline": ("hashline_read", {"target_file": path}),
        "codex": ("read_file", {"file_path": path}),
        "gemini": ("read_file", {"file_path": path}),
        "opencode": ("read", {"filePath": path}),
        "claude": ("Read", {"file_path": path}),
    }[namespace]


def write_call(namespace, path, text):
    if namespace == "codex":
        return "apply_patch", patch(f"*** Add File: {path}", *(f"+{line}" for line in text.splitlines()))
    if namespace == "opencode":
        return "write", {"filePath": path, "content": text}
    tool = {"claude": "Write", "gemini": "write_file"}.get(namespace, "write")
    return tool, {"file_path": path, "content": text}


def edit_call(session, path, old, new):
    """A call that replaces the one whole line `old` by the lines of `new`. For hashline it reads the file first."""
    match session.namespace:
        case "codex":
            added = (f"+{line}" for line in new.split("\n"))
            return "apply_patch", patch(f"*** Update File: {path}", "@@", f"-{old}", *added)
        case "opencode":
            return "edit", {"filePath": path, "oldString": old, "newString": new}
        case "grok_build_hashline":
            shown = session.call("hashline_read", {"target_file": path}).text
            anchors = {text: anchor for anchor, _, text in (line.partition("→") for line in shown.split("\n"))}
            edit = {"op": "replace", "anchor": anchors.get(old, "1:aaa:aaa"), "content": new + "\n"}
            return "hashline_edit", {"file_path": path, "edits": [edit]}
    tool = {"claude": "Edit", "gemini": "replace"}.get(session.namespace, "search_replace")
    return tool, {"file_path": path, "old_string": old, "new_string": new}
