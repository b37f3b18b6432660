"""pnpm empties node_modules if its store is not the recorded one. A shell stands in for it here."""

import os
import tracemalloc

import pytest
from command_support import bash


@pytest.mark.parametrize("record", ["storeDir: {}\r\nvirtualStoreDir: .pnpm\r\n", '{{\n  "storeDir": "{}",\n}}'])
def test_the_recorded_store_is_used_and_the_users_copy_stays_as_it_is(confined, sandbox, outside, record):
    store = outside / "store/v10"
    store.mkdir(parents=True)
    session = confined(files={"web/node_modules/.modules.yaml": record.format(store)})
    assert bash(session, "cd web && echo pnpm $npm_config_store_dir").text == f"pnpm {store}"
    assert bash(session, "touch $npm_config_store_dir/added").is_error == (sandbox == "landlock")
    assert list(store.iterdir()) == []


def test_a_first_install_gets_a_store_that_outlives_the_session(confined, root):
    session = confined()
    assert bash(session, "echo pnpm $npm_config_store_dir").text == f"pnpm {root}/node_modules/.pnpm-store"
    assert bash(session, "echo npm $npm_config_store_dir").text == "npm"


def test_a_huge_record_is_not_loaded(confined, root):
    session = confined(files={"node_modules/.modules.yaml": ""})
    bash(session, "true")
    os.truncate(root / "node_modules/.modules.yaml", 100 << 20)
    tracemalloc.start()
    result = bash(session, "echo on")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert result.text == "on" and peak < 20 << 20
