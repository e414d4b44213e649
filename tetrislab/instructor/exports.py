"""The final marks as files that course sites import."""

import re

from params import POINTS
from tetrislab.instructor.gradebook import Record, Row
from tetrislab.instructor.sheet import Sheet, as_text

ASSIGNMENT = "Tetris"  # the column that the site will ask you to match with an assignment


def as_id(text: str) -> str:
    """A site must find the id unchanged, so only what could be a formula is marked as text."""
    return text if re.fullmatch(r"\w[\w.@+-]*", text) else as_text(text)


def import_files(graded: list[tuple[Row, Record]]) -> dict[str, Sheet]:
    """By file name. A student whom the download gave no id is in none."""
    files: dict[str, list[Row]] = {}
    for row, record in graded:
        student, mark = record.student, row["final"]
        name = as_text(student.name.removesuffix(f"_{student.id}"))
        number, email = as_id(student.id), as_id(student.email)
        lines: dict[str, Row] = {}
        if number and student.site in ("Canvas", "Gradescope"):
            canvas_id, sis_id = (number, "") if student.site == "Canvas" else ("", number)
            ids = {"ID": canvas_id, "SIS User ID": sis_id, "SIS Login ID": ""}
            lines["canvas.csv"] = {"Student": name, **ids, "Section": "", ASSIGNMENT: mark}
        if student.site == "Gradescope" and (number or email):
            ids = {"ID number": number, "Email address": email}
            lines["moodle.csv"] = {"Full name": name, **ids, ASSIGNMENT: mark}
        # A download from Moodle has participants' numbers, which only its worksheet knows.
        if student.site == "Moodle":
            ids = {"Identifier": f"Participant {number}", "Full name": name}
            lines["moodle-worksheet.csv"] = {**ids, "Grade": mark, "Last modified (grade)": "-"}
        if student.site == "Blackboard":
            lines["blackboard.csv"] = {"Username": number, ASSIGNMENT: mark}
        for file, line in lines.items():
            files.setdefault(file, []).append(line)
    sheets = {file: Sheet(list(rows[0]), rows) for file, rows in files.items()}
    if canvas := sheets.get("canvas.csv"):
        canvas.rows.insert(0, {"Student": "Points Possible", ASSIGNMENT: sum(POINTS.values())})
    return sheets
