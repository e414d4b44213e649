"""The final marks as files that course sites import. A student with no final mark is in none."""

import re
import unicodedata
from pathlib import Path

from params import POINTS
from tetrislab.errors import InputError
from tetrislab.instructor.gradebook import Graded
from tetrislab.instructor.sheet import Sheet, SheetRow, as_text, read_sheet
from tetrislab.instructor.sites import SITES, Student

ASSIGNMENT = "Tetris"  # the column that the site will ask you to match with an assignment
HEADS = {
    "canvas.csv": ["Student", "ID", "SIS User ID", "SIS Login ID", "Section"],
    "moodle.csv": ["Full name", "ID number", "Email address"],
    "blackboard.csv": ["Username"],
}


def ids_of(student: Student) -> dict[str, str]:
    """By the column in which a site keeps it."""
    columns = SITES[student.site].id_columns if student.site else ()
    ids = dict.fromkeys(columns, student.id) | {"Email address": student.email}
    return {column: value for column, value in ids.items() if value}


def as_id(text: str) -> str:
    """A site must find the id unchanged, so only what could be a formula is marked as text."""
    return text if re.fullmatch(r"\w[\w.@+-]*", text) else as_text(text)


def bare_name(student: Student) -> str:
    return student.name.removesuffix(f"_{student.id}")


def import_files(graded: Graded) -> dict[str, Sheet]:
    """By file name. A student is in each of their site's files that has a column for their id."""
    sheets = {file: Sheet([*head, ASSIGNMENT]) for file, head in HEADS.items()}
    for row, record in graded:
        ids = {column: as_id(value) for column, value in ids_of(record.student).items()}
        names = dict.fromkeys(["Student", "Full name"], as_text(bare_name(record.student)))
        if row["final"] == "" or not ids:
            continue
        for file in SITES[record.student.site].import_files:
            if ids.keys() & sheets[file].head:
                sheets[file].rows.append({**names, **ids, ASSIGNMENT: row["final"]})
    if rows := sheets["canvas.csv"].rows:
        rows.insert(0, {"Student": "Points Possible", ASSIGNMENT: sum(POINTS.values())})
    return {file: sheet for file, sheet in sheets.items() if sheet.rows}


def as_in_a_file_name(text: str) -> str:
    """Without the signs that a name may lose on its way into a download."""
    return re.sub(r"""[\s&<>"`'|:\\/?*_]""", "", unicodedata.normalize("NFC", text))


def is_row_of(student: Student, row: SheetRow, group_column: str) -> bool:
    """On Moodle a participant must fit by both number and name, and a team by its group's name."""
    if student.site != "Moodle":
        return any(str(row.get(c, "")).strip() == value for c, value in ids_of(student).items())
    identifier, full_name, *_ = *map(str, row.values()), ""
    name, group = as_in_a_file_name(bare_name(student)), str(row.get(group_column, ""))
    if name and name == as_in_a_file_name(group):
        return True
    anonymous = re.sub(r"\d", "", identifier)  # "Participant", in the site's language
    names = map(as_in_a_file_name, [full_name, f"{group}-{full_name}", anonymous])
    return re.findall(r"\d+", identifier) == [student.id] and name in names


def filled_in(
    worksheet: Path, graded: Graded, mark_column: str, group_column: str
) -> tuple[Sheet, list[str]]:
    """Those rows of a site's own file that get a mark, and a sentence on each who gets none."""
    sheet = read_sheet(worksheet, ["Grade", "Group", mark_column, group_column])
    usual = [c for c in sheet.head if c == "Grade" or c.startswith(ASSIGNMENT)]
    column = mark_column or (usual[0] if len(usual) == 1 else "")
    for option, name in ("mark_column", column), ("group_column", group_column or column):
        if name not in sheet.head:
            raise InputError(
                f"give {option}= one of the names on the first line of {worksheet}: "
                + ", ".join(sheet.head)
            )
    filled, left_out, placed = [], [], set[str]()
    for row in sheet.rows:
        found = {
            record.student.name: marks["final"]
            for marks, record in graded
            if is_row_of(record.student, row, group_column or "Group")
        }
        placed |= found.keys()
        who, finals = ", ".join(map(str, list(row.values())[:2])), list(found.values())
        if len(found) != 1:
            left_out.append(f"The row of {who} fits {' and '.join(found) or 'no graded student'}.")
        elif finals == [""]:
            left_out.append(f"{who} has no final mark yet.")
        else:
            filled.append(row | {column: finals[0]})
    left_out += [
        f"{r.student.name} fits no row." for _, r in graded if r.student.name not in placed
    ]
    return Sheet(sheet.head, filled, sheet.separator), left_out
