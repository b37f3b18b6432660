import subprocess

import pytest
from support import lay_out

from toolkind import RemoteBackend
from toolkind.backend.local.backend import LocalBackend
from toolkind.workspace.unsaved import unsaved_files
from toolkind.workspace.workspace import Workspace


@pytest.mark.parametrize("backend", [LocalBackend, lambda: RemoteBackend("env")], ids=["local", "remote"])
def test_unsaved_work_is_told_from_the_rest_and_no_filter_runs(root, backend):
    lay_out(root, {"a/clean": "1", "a/edited": "1", "a/touched": "1", ".gitignore": "*.db"})
    script = """git init -q; git add -A; git init -q a/nested; echo '* filter=f' >.git/info/attributes
        git config filter.f.clean 'touch ../ran; cat'; git config filter.f.required true; touch -t 200001010000 a/t*"""
    subprocess.run(["sh", "-ec", script], cwd=root, check=True)
    lay_out(root / "a", {"edited": "2", "new": "", "x.db": "", "node_modules/m": "", "env/pyvenv.cfg": "", "env/x": ""})
    unsaved = unsaved_files(Workspace(backend(), str(root)), [f"{root}/a", f"{root}/missing"])
    statuses = {file.path.removeprefix(f"{root}/a/"): file.status for file in unsaved.files}
    assert statuses == {"edited": "tracked", "new": "untracked", "x.db": "ignored", "nested/.git": "untracked"}
    assert unsaved.is_complete and not (root.parent / "ran").exists()
