"""pnpm empties node_modules if its store is not the recorded one. A shell stands in for it here."""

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
