"""One HTML page about a class: its marks, its mistakes, and who needs a person."""

import statistics
from collections import Counter

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from params import POINTS
from tetrislab.instructor.gradebook import BY_HAND, Record, Row, number_in, undecided
from tetrislab.instructor.sameness import same_code
from tetrislab.views.report import document, picture, table

MISTAKES_SHOWN = 10


def section(title: str, about: str, head: list[str], rows: list[list[str]]) -> str:
    return f"<h2>{title}</h2>" + (f"<p>{about}</p>{table(head, rows)}" if rows else "<p>None.</p>")


def spread(graded: list[tuple[Row, Record]]) -> str:
    marks = [row["final"] for row, _ in graded if not isinstance(row["final"], str)]
    finals, most = np.array(marks, float), sum(POINTS.values())
    no_1d = sum(number_in(row, BY_HAND["1d"]) is None for row, _ in graded)
    head = ["students", "have no final mark yet", "have no mark for 1d yet"]
    counts = table(head, [[str(len(graded)), str(len(graded) - len(marks)), str(no_1d)]])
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


def attention(graded: list[tuple[Row, Record]]) -> str:
    rows = []
    for row, record in graded:
        tasks = undecided(row, record)
        late = record.student.late.replace("on time", "")
        reasons = [f"mark {', '.join(tasks)} by hand" if tasks else "", late]
        is_marked = any(record.unchecked.values()) and not tasks
        note = "" if is_marked else record.note
        if any(reasons) or note:
            what = "; ".join(filter(None, reasons)) or "check the mark"
            rows.append([record.student.name, what, note])
    rows.sort(key=lambda row: not row[1].startswith("mark"))
    about = "Type your marks in grades.csv, then run grade on that file."
    return section("Who needs a person", about, ["student", "what", "why"], rows)


def mistakes(records: list[Record]) -> str:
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
        rows.append([str(place), record.student.name, score, f"{record.points['2b']:g}"])
    about = "The mean return on the same games, with its 95% interval. Close places may be luck."
    return section("Task 2b", about, ["place", "student", "mean return", "points"], rows)


def copies(records: list[Record]) -> str:
    teams = {record.student.name: record.student.team for record in records}
    groups = same_code({record.student.name: record.fingerprints for record in records})
    rows = [
        [", ".join(names), ", ".join(sorted(classes))]
        for names, classes in groups.items()
        if len({teams.get(name) or name for name in names}) > 1
    ]
    about = "These differ only in names, comments and layout. Read them before you judge."
    return section("The same code", about, ["who", "classes"], rows)


def page(graded: list[tuple[Row, Record]]) -> str:
    records = [record for _, record in graded]
    parts = spread(graded), attention(graded), mistakes(records), ranking(records), copies(records)
    style = "th, td { text-align: left; vertical-align: top }"
    return document("Tetris: the class", ["<h1>Tetris: the class</h1>", *parts], style)
