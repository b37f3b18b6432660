import json
from concurrent.futures import ThreadPoolExecutor

import pytest
from support import NAMESPACES

from toolkind.workspace.todos import MAX_TODOS

FAMILY = {"TaskCreate", "TaskGet", "TaskList", "TaskUpdate"}


def whole_list(namespace, *items):
    """The call that sets the list to these pairs of content and status."""
    if namespace == "codex":
        return "update_plan", {"plan": [{"step": text, "status": status} for text, status in items]}
    todos = [{"content": text, "status": status} for text, status in items]
    if namespace.startswith("grok"):
        return "todo_write", {"merge": False, "todos": [{"id": str(n), **todo} for n, todo in enumerate(todos, 1)]}
    return "TodoWrite" if namespace == "claude" else "todowrite", {"todos": todos}


def summary(session):
    return [(todo.content, todo.status) for todo in session.todos]


@pytest.fixture
def tasks(open_session):
    session = open_session("claude")
    for subject in ("Dig", "Sow", "Reap"):
        session.call("TaskCreate", {"subject": subject, "description": f"{subject} the field"})
    return session


@pytest.mark.parametrize("namespace", NAMESPACES)
def test_every_namespace_writes_the_one_list_even_when_read_only(open_session, namespace):
    session = open_session(namespace, mode="read-only")
    session.call(*whole_list(namespace, ("Old", "pending")))
    assert not session.call(*whole_list(namespace, ("Dig", "completed"), ("Sow", "in_progress"))).is_error
    assert summary(session) == [("Dig", "completed"), ("Sow", "in_progress")]


def test_preparing_changes_nothing(open_session):
    session = open_session("codex")
    pending = session.prepare(*whole_list("codex", ("Dig", "pending")))
    assert session.todos == ()
    pending.run()
    assert summary(session) == [("Dig", "pending")]


def test_a_switch_keeps_ids_and_details(tasks):
    tasks.switch("codex")
    tasks.call(*whole_list("codex", ("Sow", "completed"), ("Water", "pending"), ("Water", "pending")))
    tasks.switch("grok_build")
    listed = tasks.call("todo_write", {"todos": []}).text
    assert listed == "- [completed] 2: Sow\n- [pending] 4: Water\n- [pending] 5: Water\n"
    assert tasks.todos[0].description == "Sow the field"


def test_saved_state_restores_the_list_and_never_reuses_an_id(tasks, open_session):
    tasks.call("TaskUpdate", {"taskId": "2", "addBlockedBy": ["1"], "metadata": {"rows": [1, 2]}})
    tasks.call("TaskUpdate", {"taskId": "3", "status": "deleted"})
    restored = open_session("claude", state=json.loads(json.dumps(tasks.state())))
    assert restored.todos == tasks.todos
    assert "#4" in restored.call("TaskCreate", {"subject": "Rest", "description": ""}).text


def test_grok_merges_by_id(open_session):
    session = open_session("grok_build")
    session.call("todo_write", {"todos": [{"id": "a", "content": "Dig"}, {"id": 7}]})
    merged = session.call("todo_write", {"todos": [{"id": "a", "content": "", "status": "completed"}]})
    assert merged.text == "- [completed] a: Dig\n- [pending] 7: 7\n"
    twins = session.call("todo_write", {"todos": [{"id": "twin"}, {"id": "twin"}]})
    assert twins.is_error and "twin" in twins.text and len(session.todos) == 2


def test_a_status_update_cannot_wipe_groks_list(open_session):
    session = open_session("grok_build")
    session.call(*whole_list("grok_build", ("Dig", "pending"), ("Sow", "pending")))
    session.call("todo_write", {"merge": False, "todos": [{"id": "2", "status": "cancelled"}]})
    assert summary(session) == [("Dig", "pending"), ("Sow", "cancelled")]
    assert session.call("todo_write", {"merge": False, "todos": []}).text == "No tasks currently tracked."


def test_opencode_echoes_any_status_as_json(open_session):
    session = open_session("opencode")
    result = session.call("todowrite", {"todos": [{"priority": "urgent", "status": "blocked", "content": "Sä"}]})
    assert result.text == '[\n  {\n    "content": "Sä",\n    "status": "blocked",\n    "priority": "urgent"\n  }\n]'
    assert session.call("todowrite", {"todos": []}).text == "[]"


def test_only_open_tasks_block(tasks):
    updated = tasks.call("TaskUpdate", {"taskId": 1, "addBlocks": ["#2", 3], "owner": "mole"})
    assert updated.text == "Updated task #1 addBlocks, owner"
    tasks.call("TaskUpdate", {"taskId": "3", "addBlockedBy": ["2", "1"]})
    assert tasks.call("TaskList").text.split("\n") == [
        "#1 [pending] Dig (mole)",
        "#2 [pending] Sow [blocked by #1]",
        "#3 [pending] Reap [blocked by #1, #2]",
    ]
    assert tasks.call("TaskGet", {"taskId": "2"}).text.endswith("Sow the field\nBlocked by: #1\nBlocks: #3")
    tasks.call("TaskUpdate", {"taskId": "1", "status": "completed"})
    tasks.call("TaskUpdate", {"taskId": "2", "status": "deleted"})
    assert tasks.call("TaskList").text == "#1 [completed] Dig (mole)\n#3 [pending] Reap"


def test_metadata_merges_and_null_removes(tasks):
    tasks.call("TaskUpdate", {"taskId": "1", "metadata": {"a": 1, "b": 2}})
    tasks.call("TaskUpdate", {"taskId": "1", "metadata": {"a": None, "c": 3}})
    assert tasks.todos[0].metadata == {"b": 2, "c": 3}


@pytest.mark.parametrize(
    ("tool", "arguments", "named"),
    [
        ("TaskGet", {"taskId": "9"}, "'9'"),
        ("TaskUpdate", {"taskId": "1", "status": "completed", "addBlocks": ["9"]}, "'9'"),
        ("TaskUpdate", {"taskId": "1", "addBlockedBy": ["1"]}, "itself"),
        ("TaskUpdate", {"taskId": "1", "addBlocks": ["2"], "addBlockedBy": ["2"]}, "itself"),
        (*whole_list("claude", *[("Weed", "pending")] * (MAX_TODOS + 1)), str(MAX_TODOS)),
    ],
    ids=["unknown", "unknown link", "self", "cycle", "too many"],
)
def test_a_refused_call_changes_nothing(tasks, tool, arguments, named):
    before = tasks.todos
    result = tasks.call(tool, arguments)
    assert result.is_error and named in result.text
    assert tasks.todos == before


def test_parallel_calls_lose_no_task(open_session):
    session = open_session("claude")
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(lambda n: session.call("TaskCreate", {"subject": f"t{n}", "description": ""}), range(100)))
    assert len({todo.id for todo in session.todos}) == len({todo.content for todo in session.todos}) == 100


@pytest.mark.parametrize(
    ("tools", "offered"), [(None, {"TodoWrite"}), (["*", "TaskCreate"], FAMILY), (["*", *FAMILY], FAMILY)]
)
def test_the_task_family_is_offered_on_request_in_place_of_todowrite(open_session, tools, offered):
    names = {tool["name"] for tool in open_session("claude", tools=tools).tools()}
    assert names & {"TodoWrite", *FAMILY} == offered
