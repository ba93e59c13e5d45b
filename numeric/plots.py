"""The evaluation report's figures, as inline SVG that needs no script and no network."""

import base64
import struct
import zlib
from collections.abc import Mapping, Sequence
from html import escape
from itertools import pairwise
from typing import Any

import numpy as np

from medkin.reasoning.kernels import Floats, Ints

# Okabe and Ito's palette, which colour-blind readers can tell apart, then two more.
COLOURS = ("#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00", "#6a3d9a", "#8c6d31")
OTHERS = "#c4c8cc"
_INK, _GRID = "#39424e", "#e3e6ea"


def colour(rank: int) -> str:
    return COLOURS[rank] if rank < len(COLOURS) else OTHERS


def legend(names: Sequence[str]) -> str:
    shown = list(names[: len(COLOURS)])
    if len(names) > len(COLOURS):
        shown.append(f"{len(names) - len(COLOURS)} others")
    keys = (
        f'<span><i style="background:{colour(at)}"></i>{escape(name)}</span>'
        for at, name in enumerate(shown)
    )
    return f'<p class="legend">{"".join(keys)}</p>'


def heat_map(distances: Floats, ranks: Ints, order: Ints) -> str:
    """Patients in `order`, averaged down to pixels, beside a strip of their labels' colours."""
    edges = np.unique(np.linspace(0, len(order), 401).astype(int))
    rows = [distances[order[a:b]].mean(axis=0) for a, b in pairwise(edges)]
    pixels = np.add.reduceat(np.array(rows)[:, order], edges[:-1], axis=1) / np.diff(edges)
    near, far = np.quantile(pixels, [0.01, 0.99])
    closeness = ((far - pixels) / max(far - near, 1e-9)).clip(0, 1)[:, :, None]
    image = np.array([250, 251, 253]) * (1 - closeness) + np.array([8, 48, 107]) * closeness
    marks = [
        f'<image x="14" y="14" width="400" height="400" style="image-rendering:pixelated" '
        f'href="data:image/png;base64,{_png(image)}"/>'
    ]
    shown = np.minimum(ranks[order], len(COLOURS))
    cuts = np.flatnonzero(np.diff(shown, prepend=-1, append=-1))
    for start, stop in pairwise(cuts):
        at, size = 14 + 400 * start / len(order), 400 * (stop - start) / len(order)
        marks += [_box(0, at, 10, size, shown[start]), _box(at, 0, size, 10, shown[start])]
    marks.append(_text(214, 432, f"Distance from {near:.2f} (dark) to {far:.2f} (light)"))
    return _svg(416, 440, "Heat map of distances", marks)


def dendrogram(tree: Floats, ranks: Ints, leaves: int = 32) -> str:
    """The top of a linkage tree. Under each branch, a bar shows its patients' labels."""
    from scipy.cluster import hierarchy

    drawn = hierarchy.dendrogram(tree, leaves, "lastp", no_plot=True)
    nodes = hierarchy.to_tree(tree, rd=True)[1]
    step, top = 840 / len(drawn["leaves"]), float(tree[-1, 2]) or 1.0
    marks = []
    for xs, ys in zip(drawn["icoord"], drawn["dcoord"], strict=True):
        marks.append(_path(np.array(xs) * step / 10, 190 - 180 * np.array(ys) / top, _INK))
    for at, leaf in enumerate(drawn["leaves"]):
        members, y = ranks[nodes[leaf].pre_order()], 194.0
        for rank, count in enumerate(np.bincount(np.minimum(members, len(COLOURS)))):
            marks.append(_box(at * step + 2, y, step - 4, 70 * count / len(members), rank))
            y += 70 * count / len(members)
        marks.append(_text((at + 0.5) * step, 278, str(len(members))))
    return _svg(840, 284, "Dendrogram", marks)


def scatter(points: Floats, ranks: Ints) -> str:
    low, high = points.min(axis=0), points.max(axis=0)
    placed = [208, 214] + 400 * (points - (low + high) / 2) / max((high - low).max(), 1e-9)
    radius = np.clip(90 / np.sqrt(len(points)), 1.5, 5)
    # Shuffled, so that no label covers the others, but with the unnamed labels underneath.
    shuffled = np.random.default_rng(0).random(len(points))
    marks = [
        _dot(placed[at, 0], placed[at, 1], colour(ranks[at]), radius)
        for at in np.lexsort((shuffled, ranks < len(COLOURS)))
    ]
    return _svg(416, 440, "Map of patients", marks)


def gaps(rows: Sequence[Mapping[str, Any]]) -> str:
    """For each measure, the mean distance within labels and between them."""
    bottom, marks = 26 * len(rows), []
    for tick in np.linspace(0, 1, 6):
        x = 140 + 680 * tick
        marks += [_path([x, x], [0, bottom], _GRID), _text(x, bottom + 14, f"{tick:.1f}")]
    for at, row in enumerate(rows):
        y = 26 * at + 13
        ends = {
            r: 140 + 680 * v for r, v in enumerate((row["within"], row["between"])) if v is not None
        }
        marks += [
            _text(130, y + 4, row["measure"], "end"),
            _path([*ends.values()], [y] * len(ends), _INK),
        ]
        marks += [_dot(x, y, colour(rank), 5) for rank, x in ends.items()]
    return _svg(840, bottom + 20, "Distances within and between labels", marks)


def curves(title: str, series: Sequence[tuple[Floats, Floats]]) -> str:
    """Scores against pool size in percent, each with a fitted cubic, as in the paper."""
    values = np.concatenate([y for _, y in series])
    low, span = values.min(), max(float(np.ptp(values)), 1e-3)

    def place(x: Any, y: Any) -> tuple[Any, Any]:
        return 42 + 2.25 * x, 200 - 165 * np.clip((y - low) / span, -0.05, 1.05)

    marks = [_text(155, 14, title), _text(155, 240, "Pool, % of the other patients")]
    for value in np.linspace(low, low + span, 5):
        y = place(0, value)[1]
        marks += [_path([42, 267], [y, y], _GRID), _text(36, y + 4, f"{value:.2f}", "end")]
    marks += [_text(place(x, low)[0], 222, str(x)) for x in range(0, 101, 25)]
    for rank, (x, y) in enumerate(series):
        smooth = np.linspace(x.min(), x.max(), 40)
        marks.append(_path(*place(smooth, np.polyval(np.polyfit(x, y, 3), smooth)), colour(rank)))
        marks += [_dot(a, b, colour(rank), 2.5) for a, b in zip(*place(x, y), strict=True)]
    return _svg(278, 246, title, marks)


def _svg(width: int, height: int, title: str, marks: Sequence[str]) -> str:
    size = f'viewBox="0 0 {width} {height}" width="{width}"'
    return f'<svg {size} role="img" aria-label="{escape(title)}">{"".join(marks)}</svg>'


def _text(x: float, y: float, text: str, anchor: str = "middle") -> str:
    return f'<text x="{x:.1f}" y="{y:.1f}" text-anchor="{anchor}">{escape(text)}</text>'


def _dot(x: float, y: float, fill: str, radius: float) -> str:
    return f'<circle cx="{x:.1f}" cy="{y:.1f}" r="{radius:.1f}" fill="{fill}" opacity=".8"/>'


def _box(x: float, y: float, width: float, height: float, rank: int) -> str:
    size = f'width="{width:.1f}" height="{height:.1f}"'
    return f'<rect x="{x:.1f}" y="{y:.1f}" {size} fill="{colour(rank)}"/>'


def _path(xs: Any, ys: Any, stroke: str) -> str:
    points = " ".join(f"{x:.1f},{y:.1f}" for x, y in zip(xs, ys, strict=True))
    return f'<polyline points="{points}" fill="none" stroke="{stroke}" stroke-width="1.3"/>'


def _png(image: Floats) -> str:
    height, width, _ = image.shape
    lines = np.pad(image.astype(np.uint8).reshape(height, -1), ((0, 0), (1, 0)))
    chunks = (
        b"IHDR" + struct.pack(">IIBBBBB", width, height, 8, 2, 0, 0, 0),
        b"IDAT" + zlib.compress(lines.tobytes()),
        b"IEND",
    )
    framed = (struct.pack(">I", len(c) - 4) + c + struct.pack(">I", zlib.crc32(c)) for c in chunks)
    return base64.b64encode(b"\x89PNG\r\n\x1a\n" + b"".join(framed)).decode()
