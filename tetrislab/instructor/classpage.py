"""One HTML page about a class: its marks, its mistakes, and who needs a person."""

import statistics
from collections import Counter
from html import escape
from pathlib import Path
from urllib.parse import quote

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from params import POINTS
from tetrislab.course.unpacking import AS_GRADED
from tetrislab.instructor.gradebook import BY_HAND, Graded, number_in, undecided
from tetrislab.instructor.records import Record
from tetrislab.instructor.sameness import same_work
from tetrislab.instructor.sheet import in_words
from tetrislab.views.reportpage import document, html_table, picture

MISTAKES_SHOWN = 10


def section(title: str, about: str, head: list[str], rows: list[list[str]]) -> str:
    body = f"<p>{about}</p>{html_table(head, rows)}" if rows else "<p>None.</p>"
    return f"<h2>{title}</h2>{body}"


def spread_of_marks(graded: Graded) -> str:
    marks = [row["final"] for row, _ in graded if not isinstance(row["final"], str)]
    finals, most = np.array(marks, float), sum(POINTS.values())
    no_1d = sum(number_in(row, BY_HAND["1d"]) is None for row, _ in graded)
    head = ["students", "have no final mark yet", "have no mark for 1d yet"]
    counts = html_table(head, [[str(len(graded)), str(len(graded) - len(marks)), str(no_1d)]])
    if not marks:
        return counts
    figure = Figure(figsize=(8, 2.8), layout="constrained")
    axes = figure.add_subplot(xlabel=f"final mark, of {most:g}", ylabel="students")
    axes.hist(
        finals.clip(0, most), np.linspace(-most / 24, most * 25 / 24, 14).tolist(), rwidth=0.9
    )
    axes.set_title(f"Median {statistics.median(finals):.1f}, mean {finals.mean():.1f}", loc="left")
    axes.yaxis.set_major_locator(MaxNLocator(integer=True))
    axes.spines[["top", "right"]].set_visible(False)
    return counts + picture(figure, "The spread of final marks")


def attention(graded: Graded) -> str:
    rows = [
        [record.student.name, ", ".join(tasks), record.note]
        for row, record in graded
        if (tasks := undecided(row, record))
    ]
    about = "Type your marks in grades.csv, then run grade on that file."
    return section("Who needs a person", about, ["student", "mark by hand", "why"], rows)


def link(words: str, path: Path) -> str:
    return f'<a href="{quote(path.as_posix(), errors="replace")}">{words}</a>'


def everyone(graded: Graded, feedback: dict[str, Path]) -> str:
    lines = ["<tr><th>student<th>final<th>late<th>note<th>read"]
    for row, record in graded:
        name = record.student.name
        links = link("feedback", feedback[name])
        if record.agent_file:
            links += ",&nbsp;" + link("work", Path(name, AS_GRADED))
        cells = name, in_words(row["final"]), record.student.late, record.note
        lines.append("<tr>" + "".join(f"<td>{cell}" for cell in [*map(escape, cells), links]))
    return f"<h2>All students</h2><table>{''.join(lines)}</table>"


def commonest(records: list[Record]) -> str:
    counts = Counter(words for record in records for words in set(record.mistakes.values()))
    rows = [[words, str(count)] for words, count in counts.most_common(MISTAKES_SHOWN)]
    about = "Each student's feedback.txt has the details."
    return section("The commonest mistakes", about, ["mistake", "students"], rows)


def ranking(records: list[Record]) -> str:
    played = sorted((r for r in records if r.mean_2b is not None), key=lambda r: -(r.mean_2b or 0))
    rows = []
    for record in played:
        place = 1 + [other.mean_2b for other in played].index(record.mean_2b)
        score = f"{record.mean_2b:,.1f} ± {record.margin_2b:,.1f}"
        points = "by hand" if record.unchecked["2b"] else f"{record.points['2b']:g}"
        rows.append([str(place), record.student.name, score, points])
    about = "The mean return on the same games, with its 95% interval. Close places may be luck."
    return section("Task 2b", about, ["place", "student", "mean return", "points"], rows)


def copies(records: list[Record]) -> str:
    teams = {record.student.name: record.student.team for record in records}
    groups = same_work({record.student.name: record.fingerprints for record in records})
    rows = [
        [", ".join(names), ", ".join(sorted(shared))]
        for names, shared in groups.items()
        if len({teams.get(name) or name for name in names}) > 1
    ]
    about = "Equal files, and classes that differ only in names, comments and layout. Read them."
    return section("The same code or strategy", about, ["who", "what"], rows)


def class_page(graded: Graded, feedback: dict[str, Path]) -> str:
    """`feedback` has each student's file, as a path from the page's folder."""
    records = [record for _, record in graded]
    parts = ["<h1>Tetris: the class</h1>", spread_of_marks(graded), attention(graded)]
    parts += [commonest(records), ranking(records), copies(records), everyone(graded, feedback)]
    return document("Tetris: the class", parts, "th, td { text-align: left; vertical-align: top }")
