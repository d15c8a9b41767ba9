"""Put a page's words in reading order: prose column by column, tables row by row.

The order in which a PDF draws its words can't be trusted: some draw each line right across three columns, and some
draw a table column by column. So this goes by where the words stand.
"""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from itertools import groupby, pairwise
from statistics import median

from designer.formats.documents.aligned_tables import AMOUNT, Continuity, aligned_rows
from designer.formats.documents.boxes import Box, are_aligned, are_cells, gap_between, lines_of

RIGHT_TO_LEFT = re.compile("[\u0590-\u08ff\ufb1d-\ufdff\ufe70-\ufefc]")
_FEWEST_COLUMN_LINES = 3
_PAGE_NUMBER = re.compile(r"[-–] ?\d+ ?[-–]|Page \d+( of \d+)?")
_SENTENCE_END = re.compile(r"[.!?](\s|$)|[。！？]")
_INDEX_ENTRY = re.compile(r"\. ?\. ?\d{1,4}(?:[-–,] ?\d{1,4})*$")
_CURRENCY_SIGNS = ("$", "£", "€", "¥")
_GUTTERS_TRIED = 12
_LONGEST_WRAPPED_CELL = 12  # lines


def reading_order(words: list[Box], page_width: float, continuity: Continuity) -> str:
    """`words` come in the order in which they are drawn."""
    phrases = _phrases(words)
    last_line = lines_of(phrases)[-1]
    footer = last_line if any(_PAGE_NUMBER.fullmatch(box.text) for box in last_line) else []
    blocks, waiting = [], [footer, [box for box in phrases if not any(box is other for other in footer)]]
    while waiting:
        if boxes := waiting.pop():
            if parts := _split_at_gutter(boxes, page_width) or _split_at_block(boxes):
                waiting += reversed(parts)
            else:
                blocks.append(_as_text(lines_of(_with_cells_unwrapped(boxes)), continuity))
    text = ""
    for block in blocks:  # a sentence may run on from one column to the next
        text += ("\n" if block[:1].islower() else "\n\n") + block
    return text.strip()


def _phrases(words: list[Box]) -> list[Box]:
    phrases: list[Box] = []
    for word in words:
        last, gap = phrases[-1] if phrases else None, word.height * 0.6
        if word.is_block or (last and last.is_block):
            phrases.append(word)
        elif last and last.level_with(word) and -word.height / 2 < word.left - last.right < gap:
            last.text += " " + word.text
            last.right = word.right
            if word.height > last.height:  # it began with a footnote's number
                last.top, last.bottom = word.top, word.bottom
        elif last and last.level_with(word) and RIGHT_TO_LEFT.search(word.text) and 0 < last.left - word.right < gap:
            last.text += " " + word.text
            last.left = word.left
        else:
            phrases.append(word)
    return phrases


def _split_at_gutter(boxes: list[Box], page_width: float) -> list[list[Box]]:
    """What stands above, left of, right of and below the longest gap between two columns of prose."""
    lines, narrowest = lines_of(boxes), median(box.height for box in boxes) * 0.4
    margin = min(box.left for box in boxes) + narrowest * 10
    edges = Counter(round(box.left) for box in boxes if box.left > margin and box.is_wordy)
    best: tuple[int, float, list[list[Box]]] = (0, 0, [])
    for edge, _ in edges.most_common(_GUTTERS_TRIED):
        gutter = edge - 1

        def crosses(line: list[Box], gutter: float = gutter) -> bool:
            return any(box.left < gutter and box.right > gutter + 1 - narrowest for box in line)

        for crossed, group in groupby(lines, crosses):
            run = [] if crossed else _without_margins(list(group))
            size = sum(map(len, run))
            if size > best[0] and _is_two_columns(_as_drawn(run, boxes), run, gutter, page_width):
                best = (size, gutter, run)
    _, at, run = best
    if not run:
        return []
    inside = set(map(id, _as_drawn(run, boxes)))
    parts: list[list[Box]] = [[], [], [], []]
    for box in boxes:
        if id(box) in inside:
            parts[1 if box.left < at else 2].append(box)
        else:
            parts[0 if box.middle < run[0][0].middle else 3].append(box)
    return parts


def _split_at_block(boxes: list[Box]) -> list[list[Box]]:
    """What stands above a ruled table or a picture, that block, and the rest."""
    block = next((box for box in boxes if box.is_block), None)
    if block is None or len(boxes) == 1:
        return []
    # What stands beside a block, such as an address beside a logo, is kept in one piece.
    end = block.top
    for line in lines_of([box for box in boxes if box.middle >= block.top and not box.is_block]):
        if line[0].top - end > line[0].height or any(box.left < block.right and block.left < box.right for box in line):
            break
        end = line[0].bottom
    rest = [box for box in boxes if box is not block]
    return [[box for box in rest if box.middle < end], [block], [box for box in rest if box.middle >= end]]


def _without_margins(run: list[list[Box]]) -> list[list[Box]]:
    """A page's header or footer belongs to neither column."""
    if len(run) > 8 and gap_between(run[-2], run[-1]) > run[-1][0].height * 1.5:
        run = run[:-1]
    if len(run) > 8 and gap_between(run[0], run[1]) > run[0][0].height * 1.5:
        run = run[1:]
    return run


def _as_drawn(run: list[list[Box]], boxes: list[Box]) -> list[Box]:
    inside = {id(box) for line in run for box in line}
    return [box for box in boxes if id(box) in inside]


def _is_two_columns(drawn: list[Box], run: list[list[Box]], gutter: float, page_width: float) -> bool:
    """False for a table, whose rows must stay whole."""
    left = [side[-1] for line in run if (side := [box for box in line if box.left < gutter])]
    right = [side[0] for line in run if (side := [box for box in line if box.left >= gutter])]
    if not left or not right or max(len(left), len(right)) < _FEWEST_COLUMN_LINES:
        return False
    if all(
        sum(bool(_INDEX_ENTRY.search(box.text)) for box in side) >= max(8, len(side) * 0.3) for side in (left, right)
    ):
        return True
    crossings = sum(before.left < gutter <= box.left for before, box in pairwise(drawn))
    wrapped = sum(len(stack) for stack in _stacks(drawn) if 1 < len(stack) <= _LONGEST_WRAPPED_CELL)
    if crossings > 1 and wrapped > len(drawn) / 2 and len(run) <= crossings * _LONGEST_WRAPPED_CELL:
        return False  # drawn cell by cell
    if _flows(left) and _flows(right):
        return True
    if _share_wordy(drawn) >= 0.8 and min(_share_wordy(left), _share_wordy(right)) >= 0.7:
        has_sentences = all(_ends_sentences(side) for side in (left, right))
        if crossings <= 1 or has_sentences or 0.48 < gutter / page_width < 0.58:
            return True
    # Prose beside a list or a table. Beside a few labels, it is a table's last column.
    return min(len(left), len(right)) >= max(12, len(run) * 0.45) and (_flows(left) or _flows(right))


def _share_wordy(boxes: list[Box]) -> float:
    return sum(box.is_wordy for box in boxes) / len(boxes)


def _ends_sentences(boxes: list[Box]) -> bool:
    return sum(bool(_SENTENCE_END.search(box.text)) for box in boxes) >= len(boxes) * 0.2


def _flows(boxes: list[Box]) -> bool:
    """Whether sentences run on from line to line."""
    running_on = sum(box.is_wordy and box.text[0].islower() for box in boxes)
    return running_on >= max(2, len(boxes) * 0.3)


def _with_cells_unwrapped(boxes: list[Box]) -> list[Box]:
    """A table cell of several lines becomes one box, so that it isn't mixed with its neighbours."""
    unwrapped = []
    for stack in _stacks(boxes):
        first, last, rest = stack[0], stack[-1], stack[1:]
        wraps = 0 < len(rest) < _LONGEST_WRAPPED_CELL and sum(box.text[0].islower() for box in rest) >= len(rest) / 2
        wraps = wraps or _is_centred_on_a_row(stack, boxes)
        if wraps and sum(first.top < box.middle < last.bottom for box in boxes) > len(stack):  # it has neighbours
            text, slack = " ".join(box.text for box in stack), (last.middle - first.middle) / 2
            left, right = min(box.left for box in stack), max(box.right for box in stack)
            unwrapped.append(Box(text, left, first.top + slack, right, first.bottom + slack, slack))
        else:
            unwrapped += stack
    return unwrapped


def _is_centred_on_a_row(stack: list[Box], boxes: list[Box]) -> bool:
    """Two lines with an amount halfway between them are one cell, whatever letters they begin with."""
    if len(stack) != 2 or any(AMOUNT.fullmatch(box.text) for box in stack):
        return False
    middle = (stack[0].middle + stack[1].middle) / 2
    return any(abs(box.middle - middle) < box.height * 0.15 and AMOUNT.fullmatch(box.text) for box in boxes)


def _stacks(boxes: list[Box]) -> Iterator[list[Box]]:
    """Boxes drawn one after another, each straight under the last."""
    stack = boxes[:1]
    for above, box in pairwise(boxes):
        indented = len(stack) == 1 and above.is_wordy and 0 < above.left - box.left < box.height * 1.5
        # In prose, the rest of a line after a bold heading is also flush right.
        aligned = abs(box.left - above.left) < 1 if above.is_wordy or box.is_wordy else are_aligned(above, box)
        if (aligned or indented) and box.height / 2 < box.middle - above.middle < box.height * 1.4:
            stack.append(box)
        else:
            yield stack
            stack = [box]
    yield stack


def _with_stacks_joined(line: list[Box]) -> list[Box]:
    """A wrapped cell draws all that stands beside it into one line. There, boxes above each other are one cell."""
    if not any(box.slack for box in line):
        return line
    joined: list[Box] = []
    for box in sorted(line, key=lambda box: box.middle):
        parts = (each for each in joined if not (each.slack or box.slack or AMOUNT.fullmatch(each.text)))
        if above := next((each for each in parts if are_aligned(each, box)), None):
            above.text += f" {box.text}"
            above.left, above.right = min(above.left, box.left), max(above.right, box.right)
        else:
            joined.append(replace(box))
    return sorted(joined, key=lambda box: box.left)


def _with_signs_attached(line: list[Box]) -> list[Box]:
    """Accounts set a currency sign at its column's left edge, far from its amount and close to the one before."""
    if line[-1].text.endswith(_CURRENCY_SIGNS):
        return line
    joined = line[:1]
    for box in line[1:]:
        before, sign = joined[-1], joined[-1].text[-1:]
        if sign in _CURRENCY_SIGNS and AMOUNT.fullmatch(box.text) and not box.text.startswith(_CURRENCY_SIGNS):
            box_with_sign = replace(box, text=f"{sign} {box.text}", left=before.left)
            follows_amount = len(joined) > 1 and AMOUNT.fullmatch(joined[-2].text) and sign not in joined[-2].text
            if before.text == sign and not (sign == "€" and follows_amount):
                joined[-1] = box_with_sign
                continue
            if before.text.startswith(f"{sign} "):
                joined[-1] = replace(before, text=before.text[:-1].strip(), right=before.right - box.height * 1.5)
                box = replace(box_with_sign, left=min(box.left, before.right + box.height / 2))
        joined.append(box)
    return joined


def _as_text(lines: list[list[Box]], continuity: Continuity) -> str:
    lines = [_with_signs_attached(_with_stacks_joined(line)) for line in lines]
    rows, written = aligned_rows(lines, continuity), []
    for index, line in enumerate(lines):
        if rows.get(index) == "":  # a line of a header, which is written as one row
            continue
        if index and gap_between(lines[index - 1], line) > line[0].height * 0.8:
            written.append("")
        gaps = ["", *(" | " if are_cells(before, box) else " " for before, box in pairwise(line))]
        written.append(rows.get(index) or "".join(gap + box.text for gap, box in zip(gaps, line, strict=True)))
    return "\n".join(written)
