"""The folder that `grade` writes: each student's feedback, and a table of all who are in it."""

import csv
import io
import itertools
import json
from pathlib import Path
from typing import Any

from tetrislab.course import feedback
from tetrislab.course.grading import Grade
from tetrislab.disk import write_atomically


def as_text(cell: str) -> str:
    """A spreadsheet would read "=1+1" as a formula and "007" as a number."""
    return cell if not cell or cell[0].isalpha() else f"'{cell}"


def saved_rows(files: list[Path]) -> dict[str, dict[str, Any]]:
    """The table's rows by name, from the results.json files of an earlier grading."""
    rows = {}
    for file in files:
        try:
            row = json.loads(file.read_bytes())["extra_data"]
            rows[row["name"]] = row
        except (ValueError, KeyError, TypeError):
            continue  # not written by us: any grades.csv from then counts as edited, and is kept
    return rows


class Gradebook:
    """Grading again into the same folder renews those students and keeps the others."""

    def __init__(self, folder: Path) -> None:
        self.folder, self.table = folder, folder / "grades.csv"
        self.rows = saved_rows(sorted(folder.glob("*/results.json")))
        self.holds_class = bool(self.rows)

    def keep_edited_table(self) -> Path | None:
        """Copy a grades.csv that is not as we left it: it may hold a person's marks."""
        rows = self.rows or saved_rows([*self.folder.glob("results.json")])
        if not self.table.exists() or (content := self.table.read_bytes()) == as_csv(rows):
            return None
        names = (self.folder / f"grades-edited-{n}.csv" for n in itertools.count(1))
        write_atomically(path := next(name for name in names if not name.exists()), content)
        return path

    def add(self, grade: Grade, is_alone: bool) -> None:
        """A class has a subfolder for each student."""
        folder = self.folder if is_alone and not self.holds_class else self.folder / grade.name
        results = feedback.gradescope(grade)
        write_atomically(folder / "feedback.txt", feedback.text(grade).encode(errors="replace"))
        write_atomically(folder / "results.json", json.dumps(results, indent=2).encode())
        self.rows[grade.name] = results["extra_data"]
        write_atomically(self.table, as_csv(self.rows))


def as_csv(rows: dict[str, dict[str, Any]]) -> bytes:
    buffer = io.StringIO()
    writer = csv.writer(buffer, quoting=csv.QUOTE_ALL)
    writer.writerow(next(iter(rows.values()), ()))
    for _, row in sorted(rows.items()):
        writer.writerow(as_text(v) if isinstance(v, str) else f"{v:g}" for v in row.values())
    return buffer.getvalue().encode("utf-8-sig", errors="replace")
