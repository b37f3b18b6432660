"""A folder as an indented tree that fits a budget: what cannot be opened is summed up in a line."""

from bisect import bisect_right
from collections import Counter, deque
from collections.abc import Iterator, Sequence
from itertools import accumulate

from toolkind.actions.search.list_tree import Tree, TreeNode
from toolkind.namespaces.shared.wording import counted

MAX_BYTES = 10_000
_EXTENSIONS_SHOWN = 3


def render_tree(tree: Tree) -> str:
    header = f"- {tree.path.rstrip('/')}/\n"
    layout = _Layout(tree.entries)
    rows = list(layout.rows(tree.entries, 1))  # All folders are closed so far.
    sizes = list(accumulate(map(_size, rows)))
    if sizes and sizes[-1] > MAX_BYTES:
        fitting = bisect_right(sizes, MAX_BYTES)
        note = f"Only {fitting} of its {len(rows)} entries fit. List a subdirectory, or search instead."
        return header + "\n".join([*rows[:fitting], "    ...", "", note]) + tree.remark
    layout.open_within(tree.entries, MAX_BYTES - sum(map(_size, rows)))
    return header + "\n".join(layout.rows(tree.entries, 1)) + tree.remark


def _size(row: str) -> int:
    return len(row.encode(errors="replace")) + 1


def _label(node: TreeNode) -> str:
    return f"{node.name}/" if node.type == "folder" else node.name


def _extension(name: str) -> str:
    _, dot, ending = name.lstrip(".").rpartition(".")
    return dot + ending.lower() if dot else ""


def _in_order(nodes: Sequence[TreeNode]) -> list[TreeNode]:
    return sorted(nodes, key=lambda node: (_label(node).encode(errors="surrogateescape").lower(), node.name))


class _Layout:
    """Decides which folders are open, and draws the rows. A folder is known by its object's `id`."""

    def __init__(self, top: Sequence[TreeNode]) -> None:
        self._opened: set[int] = set()
        self._summaries: dict[int, str] = {}
        extensions: dict[int, Counter[str]] = {}
        folders = [node for node in top if node.children]
        for folder in folders:
            folders += [node for node in folder.children if node.children]
        for folder in reversed(folders):
            counts = Counter(_extension(node.name) for node in folder.children if node.type != "folder")
            extensions[id(folder)] = counts
            for node in folder.children:
                if node.children:
                    counts.update(extensions[id(node)])
            self._summaries[id(folder)] = _summed_up(counts)

    def open_within(self, top: Sequence[TreeNode], budget: int) -> None:
        """Open folders breadth first, passing over each that does not fit."""
        waiting = deque((node, 1) for node in _in_order(top) if node.children)
        while waiting:
            folder, depth = waiting.popleft()
            opened = sum(_size(self._row(node, depth + 1)) for node in folder.children)
            growth = opened - len(self._summary(folder, depth).encode(errors="replace"))
            if growth <= budget:
                budget -= growth
                self._opened.add(id(folder))
                waiting += [(node, depth + 1) for node in _in_order(folder.children) if node.children]

    def rows(self, nodes: Sequence[TreeNode], depth: int) -> Iterator[str]:
        for node in _in_order(nodes):
            yield self._row(node, depth)
            if id(node) in self._opened:
                yield from self.rows(node.children, depth + 1)

    def _row(self, node: TreeNode, depth: int) -> str:
        summary = "" if id(node) in self._opened else self._summary(node, depth)
        return f"{'  ' * depth}- {_label(node)}{summary}"

    def _summary(self, node: TreeNode, depth: int) -> str:
        """The line that sums up a closed folder, with the line feed before it."""
        summary = self._summaries.get(id(node))
        return f"\n{'  ' * (depth + 1)}{summary}" if summary else ""


def _summed_up(counts: Counter[str]) -> str:
    named = sorted((-count, extension[1:] or "no-ext", extension) for extension, count in counts.items())
    parts = [f"{-count} *{extension or name}" for count, name, extension in named[:_EXTENSIONS_SHOWN]]
    if len(named) > _EXTENSIONS_SHOWN:
        parts.append("...")
    return f"[{counted(counts.total(), 'file')} in subtree: {', '.join(parts)}]" if counts else ""
