import pytest
from scenarios import SCENARIOS, play


@pytest.mark.parametrize("scenario", SCENARIOS)
def test_scenario(scenario, root):
    play(scenario, root)
