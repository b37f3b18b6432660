"""The permission settings of Claude Code, OpenCode and Codex, each read in its own meaning into one form."""
