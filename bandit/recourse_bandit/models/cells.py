"""Compiled look-ups in packed feature maps."""

from recourse_bandit.arrays import Floats, Ints, compiled


@compiled
def count_below(ordered: Floats, start: int, stop: int, value: float) -> int:
    """Count the entries of `ordered[start:stop]` below `value`, with no branch to mispredict."""
    at, size = start, stop - start
    while size > 1:
        half = size >> 1
        at += half * (ordered[at + half - 1] < value)
        size -= half
    return at - start + (size == 1 and ordered[at] < value)


@compiled
def find_cell(edge_starts: Ints, edges: Floats, column: int, value: float) -> int:
    start, stop = edge_starts[column], edge_starts[column + 1]
    return stop - start + 1 if value != value else count_below(edges, start, stop, value)


@compiled
def first_cell(edge_starts: Ints, column: int) -> int:
    """A feature has two more cells than edges: the one above them all, and the missing value."""
    return edge_starts[column] + 2 * column


@compiled
def on_line(lines: Floats, cell: int, value: float) -> float:
    slope, offset = lines[cell, 0], lines[cell, 1]
    return slope * value + offset if slope else offset
