from pathlib import Path

import pytest
from support import lay_out

from toolkind.backend.local.backend import LocalBackend
from toolkind.workspace.walk import FolderWalk


@pytest.mark.parametrize(
    ("options", "reached", "stopped_at"),
    [
        ({"limit": 9}, ["work", "a", "b", "deep"], None),
        ({"limit": 9, "depth_first": True}, ["work", "a", "deep", "b"], None),
        ({"limit": 4}, ["work", "a", "b"], "a/deep"),
    ],
)
def test_a_walk_keeps_its_order_and_limit_and_skips_links_and_removed_entries(root, options, reached, stopped_at):
    lay_out(root, {"b/f": "", "a/deep/f": "", "link": Path("a"), "skipped/f": ""})
    walk = FolderWalk(LocalBackend().list_folder, [f"{root}/missing", str(root)], **options)
    names = []
    for folder, entries in walk:
        names.append(Path(folder).name)
        entries[:] = [entry for entry in entries if entry.name != "skipped"]
    assert (names, walk.stopped_at) == (reached, stopped_at and f"{root}/{stopped_at}")
