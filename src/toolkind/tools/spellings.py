"""The names that one parameter goes by in the various namespaces."""

from functools import lru_cache

from toolkind.kinds import bare

_SPELLINGS = {
    "path": ("file_path", "target_file", "notebook_path", "dir_path", "target_directory", "directory", "file"),
    "old_string": ("old_str", "old_text"),
    "new_string": ("new_str", "new_text"),
    "replace_all": ("allow_multiple",),
    "offset": ("start_line",),
    "content": ("contents", "file_text"),
    "patch": ("patch_text", "input"),
    "limit": ("head_limit",),
    "glob": ("include", "include_pattern"),
    "command": ("cmd",),
    "workdir": ("cwd", "working_directory"),
    "timeout": ("timeout_ms",),
    "background": ("is_background", "run_in_background"),
    "task_id": ("task_ids", "shell_id", "bash_id"),
    "skill": ("name",),
    "multi_select": ("multiple",),
}
_MEANINGS = {bare(spelling): bare(meaning) for meaning, spellings in _SPELLINGS.items() for spelling in spellings}


@lru_cache(256)
def meaning(name: str) -> str:
    """Give a key that is equal for all spellings of one parameter."""
    plain = bare(name)
    return _MEANINGS.get(plain, plain)
