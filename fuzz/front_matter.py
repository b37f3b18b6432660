"""Fuzz the readers of rules, agents and imports: `python fuzz/front_matter.py -max_total_time=300 -timeout=5`."""

import re
import sys

import atheris

with atheris.instrument_imports(include=["toolkind.project", "toolkind.text.globs", "pathspec"]):
    import frontmatter  # noqa: F401
    import pathspec  # noqa: F401

    from toolkind.project import parse_agent, parse_rule
    from toolkind.project.globs import compile_globs
    from toolkind.project.imports import scan

KEYS = ["globs: ", "alwaysApply: ", "description: ", "tools: ", "tools:\n  ", "permission:\n  ", "name: ", "  - ", ""]


def check(data: bytes) -> None:
    source = atheris.FuzzedDataProvider(data)
    keys = [source.PickValueInList(KEYS) for _ in range(3)]
    path, *values = source.ConsumeBytes(len(data)).decode(errors="replace").replace("\r", "").split("\0")
    text = "---\n" + "".join(f"{key}{value}\n" for key, value in zip(keys, values, strict=False)) + "---\n" + path
    windows = "\ufeff" + text.replace("\n", "\r\n")
    rule = parse_rule(text)
    assert rule == parse_rule(windows)
    assert parse_agent(text) == parse_agent(windows)
    scan(rule.body)

    path = "/".join(filter(None, path.replace("\n", "").split("/")))[:40] or "a"
    for _, _, pattern in compile_globs(tuple(rule.globs)).patterns:
        assert pattern.matches(path) == bool(re.search(pattern.regex, path, re.DOTALL)), (rule.globs, path)


if __name__ == "__main__":
    atheris.Setup(sys.argv, check)
    atheris.Fuzz()
