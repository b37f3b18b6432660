import json
from typing import get_args

import pytest
from support import patch

from toolkind import KindName, Namespace, NamespaceName, ToolKind


def test_the_taxonomy():
    assert len(ToolKind) == 34
    assert "task_output" not in list(ToolKind)
    assert ToolKind("execute").presentation_name == "Run Command"
    assert ToolKind("teleport") is ToolKind.OTHER
    assert json.dumps(ToolKind.LIST_DIR) == '"list_dir"'
    assert {kind.value for kind in ToolKind if kind.is_read_only} == {
        *("read", "search", "lsp", "list", "list_dir", "memory_search", "memory_get"),
        *("web_search", "web_fetch", "enter_plan", "exit_plan", "ask_user"),
    }


def test_namespaces_parse_in_any_spelling_and_are_a_closed_set():
    assert Namespace("GrokBuildConcise") is Namespace("grok-build-concise") is Namespace.GROK_BUILD_CONCISE
    with pytest.raises(ValueError, match="Choose one of: grok_build"):
        Namespace("cursor")


def test_the_envelope_of_a_read(open_session):
    result = open_session("grok_build", {"a.txt": "a"}).call("read_file", {"target_file": "./a.txt", "offset": 0})
    assert result.meta == {
        "x.ai/tool": {
            "version": 1,
            "name": "read_file",
            "kind": "read",
            "namespace": "grok_build",
            "label": "Read",
            "read_only": True,
            "input": {"path": "./a.txt", "offset": 1},
        }
    }


def test_patches_and_hashline_edits_have_an_envelope_without_content(open_session):
    patched = open_session("codex").call("apply_patch", patch("*** Add File: a", "+x", "*** Add File: b", "+y"))
    assert patched.envelope["input"] == {"path": "a", "paths": ["a", "b"]}
    edits = [{"op": "write", "content": "z"}]
    written = open_session("grok_build_hashline").call("hashline_edit", {"file_path": "c", "edits": edits})
    assert (written.envelope["label"], written.envelope["input"]) == ("Edit", {"path": "c"})


def test_a_call_that_does_not_parse_has_no_input(open_session):
    session = open_session()
    assert "input" not in session.call("Read", "{").envelope
    assert session.call("Teleport", {}).envelope["kind"] == "other"


def test_a_tool_overrides_its_kinds_default(open_session):
    envelope = open_session("grok_build").call("get_command_or_subagent_output", {"task_ids": ["none"]}).envelope
    assert envelope["read_only"]
    assert not ToolKind(envelope["kind"]).is_read_only


def test_the_literals_for_type_checkers_name_real_members():
    assert get_args(KindName) == tuple(ToolKind)
    assert set(get_args(NamespaceName)) <= set(Namespace)
