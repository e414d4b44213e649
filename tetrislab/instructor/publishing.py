"""Renews all that follows from the records and the typed marks: feedback, page and sites' files."""

from pathlib import Path

from params import POINTS
from tetrislab.commands.result import Result, table_lines
from tetrislab.instructor.classpage import class_page
from tetrislab.instructor.gradebook import (
    BY_HAND,
    name_in,
    number_in,
    read_gradebook,
    undecided,
    write_gradebook,
)
from tetrislab.instructor.records import AUTOMATIC, Record
from tetrislab.instructor.sheet import SheetRow, in_words
from tetrislab.instructor.sitefiles import HEADS, filled_in, import_files
from tetrislab.saving.ownership import is_ours, write_ours

FILLED_IN = "to-import.csv"
IMPORT_FILES = (*HEADS, FILLED_IN, "moodle-worksheet.csv")  # release 2.1 wrote the last


def feedback_for(row: SheetRow, record: Record) -> str:
    """The final mark with all that a person has typed for it, and then what the program found."""
    final = f"{in_words(row['final'])} of {sum(POINTS.values()):g}"
    lines = [f"Final mark: {'not decided yet' if undecided(row, record) else final}"]
    for task, most in POINTS.items():
        if (typed := number_in(row, BY_HAND[task])) is not None:
            lines.append(f"  Task {task}: {typed:g} of {most:g}, given by a person")
        elif task in undecided(row, record) or (most and task not in record.points):
            lines.append(f"  Task {task}: not marked yet")
        elif most:
            lines.append(f"  Task {task}: {record.points[task]:g} of {most:g}")
    if adjustment := number_in(row, "adjustment"):
        lines.append(f"  Adjustment: {adjustment:+g}")
    if comment := row.get("comment"):
        lines.append(f"  Comment: {comment}")
    return "\n".join([*lines, "", "What the program found:", "", record.feedback])


def publish_marks(
    folder: Path, worksheet: str | Path = "", mark_column: str = "", group_column: str = ""
) -> Result:
    sheet, graded = read_gradebook(folder)
    rows, sheets = [row for row, _ in graded], import_files(graded)
    others = [row for row in sheet.rows if row not in rows]
    remarks = [f"{name_in(row)} was never graded here, so that row is only kept." for row in others]
    if worksheet:
        sheets[FILLED_IN], left_out = filled_in(Path(worksheet), graded, mark_column, group_column)
        remarks += left_out
    elif any(record.student.site == "Moodle" for _, record in graded):
        remarks.append("For Moodle, grade grades.csv with worksheet=FILE, its grading worksheet.")

    write_gradebook(sheet, graded, folder)
    feedback = {}
    for row, record in graded:
        name, text = record.student.name, feedback_for(row, record)
        file = write_ours(folder / name / "feedback.txt", text.encode(errors="replace"))
        feedback[name] = file.relative_to(folder)
    for name in IMPORT_FILES:
        if name not in sheets and is_ours(folder / name):
            (folder / name).unlink()  # it has marks that may no longer hold
    # Some versions of Canvas refuse a byte order mark.
    files = {name: one.encode("utf-8") for name, one in sheets.items()}
    files["class.html"] = class_page(graded, feedback).encode(errors="replace")
    written = [write_ours(folder / name, content).name for name, content in files.items()]

    typed = [key for key in (*BY_HAND.values(), "adjustment") if any(r.get(key) for r in rows)]
    head = ["name", *AUTOMATIC, "total", "not checked", "late", *typed, "final"]
    cells = [[in_words(row.get(key, "")) for key in head] for row in rows]
    saved = f"Saved grades.csv, {', '.join(written)} under {folder}, beside the feedback"
    final = {name_in(row): row["final"] for row in rows}
    data = {"output": str(folder), "final": final, "remarks": remarks}
    return Result(data, [*table_lines([head, *cells]), *remarks, saved])
