"""grades.csv, which lasts a term: the program's marks beside those that a person types."""

import itertools
import math
import sys
import unicodedata
from pathlib import Path

from params import POINTS
from tetrislab.errors import InputError
from tetrislab.instructor.records import AUTOMATIC, Record, read_records, write_record
from tetrislab.instructor.sheet import Cell, Sheet, SheetRow, as_text, read_sheet
from tetrislab.saving.disk import write_atomically
from tetrislab.saving.ownership import is_ours, overwrite

BY_HAND = {task: f"{task} by hand" for task in POINTS}  # a mark here replaces the program's
HEAD = ["name", *AUTOMATIC, "total", "not checked", "late", *BY_HAND.values()]
HEAD += ["adjustment", "comment", "final", "note", "failed checks", "2b mean", "handed in"]
COMPUTED = [*AUTOMATIC, "total", "final"]
Graded = list[tuple[SheetRow, Record]]  # each graded student's row and record


def row_of_record(record: Record) -> SheetRow:
    return {
        "name": as_text(record.student.name),
        **record.points,
        "total": round(sum(record.points.values()), 2),
        "not checked": round(sum(record.unchecked.values()), 2),
        "late": record.student.late,
        "note": as_text(record.note),
        "failed checks": " ".join(record.mistakes),
        "2b mean": "" if record.mean_2b is None else round(record.mean_2b, 1),
        "handed in": as_text(record.student.handed_in),
    }


def name_in(row: SheetRow) -> str:
    return unicodedata.normalize("NFC", str(row.get("name", ""))).strip().removeprefix("'")


def number_in(row: SheetRow, column: str) -> float | None:
    """None for an empty cell. The decimal sign may be a point or a comma."""
    if not (text := str(row.get(column, "")).strip()):
        return None
    task = column.removesuffix(" by hand")
    low, high = (0, POINTS[task]) if task != column else (-math.inf, math.inf)
    try:
        number = float(text.replace(",", ".").replace("\N{MINUS SIGN}", "-"))
    except ValueError:
        number = math.nan
    if not (math.isfinite(number) and low <= number <= high):
        wanted = f"a number from 0 to {high:g}" if task != column else "a number"
        raise InputError(f'grades.csv: "{column}" of {name_in(row)} is {text!r}. Type {wanted}')
    return number


def keep_what_was_typed_over(row: SheetRow, record: Record) -> None:
    """A mark that the program never gave is a person's, so it moves to its own column."""
    for column in COMPUTED if record.shown else ():
        if number_in(row, column) in (None, *(marks[column] for marks in record.shown)):
            continue
        if column not in AUTOMATIC or number_in(row, BY_HAND[column]) is not None:
            raise InputError(
                f'grades.csv: "{column}" of {name_in(row)} was changed, but the program fills it. '
                'Empty that cell, and use the columns "by hand" or "adjustment"'
            )
        row[BY_HAND[column]] = row[column]


def undecided(row: SheetRow, record: Record) -> list[str]:
    """The tasks that could not be checked, and that no person has marked."""
    return [t for t, p in record.unchecked.items() if p and number_in(row, BY_HAND[t]) is None]


def final_mark(row: SheetRow, record: Record) -> Cell:
    """Empty while a task is undecided, so that it cannot be taken for an earned mark."""
    total = number_in(row, "adjustment") or 0
    for task in POINTS:
        typed = number_in(row, BY_HAND[task])
        total += record.points.get(task, 0) if typed is None else typed
    return "" if undecided(row, record) else round(max(total, 0), 2)


def read_gradebook(folder: Path) -> tuple[Sheet, Graded]:
    """grades.csv brought up to date, and each graded student's row in it. Other rows stay."""
    path = folder / "grades.csv"
    sheet = read_sheet(path, HEAD) if path.exists() else Sheet(list(HEAD))
    if not {"name", "total"} <= set(sheet.head):
        raise InputError(f"{path} is no gradebook: its first line lacks the columns name and total")
    sheet.head += [column for column in HEAD if column not in sheet.head]
    graded, faults = [], []
    for record in read_records(folder):
        rows = [row for row in sheet.rows if name_in(row) == record.student.name]
        if len(rows) > 1:
            faults.append(f"{path} has {len(rows)} rows for {record.student.name}: leave one")
        if not rows:
            sheet.rows.append(row := {})
        else:
            row = rows[0]
        try:
            keep_what_was_typed_over(row, record)
            row |= row_of_record(record) | {"final": final_mark(row, record)}
        except InputError as error:
            faults.append(str(error))
        graded.append((row, record))
    if faults:  # all at once, since each repair means a visit to the spreadsheet
        raise InputError("\n".join(faults))
    return sheet, graded


def write_gradebook(sheet: Sheet, graded: Graded, folder: Path) -> None:
    """The version that a person saved is kept under earlier/."""
    for row, record in graded:
        if (marks := {column: row[column] for column in COMPUTED}) not in record.shown:
            record.shown.append(marks)
        write_record(record, folder)
    path = folder / "grades.csv"
    if path.exists() and not is_ours(path):
        names = (folder / "earlier" / f"grades-{number}.csv" for number in itertools.count(1))
        copy = next(name for name in names if not name.exists())
        write_atomically(copy, path.read_bytes())
        print(f"A copy of grades.csv as you saved it is {copy}", file=sys.stderr)
    overwrite(path, sheet.encode("utf-8-sig"))
