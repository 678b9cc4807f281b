"""How a text file parts its cells, and which decimal mark it uses."""

import csv
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from spanwise.io.cells import decimal_mark, number
from spanwise.io.problems import FileProblem
from spanwise.io.tables.rows import TEXT, Row, kind_of

#: Stands for any run of spaces and tabs.
SPACES = " "

_TOKEN = re.compile(r'"[^"]*"|[^\s(\[]\S*(?: [(\[][^)\]]*[)\]])?|\S+')
_PAIR = re.compile(r"([+-]?\d+),(\d+(?:[eE][+-]?\d+)?)")
# Text with digits in it is a remark, unless it begins as a number or holds a delimiter.
_MISCUT = re.compile(r"^[+-]?[.,]?\d|[,;|\t]")
_SAMPLE_LINES = 24


@dataclass(frozen=True)
class Dialect:
    delimiter: str
    decimal: str = "."

    def rows(self, lines: Iterable[str]) -> Iterator[Row]:
        """Cut lines into stripped cells. A quoted cell may take several lines."""
        if self.delimiter == SPACES:
            return map(_cut_at_spaces, lines)
        rows = csv.reader(lines, delimiter=self.delimiter, skipinitialspace=True)
        return ([cell.strip() for cell in row] for row in rows)


def _cut_at_spaces(line: str) -> Row:
    cells = line.split()
    if all(cell[-1].isdigit() and cell[0] in "+-.0123456789" for cell in cells):
        return cells
    line = re.sub(r"^\s*[#%]+ ", "", line) if not re.search(r"\s[+-]?\d+\.\d", line) else line
    # Aligned names may hold single spaces.
    if re.search(r"\S(\s\s|\t)\s*\S", line) and all(number(cell) is None for cell in cells[:1] + cells[-1:]):
        return re.split(r"\s\s+|\t", line.strip())
    return [cell.strip('"') for cell in _TOKEN.findall(line)]


def sniff(lines: list[str], notes: list[str]) -> Dialect:
    """The dialect that leaves the least of the numeric lines unread."""
    lines = [line[:2000].strip("\r\n") for line in lines if line.strip()]
    spread = lines[-_SAMPLE_LINES:] + lines[:: len(lines) // _SAMPLE_LINES + 1]
    numeric = [line for line in spread if re.match(r'[\s",;|]*[+-]?[.,]?\d', line)]
    sample = numeric if len(numeric) > min(3, len(spread) // 5) else spread
    if sample and all(_PAIR.fullmatch(line.strip()) for line in sample):
        return _one_column_or_two(lines)

    def judged(delimiter: str) -> tuple[tuple[int, int], Dialect]:
        rows = [row for line in sample for row in Dialect(delimiter).rows([line])]
        cells = [cell for row in rows for cell in row]
        # Where commas do not part cells, one in a number is a decimal mark far more often than not.
        mark = decimal_mark(cells) or ("," if delimiter != "," and any(map(_PAIR.fullmatch, cells)) else ".")
        unread = sum(
            len(re.findall(r"\d", cell)) for cell in cells if _MISCUT.search(cell) and kind_of(cell, mark) == TEXT
        )
        # Cutting at spaces also frees numbers from remarks, so it must win by a margin.
        unread += sum(len(row) for row in rows) // 2 if delimiter == SPACES and unread else 0
        return (unread, len({len(row) for row in rows})), Dialect(delimiter, mark)

    present = [mark for mark in "\t;,|" if 2 * sum(mark in line for line in sample) > len(sample)]
    dialect = min(map(judged, [*present, SPACES]), key=lambda judgement: judgement[0])[1]
    cells = [cell for line in sample for row in dialect.rows([line]) for cell in row]
    if any(map(_PAIR.fullmatch, cells)) and not decimal_mark(cells):
        example = next(filter(_PAIR.fullmatch, cells))
        notes.append(
            f"A comma could mark decimals or thousands; {example} was read as {number(example, dialect.decimal):g}."
        )
    return dialect


def _one_column_or_two(lines: list[str]) -> Dialect:
    """Lines such as 12,5 are one fraction or two whole numbers."""
    pairs = [pair for line in lines if (pair := _PAIR.fullmatch(line.strip()))]
    above = lines[: lines.index(pairs[0].string)][-1:] if pairs[0].string in lines else []
    if any(pair[1] == "-0" or re.match(r"0\d|\d+[eE]", pair[2]) for pair in pairs):
        return Dialect(";", ",")
    if above:
        return Dialect(",") if "," in above[0] else Dialect(";", ",")
    firsts = [int(pair[1]) for pair in pairs]
    if firsts == sorted(set(firsts)):
        return Dialect(",")
    raise FileProblem(
        f"a line such as {pairs[0][0]} could be one number or two. Add a first line that names the columns."
    )
