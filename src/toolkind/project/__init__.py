"""This package finds what users write for the model: instructions, rules, skills, agents and ignore files.

Start at `project.py`, which decides what is given when. `scope.py` says where the files are, and `reader.py` opens
them. Permission settings are read in `policy/settings`.
"""

from toolkind.project.agents import Agent, parse_agent
from toolkind.project.rules import Rule, parse_rule

__all__ = ["Agent", "Rule", "parse_agent", "parse_rule"]
