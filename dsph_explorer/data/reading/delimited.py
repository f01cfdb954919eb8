"""Plain text tables: finding the separator, the header and the units among titles, comments and empty rows."""

import csv
import re
from collections import Counter
from collections.abc import Iterable, Iterator

import numpy as np
from astropy.table import Column, Table

from dsph_explorer.data.reading.columns import recognised_roles, unit_named
from dsph_explorer.errors import InputError
from dsph_explorer.units import Indices

SEPARATORS = "\t;|, "
LINES_EXAMINED = 300
NUMBER = re.compile(r"[-+−–]?(\d+[.,]?\d*|[.,]\d+)([eEdD][-+]?\d+)?|[-+−–]?\d+\D{1,2}\d+\D{1,2}\d+([.,]\d*)?\D?")
RULE = re.compile(r"[-=+|:;,\s]*")
COMMENT = "#"


def _split(lines: Iterable[str], separator: str) -> Iterator[list[str]]:
    """One row a line: a quote that is left open must not swallow the lines after it."""
    if separator == " ":
        lines = [line.strip().replace("\t", " ") for line in lines]
    plain = None if separator == " " else separator
    return (
        next(csv.reader([line], delimiter=separator, skipinitialspace=True)) if '"' in line else line.split(plain)
        for line in lines
    )


def _count_numbers(cells: list[str]) -> int:
    return sum(bool(NUMBER.fullmatch(cell.strip())) for cell in cells)


def _find_separator(lines: list[str]) -> tuple[str, int, int]:
    """The separator, the usual number of cells, and which of the lines first holds data."""
    for separator in SEPARATORS:
        rows = list(_split(lines, separator))
        data = [i for i, cells in enumerate(rows) if _count_numbers(cells) >= 3 and len(recognised_roles(cells)) < 3]
        if data and (separator == " " or len(data) >= len(lines) / 4):
            width = Counter(len(rows[i]) for i in data).most_common(1)[0][0]
            return separator, width, next(i for i in data if len(rows[i]) == width)
    raise InputError(
        "No rows of numbers were found. A catalogue needs RA, Dec, a velocity and its error for each star."
    )


def _join_sexagesimal(cells: list[str], starts: list[int]) -> list[str]:
    for start in starts:
        cells[start : start + 3] = [" ".join(cells[start : start + 3])]
    return cells


def _find_header(
    lines: list[str], filled: list[int], plain: list[int], first: int, separator: str, width: int
) -> tuple[int, list[str], list[str | None], list[int]]:
    """The header's line (-1 if there is none), its names, their units, and the lines of data."""
    # The header is the line above the data that names the most columns we know, commented out or not.
    above = [i for i in filled if i < first]
    headers = dict(zip(above, _split((lines[i].lstrip(" #") for i in above), separator), strict=True))
    scores = {i: (len(recognised_roles(cells)), len(cells) == width, i) for i, cells in headers.items()}
    fitting = [i for i, score in scores.items() if score[0] >= 3 or (score[1] and not _count_numbers(headers[i]))]
    header = max(fitting, key=scores.__getitem__, default=-1)
    names = [cell.strip() for cell in headers[header]] if header >= 0 else [str(k) for k in range(width)]

    body = [i for i in plain if i > header and (header >= 0 or i >= first)]
    units: list[str | None] = [None] * len(names)
    below = min((i for i in above if i > header >= 0), default=-1)
    if below >= 0 and not _count_numbers(headers[below]) and any(found := list(map(unit_named, headers[below]))):
        if separator == " " and len(found) != len(names):
            if set(found) - {None, "deg", "km/s"}:
                raise InputError(f"Line {below + 1} gives units, but not one for each column. Fill the gaps with ---.")
        else:
            units = (found + units)[: len(names)]
        body = [i for i in body if i != below]
    return header, names, units, body


def read_delimited(lines: list[str]) -> tuple[Table, Indices, tuple[tuple[int, str], ...]]:
    """A table of text, the line number of each row, and the lines that do not fit it."""
    filled = [i for i, line in enumerate(lines) if not RULE.fullmatch(line)]
    plain = [i for i in filled if not lines[i].lstrip(' \t"').startswith(COMMENT)]
    separator, width, first = _find_separator([lines[i] for i in plain[:LINES_EXAMINED]])

    header, names, units, body = _find_header(lines, filled, plain, plain[first], separator, width)
    rows = _split((lines[i] for i in body), separator)
    if separator == " " and width == len(names) + 4:  # positions typed as "06 42 17.9 -50 53 58"
        roles = recognised_roles(names)
        starts = sorted(names.index(roles[role]) for role in ("ra", "dec") if role in roles)
        rows, width = (_join_sexagesimal(cells, starts) for cells in rows), width - 2 * len(starts)
    if separator == " " and width != len(names):
        raise InputError(
            f"The header on line {header + 1} has {len(names)} names but the rows have {width} values. "
            "Quote any name that holds a space, or separate the columns with commas."
        )

    # One flat list of cells: a list for every row would keep the garbage collector busy for longer than this takes.
    count, kept, line_numbers, unreadable = len(names), list[str](), [], []
    # Spreadsheets add and drop empty cells at the end of a row; elsewhere a missing cell shifts the rest.
    for i, cells in zip(body, rows, strict=True):
        if header >= 0 and lines[i] == lines[header]:
            unreadable.append((i + 1, "repeats the header"))
        elif len(cells) == count or (
            separator != " " and len(cells) >= min(count, width) and not "".join(cells[count:]).strip()
        ):
            kept += cells[:count] + [""] * (count - len(cells))
            line_numbers.append(i + 1)
        else:
            unreadable.append((i + 1, f"has {len(cells)} values where the header has {count}"))
    if not kept:
        raise InputError(f"The rows have {width} values but the header has {count} names. Check for stray separators.")
    commented = sorted(set(filled).difference(plain))
    unreadable += [
        (i + 1, "is commented out")
        for i in commented
        if i > header and _count_numbers(next(_split([lines[i]], separator))) >= 3
    ]

    return _text_table(names, units, kept), np.array(line_numbers), tuple(unreadable)


def _text_table(names: list[str], units: list[str | None], cells: list[str]) -> Table:
    """`cells` runs along each row in turn."""
    columns, grid = [], np.array(list(map(str.strip, cells)), dtype=object).reshape(-1, len(names))
    for k, (name, unit) in enumerate(zip(names, units, strict=True)):
        is_repeat = name in names[:k]
        if is_repeat and recognised_roles([name]):
            raise InputError(f"Two columns are called {name!r}. Rename or remove one of them.")
        label = f"{name}_{k}" if is_repeat or not name else name
        columns.append(Column(grid[:, k], label, unit=unit))
    return Table(columns)
