"""The user's files: Cursor rules, AGENTS.md, CLAUDE.md, skills, agents and settings."""
