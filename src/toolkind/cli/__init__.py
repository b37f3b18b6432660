"""The `toolkind` and `apply_patch` commands."""
