"""The ratios as a bar chart in SVG, on a logarithmic scale."""

from collections.abc import Sequence
from html import escape
from math import log10

from timing import Row

LEFT, DECADE, TOP, STEP = 560, 110, 48, 20


def position(ratio: float) -> int:
    return round(LEFT + DECADE * log10(ratio))


def chart(rows: Sequence[Row]) -> str:
    bottom = TOP + STEP * len(rows)
    parts = ['<text x="8" y="18" font-weight="bold">Times as fast as the peer. A tick marks the target.</text>']
    for ratio in (1, 10, 100, 1000):
        x = position(ratio)
        parts.append(f'<path d="M{x} {TOP - 4}V{bottom}" stroke="#ccc"/>')
        parts.append(f'<text x="{x}" y="{TOP - 9}" text-anchor="middle">{ratio}</text>')
    for index, row in enumerate(rows):
        y, end, target = TOP + STEP * index, position(row.ratio), row.target or 1
        colour = "#2a7ab0" if row.ratio >= target else "#d9822b"
        parts += [
            f'<text x="{LEFT - 50}" y="{y + 12}" text-anchor="end">{escape(f"{row.work}: {row.beside}")}</text>',
            f'<rect x="{min(LEFT, end)}" y="{y + 2}" width="{abs(end - LEFT)}" height="13" fill="{colour}"/>',
            f'<path d="M{position(target)} {y}v17" stroke="black" stroke-width="2"/>',
            f'<text x="{max(end, position(target)) + 6}" y="{y + 12}">{row.ratio:.1f}</text>',
        ]
    size = f'width="{position(1000) + 50}" height="{bottom + 8}"'
    head = f'<svg xmlns="http://www.w3.org/2000/svg" {size} font-family="sans-serif" font-size="12">'
    return "\n".join([head, f'<rect {size} fill="white"/>', *parts, "</svg>\n"])
