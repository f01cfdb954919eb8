"""Plain text tables: finding the separator, the header and the units among titles, comments and empty rows."""

import csv
import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from itertools import islice, product, takewhile
from operator import methodcaller

import numpy as np

from dsph_explorer.data.reading.names import count_roles, role_of, squash, unit_named
from dsph_explorer.data.reading.raw import MAX_TABLES, PLUS_MINUS, RawTable, text_table
from dsph_explorer.data.reading.values import BLANK
from dsph_explorer.errors import InputError

SEPARATORS = "\t;|, "
LINES_EXAMINED = 300
# A decimal number, perhaps with its error, or a sexagesimal angle. No repeat gives back, so the time is linear.
NUMBER = re.compile(
    r"[-+−–]?(?:(?:\d++[.,]?+\d*+|[.,]\d++)(?:[eEdD][-+]?\d++)?(?: ?(?:±|\+or-|\+/?-|\$?\\pm).*+)?"
    r"|\d++\D{1,2}\d++\D{1,2}\d++(?:[.,]\d*+)?\D?)"
)
RULE = re.compile(r"[-=+|:;,\s]*+")
COMMENT = "#"
# A whole quoted cell. The bound keeps a quote that is never closed from costing more than a page of text.
_QUOTED_CELL = re.compile(r'(?<![^\t;|,\n])"(?:[^"]|""){0,2000}+"(?![^\t;|,\n])')
# A row of stars has at least a position and a velocity.
FEWEST_NUMBERS = 3
# A table this long is likely to be its file's last, so that trying all the rest at once is seldom wasted.
_ROWS_BEFORE_SHORTCUT = 200


class NoNumbers(InputError):
    """A text with no rows of numbers in it."""


def _split(line: str, separator: str) -> list[str]:
    if separator == " ":
        line = " ".join(line.split())
        line = PLUS_MINUS.sub("±", line) if "+" in line or "±" in line or "\\" in line else line
    if '"' in line:
        return next(csv.reader([line], delimiter=separator, skipinitialspace=True))
    return line.split(separator)


def _count_numbers(cells: Iterable[str]) -> int:
    return sum(bool(NUMBER.fullmatch(cell.strip())) for cell in cells)


def _holds_data(cells: list[str], fewest_numbers: int = FEWEST_NUMBERS) -> bool:
    return _count_numbers(cells) >= fewest_numbers and count_roles(cells) < 3


def _is_names(cells: list[str]) -> bool:
    return not _count_numbers(cells) and count_roles(cells) >= 3


def _without_breaks_in_cells(text: str) -> list[str]:
    """The lines, with a row that a quoted line break has cut put together, and empty lines to keep the count."""
    lines = text.split("\n")
    if '"' not in text or not any(line.count('"') % 2 for line in lines):
        return lines

    def mend(match: re.Match[str]) -> str:
        parts = match[0].split("\n")
        # Two stray quotes must not swallow the stars between them.
        if any(_holds_data(re.split(r"[\t;|,]", part)) for part in parts[len(parts) == 1 :]):
            return match[0]
        return match[0].replace("\n", "\0")

    joined = _QUOTED_CELL.sub(mend, text).split("\n")
    return [part for line in joined for part in [line.replace("\0", " "), *[""] * line.count("\0")]]


def _find_separator(lines: list[str], fewest_numbers: int) -> tuple[str, int, int]:
    """The separator, the usual number of cells, and which of the lines first holds data."""
    for numbers, separator in product(range(FEWEST_NUMBERS, fewest_numbers - 1, -1), SEPARATORS):
        rows = [_split(line, separator) for line in lines]
        data = [i for i, cells in enumerate(rows) if _holds_data(cells, numbers)]
        if data and (separator == " " or len(data) >= len(lines) / 4):
            # Of the first table: another may follow, after a line of names.
            end = next((k for k in range(data[0], len(rows)) if _is_names(rows[k])), len(rows))
            run = [i for i in data if i < end]
            width = Counter(len(rows[i]) for i in run).most_common(1)[0][0]
            return separator, width, next(i for i in run if len(rows[i]) == width)
    raise NoNumbers("No rows of numbers were found. A catalogue needs RA, Dec, a velocity and its error for each star.")


@dataclass
class _Block:
    """One header and the rows under it. Lines count from 1."""

    header_line: int
    names: list[str]
    units: list[str | None]
    # The usual number of cells in a row.
    width: int
    # One flat list: a list for every row would keep the garbage collector busy for longer than the reading takes.
    cells: list[str] = field(default_factory=list)
    lines: list[int] = field(default_factory=list)
    unreadable: list[tuple[int, str]] = field(default_factory=list)


class _Text:
    """A file's lines, sorted into rules, comments and the rest."""

    def __init__(self, text: str, fewest_numbers: int) -> None:
        self.lines = _without_breaks_in_cells(text)
        self.filled = [i for i, line in enumerate(self.lines) if not RULE.fullmatch(line)]
        self.comments = {
            i for i in self.filled if COMMENT in self.lines[i] and self.lines[i].lstrip(' \t"').startswith(COMMENT)
        }
        if len(self.comments) >= len(self.filled) - 2:  # nothing else is there, so the stars are called #1, #2, …
            self.comments = {i for i in self.comments if not re.match(r'"?#\d', self.lines[i])}
        plain = list(islice((i for i in self.filled if i not in self.comments), LINES_EXAMINED))
        self.separator, self.width, first = _find_separator([self.lines[i] for i in plain], fewest_numbers)
        self.first_data = plain[first]

    def cells(self, i: int) -> list[str]:
        return _split(self.lines[i], self.separator)

    def names(self, i: int) -> list[str]:
        return [cell.strip() for cell in _split(self.lines[i].lstrip(" #"), self.separator)]

    def first_header(self) -> int | None:
        """The line above the data that names the most columns we know, commented out or not."""
        scores = {}
        for i in takewhile(lambda i: i < self.first_data, self.filled):
            names = self.names(i)
            if count_roles(names) >= 3 or (len(names) == self.width and not _count_numbers(names)):
                is_units = any(map(unit_named, names)) and count_roles(names) < 3
                scores[i] = (count_roles(names), not is_units, len(names) == self.width, i)
        return max(scores, key=scores.__getitem__, default=None)

    def width_below(self, position: int) -> int | None:
        """The number of cells in the first row of data among the few lines after `filled[position]`."""
        rows = (self.cells(i) for i in self.filled[position + 1 : position + 5] if i not in self.comments)
        return next((len(cells) for cells in rows if _holds_data(cells)), None)

    def starts_table(self, position: int) -> bool:
        """Whether a line among the data is the header of another table, and no remark or row of blanks."""
        names = self.names(self.filled[position])
        words = [word for word in map(squash, names) if word not in BLANK]
        if len(words) < 3 or _count_numbers(names) or len(names) != self.width_below(position):
            return False
        is_comment = self.filled[position] in self.comments
        return count_roles(names) >= 3 or (not is_comment and len(set(words)) == len(words) >= len(names) - 1)

    def units(self, i: int, count: int) -> list[str | None] | None:
        """The units on a line, if it is a row of units."""
        cells = self.names(i) if i in self.comments else self.cells(i)
        found = list(map(unit_named, cells))
        if _count_numbers(cells) or not any(found):
            return None
        if self.separator != " " or len(found) == count:
            return (found + [None] * count)[:count]
        if set(found) - {None, "deg", "km/s", "mag"}:
            raise InputError(f"Line {i + 1} gives units, but not one for each column. Fill the gaps with ---.")
        return [None] * count


def _sexagesimal_starts(block: _Block, separator: str) -> list[int]:
    """The columns whose angles were typed as "06 42 17.9" in a table that spaces separate."""
    if separator != " " or block.width == len(block.names):
        return []
    roles = list(map(role_of, block.names))
    starts = sorted(roles.index(role) for role in ("ra", "dec") if role in roles)
    if len(starts) != 2 or block.width != len(block.names) + 4:
        raise InputError(
            f"The header on line {block.header_line} has {len(block.names)} names but the rows have {block.width} "
            "values. Quote any name that holds a space, or separate the columns with commas."
        )
    return starts


def _fill_at_once(block: _Block, text: _Text, position: int, witness: int) -> bool:
    """Add all the rows after `text.filled[position]`, if they are all alike: that halves the time.

    Each must have the header's number of cells, none quoted or commented, and a number in column `witness`.
    """
    rest, count = text.filled[position + 1 :], len(block.names)
    lines, separator = [text.lines[i] for i in rest], text.separator
    joined = separator.join(lines)
    if '"' in joined or COMMENT in joined or set(map(methodcaller("count", separator), lines)) != {count - 1}:
        return False
    cells = joined.split(separator)
    try:
        np.fromiter(map(float, cells[witness % count :: count]), float)
    except ValueError:
        return False
    if separator == " " and ("" in cells or "\t" in joined):
        return False
    block.cells += cells
    block.lines += [i + 1 for i in rest]
    return True


def _fill(block: _Block, text: _Text, start: int) -> int:
    """Add the rows from `text.filled[start]` on, and return where the next table's header is, or the end."""
    starts, all_names = _sexagesimal_starts(block, text.separator), len(block.names)
    # Names far beyond the rows' last cell have no column under them. Spare ones allow for a rare last cell.
    count = min(all_names, 2 * block.width + 20)
    block.names, block.units = block.names[:count], block.units[:count]
    # Spreadsheets add and drop empty cells at the end of a row; elsewhere a missing cell shifts the rest.
    named = max((k + 1 for k, name in enumerate(block.names) if name), default=count)
    fewest, is_spaced = min(named, block.width), text.separator == " "
    witness = -1  # a cell that held a number in the last row: one look at it clears most rows
    for position in range(start, len(text.filled)):
        i = text.filled[position]
        cells = _split(text.lines[i], text.separator)
        if i in text.comments or not (0 <= witness < len(cells) and NUMBER.fullmatch(cells[witness].strip())):
            if block.lines and text.starts_table(position):
                return position
            if not block.lines and (units := text.units(i, count)) is not None:
                block.units = units
                continue
            # A quoted "#5" is a star's name; a spreadsheet quotes a remark too, but that holds no numbers.
            if i in text.comments and not (text.lines[i].startswith('"#') and _holds_data(cells)):
                block.unreadable += [(i + 1, "is commented out")] * _holds_data(cells)
                continue
            witness = max((k for k, cell in enumerate(cells) if NUMBER.fullmatch(cell.strip())), default=witness)
        for first in starts:
            cells[first : first + 3] = [" ".join(cells[first : first + 3])]
        if len(cells) != count and not is_spaced and len(cells) >= fewest and not "".join(cells[count:]).strip():
            cells = cells[:count] + [""] * (count - len(cells))
        if len(cells) == count:
            block.cells += cells
            block.lines.append(i + 1)
            if (
                position - start == _ROWS_BEFORE_SHORTCUT
                and not starts
                and _fill_at_once(block, text, position, witness)
            ):
                break
        else:
            block.unreadable.append((i + 1, f"has {len(cells)} values where the header has {all_names}"))
    return len(text.filled)


def _stack(blocks: list[_Block]) -> list[_Block]:
    """Blocks with the same columns and units are one table, in whatever order the columns come."""
    tables: dict[tuple[tuple[str, str], ...], _Block] = {}
    for block in blocks:
        columns = [(name, unit or "") for name, unit in zip(block.names, block.units, strict=True)]
        first = tables.setdefault(tuple(sorted(columns)), block)
        if first is block:
            continue
        count = len(columns)
        order = range(count) if block.names == first.names else [block.names.index(name) for name in first.names]
        first.cells += [block.cells[row + k] for row in range(0, len(block.cells), count) for k in order]
        first.lines += block.lines
        first.unreadable += block.unreadable
    if len(tables) > MAX_TABLES:
        raise InputError(f"This file seems to hold more than {MAX_TABLES:,} tables. Keep only that of the stars.")
    return list(tables.values())


def read_delimited(name: str, content: str, fewest_numbers: int = FEWEST_NUMBERS) -> list[RawTable]:
    """Read every table in a text whose cells are separated by tabs, semicolons, bars, commas or spaces.

    Parameters
    ----------
    name : str
        The file's name, for messages.
    content : str
        Its text, with a newline after each line.
    fewest_numbers : int
        How many numbers a line must hold to be data.

    Returns
    -------
    list of RawTable
        Tables of text, with each row's line number and the lines that do not fit.
    """
    text = _Text(content, fewest_numbers)
    header = text.first_header()
    names = [str(k) for k in range(text.width)] if header is None else text.names(header)
    blocks = [_Block((header or 0) + 1, names, [None] * len(names), text.width)]
    position = text.filled.index(text.first_data) - 1 if header is None else text.filled.index(header)
    while (position := _fill(blocks[-1], text, position + 1)) < len(text.filled):
        names = text.names(text.filled[position])
        # A header that is only repeated keeps its units.
        units: list[str | None] = blocks[-1].units if names == blocks[-1].names else [None] * len(names)
        blocks.append(_Block(text.filled[position] + 1, names, units, len(names)))
    if not blocks[0].lines:
        raise InputError(
            f"The rows have {text.width} values but the header has {len(names)} names. Check for stray separators."
        )
    return [
        RawTable(
            name,
            text_table(block.names, block.units, list(map(str.strip, block.cells))),
            places=block.lines,
            place_word="line",
            unreadable=tuple(block.unreadable),
            title=f"line {block.header_line}",
        )
        for block in _stack(blocks)
    ]
