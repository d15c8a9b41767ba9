"""Words and lines at their places on a page. Distances are counted from the left and from the top."""

from dataclasses import dataclass
from typing import NamedTuple


@dataclass(slots=True, eq=False)
class Box:
    """Words that stand together on one line. `top` is less than `bottom`."""

    text: str
    left: float
    top: float
    right: float
    bottom: float
    slack: float = 0  # how far a cell of several lines reaches above and below
    is_block: bool = False  # a whole ruled table, already written out, or a picture's place

    @classmethod
    def block(cls, text: str, area: "Area") -> "Box":
        """It counts as one line, at the top of its area."""
        return cls(text, area.left, area.top, area.right, area.top + 8, is_block=True)

    @property
    def height(self) -> float:
        return self.bottom - self.top

    @property
    def middle(self) -> float:
        return (self.top + self.bottom) / 2

    def level_with(self, other: "Box") -> bool:
        return abs(self.middle - other.middle) < max(self.height, other.height) * 0.4 + max(self.slack, other.slack)

    @property
    def is_wordy(self) -> bool:
        # The dots that lead to an index's page numbers count for neither side.
        letters = sum(map(str.isalpha, self.text))
        return len(self.text) >= 15 and letters > (len(self.text) - self.text.count(".") - self.text.count(" ")) / 2


class Area(NamedTuple):
    left: float
    top: float
    right: float
    bottom: float

    @property
    def size(self) -> tuple[float, float]:
        return self.right - self.left, self.bottom - self.top

    def holds(self, box: Box) -> bool:
        return self.left <= (box.left + box.right) / 2 <= self.right and self.top <= box.middle <= self.bottom

    def touches(self, other: "Area", reach: float) -> bool:
        across = self.left - reach <= other.right and other.left <= self.right + reach
        return across and self.top - reach <= other.bottom and other.top <= self.bottom + reach

    def turned(self, quarters: int) -> "Area":
        left, top, right, bottom = self
        for _ in range(quarters):
            left, top, right, bottom = top, -right, bottom, -left
        return Area(left, top, right, bottom)


def around(areas: list[Area]) -> Area:
    lefts, tops, rights, bottoms = zip(*areas, strict=True)
    return Area(min(lefts), min(tops), max(rights), max(bottoms))


def touching_groups(areas: list[Area], reach: float) -> list[list[Area]]:
    groups: list[list[Area]] = []
    for area in areas:
        near = [group for group in groups if any(area.touches(other, reach) for other in reversed(group))]
        groups = [group for group in groups if not any(group is each for each in near)]
        groups.append([*(other for group in near for other in group), area])
    return groups


def lines_of(boxes: list[Box]) -> list[list[Box]]:
    lines: list[list[Box]] = []
    for box in sorted(boxes, key=lambda box: box.middle):
        if lines and max(lines[-1], key=lambda other: other.slack).level_with(box):
            lines[-1].append(box)
        else:
            lines.append([box])
    return [sorted(line, key=lambda box: box.left) for line in lines]


def gap_between(above: list[Box], below: list[Box]) -> float:
    return min(box.top - box.slack for box in below) - max(box.bottom + box.slack for box in above)


def are_cells(before: Box, box: Box) -> bool:
    return bool(before.slack or box.slack) or box.left - before.right > box.height * 1.5


def are_aligned(above: Box, below: Box) -> bool:
    """By their left edges, their right edges or their centres."""
    left, right = above.left - below.left, above.right - below.right
    return min(abs(left), abs(right), abs(left + right) / 2) < 1
