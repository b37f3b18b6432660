"""The user's files: Cursor rules, AGENTS.md, CLAUDE.md, skills, agents and settings."""

from toolkind.project.agents import Agent, parse_agent
from toolkind.project.rules import Rule, parse_rule

__all__ = ["Agent", "Rule", "parse_agent", "parse_rule"]
