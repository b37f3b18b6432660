"""A folder as an indented tree that fits a budget: what cannot be opened is summed up in a line."""

from bisect import bisect_right
from collections import Counter
from collections.abc import Sequence
from itertools import accumulate

from toolkind.actions.search.list_tree import Tree, TreeNode
from toolkind.namespaces.shared.wording import counted

MAX_BYTES = 10_000
_EXTENSIONS_SHOWN = 3

_Position = tuple[int, ...]
"""The indexes that lead to an entry. Sorting by these puts each entry below its folder."""


def render_tree(tree: Tree) -> str:
    summaries = _summaries(tree.entries)

    def closed_row(node: TreeNode, depth: int) -> str:
        row = f"{'  ' * depth}- {_label(node)}"
        summary = summaries.get(id(node))
        return f"{row}\n{'  ' * (depth + 1)}{summary}" if summary else row

    header = f"- {tree.path.rstrip('/')}/\n"
    listed = _in_order(tree.entries, ())
    top = [closed_row(node, 1) for _, node in listed]
    budget = MAX_BYTES - sum(map(_size, top))
    if budget < 0:
        fitting = bisect_right(list(accumulate(map(_size, top))), MAX_BYTES)
        note = f"Only {fitting} of its {len(top)} entries fit. List a subdirectory, or search instead."
        return header + "\n".join([*top[:fitting], "    ...", "", note]) + tree.remark
    rows = {}
    for position, node in listed:  # The list grows, so folders open breadth first. One that does not fit stays closed.
        depth = len(position)
        rows[position] = closed_row(node, depth)
        if not node.children:
            continue
        opened = f"{'  ' * depth}- {_label(node)}"
        inside = sum(_size(closed_row(child, depth + 1)) for child in node.children)
        growth = _size(opened) + inside - _size(rows[position])
        if growth <= budget:
            budget -= growth
            rows[position] = opened
            listed += _in_order(node.children, position)
    return header + "\n".join(rows[position] for position in sorted(rows)) + tree.remark


def _size(row: str) -> int:
    return len(row.encode(errors="replace")) + 1


def _label(node: TreeNode) -> str:
    return f"{node.name}/" if node.type == "folder" else node.name


def _in_order(nodes: Sequence[TreeNode], parent: _Position) -> list[tuple[_Position, TreeNode]]:
    ordered = sorted(nodes, key=lambda node: (_label(node).encode(errors="surrogateescape").lower(), node.name))
    return [((*parent, index), node) for index, node in enumerate(ordered)]


def _summaries(top: Sequence[TreeNode]) -> dict[int, str]:
    """Sum up the files below each folder, which is known by its object's `id`."""
    folders = [node for node in top if node.children]
    for folder in folders:
        folders += [node for node in folder.children if node.children]
    counts: dict[int, Counter[str]] = {}
    for folder in reversed(folders):
        counts[id(folder)] = Counter(_extension(node.name) for node in folder.children if node.type != "folder")
        for node in folder.children:
            if node.children:
                counts[id(folder)].update(counts[id(node)])
    return {key: _summed_up(extensions) for key, extensions in counts.items() if extensions}


def _extension(name: str) -> str:
    _, dot, ending = name.lstrip(".").rpartition(".")
    return dot + ending.lower() if dot else "no-ext"


def _summed_up(counts: Counter[str]) -> str:
    commonest = sorted(counts, key=lambda extension: (-counts[extension], extension.lstrip(".")))
    parts = [f"{counts[extension]} *{extension}" for extension in commonest[:_EXTENSIONS_SHOWN]]
    if len(commonest) > _EXTENSIONS_SHOWN:
        parts.append("...")
    return f"[{counted(counts.total(), 'file')} in subtree: {', '.join(parts)}]"
