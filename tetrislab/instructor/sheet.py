"""Tables as CSV files that a spreadsheet opens and saves."""

import csv
import io
from dataclasses import dataclass, field
from pathlib import Path

from tetrislab.errors import InputError

Cell = str | float
SheetRow = dict[str, Cell]


def as_text(cell: str) -> str:
    """A spreadsheet would read "=1+1" as a formula and "007" as a number."""
    return cell if not cell or cell[0].isalpha() else f"'{cell}"


def in_words(cell: Cell) -> str:
    return cell if isinstance(cell, str) else f"{cell:g}"


@dataclass
class Sheet:
    head: list[str]
    rows: list[SheetRow] = field(default_factory=list)
    separator: str = ","

    def encode(self, encoding: str) -> bytes:
        """A spreadsheet that separates by semicolons also wants decimal commas."""
        point = "," if self.separator == ";" else "."
        buffer = io.StringIO()
        writer = csv.writer(buffer, delimiter=self.separator, quoting=csv.QUOTE_ALL)
        writer.writerow(self.head)
        for row in self.rows:
            cells = (row.get(column, "") for column in self.head)
            writer.writerow(
                c if isinstance(c, str) else f"{c:g}".replace(".", point) for c in cells
            )
        return buffer.getvalue().encode(encoding, errors="replace")


def read_sheet(path: Path, known_head: list[str]) -> Sheet:
    """The first line names the columns; a known one in any case. No cell is dropped."""
    try:
        text = path.read_bytes().decode("utf-8-sig").lstrip()
    except UnicodeDecodeError:
        raise InputError(f"{path} is not UTF-8: save it as CSV UTF-8") from None
    csv.field_size_limit(2**31 - 1)  # a worksheet may hold a student's whole text in one cell
    separator = max(",;\t", key=text.partition("\n")[0].count)
    reader = csv.reader(io.StringIO(text, newline=""), delimiter=separator, skipinitialspace=True)
    spelling = {column.casefold(): column for column in known_head}
    head = [spelling.get(c.strip().casefold(), c.strip()) for c in next(reader, [])]
    lines = [line for line in reader if "".join(line).strip()]
    for i in range(max(map(len, [head, *lines]))):
        if i == len(head):
            head.append("")
        if head[i] in ("", *head[:i]):
            head[i] = f"{head[i] or 'column'} {i + 1}"
    return Sheet(head, [dict(zip(head, line, strict=False)) for line in lines], separator)
