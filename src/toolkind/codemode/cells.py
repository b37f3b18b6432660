"""A session's scripts, and what they share."""

from __future__ import annotations

import threading
from collections.abc import Mapping
from importlib.util import find_spec
from typing import TYPE_CHECKING, Any

from toolkind.errors import Failure

if TYPE_CHECKING:
    from toolkind.codemode.cell import Cell
    from toolkind.codemode.engine import Engine
    from toolkind.codemode.values import ScriptTools

MAX_RUNNING = 16


def has_code_extra() -> bool:
    return find_spec("_quickjs") is not None


class Cells:
    def __init__(self, state: Mapping[str, Any] | None = None) -> None:
        state = state or {}
        self._count: int = state.get("count", 0)
        self._stored: dict[str, str] = dict(state.get("stored", {}))
        self._open: dict[str, Cell] = {}
        self._idle_engine: Engine | None = None
        self._is_closed = False
        self._lock = threading.Lock()

    def start(self, source: str, tools: ScriptTools) -> Cell:
        from toolkind.codemode.cell import Cell
        from toolkind.codemode.engine import Engine

        with self._lock:
            running = [number for number, cell in self._open.items() if cell.status == "running"]
            if len(running) >= MAX_RUNNING:
                problem = f"These scripts still run, and no more may: {', '.join(running)}."
                raise Failure("too_large", problem, "Wait for some, or terminate them.")
            engine, self._idle_engine = self._idle_engine, None
            self._count += 1
            cell = Cell(self._count, tools, engine if engine and engine.is_alive else Engine())
            self._open[str(cell.number)] = cell
            cell.start(source, dict(self._stored), self._keep)
            return cell

    def find(self, number: str) -> Cell | None:
        return self._open.get(number)

    def retire(self, cell: Cell) -> None:
        """Forget a cell whose end the model has heard of, and let other scripts see what it stored."""
        with self._lock:
            self._open.pop(str(cell.number), None)
            if cell.status != "terminated":
                self._stored |= cell.stored

    def state(self) -> dict[str, Any]:
        with self._lock:
            return {"count": self._count, "stored": dict(self._stored)}

    def close(self) -> None:
        with self._lock:
            self._is_closed = True
            cells, engine = list(self._open.values()), self._idle_engine
        for cell in cells:
            cell.terminate()
        for cell in cells:
            cell.join()
        if engine:
            engine.close()

    def _keep(self, engine: Engine) -> None:
        """One process stays for the next script, which then starts at once."""
        with self._lock:
            if not self._is_closed and self._idle_engine is None:
                self._idle_engine = engine
                return
        engine.close()
