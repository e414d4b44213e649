"""One self-contained HTML page with the figures and numbers that the tasks ask for."""

import base64
from html import escape

from matplotlib.figure import Figure

from tetrislab.runs.summary import TABLE_HEAD, TABLE_KEY, Summary
from tetrislab.saving.runfile import Run, read_run
from tetrislab.views import plots

TITLES = {
    "1a": "Greedy Q-learning on the fixed sequence",
    "1b": "Epsilon-greedy Q-learning on the fixed sequence",
    "1c": "Q-learning with random tiles",
    "1d": "Can a table scale?",
    "2a": "A deep Q-network on the small game",
    "2b": "A network on the large game",
}
COMPARED_WITH = {"1b": ["1a"], "1c": ["1a", "1b"], "2a": ["1c"], "2b": ["1d"]}
STYLE = """
body { font: 16px/1.5 system-ui, sans-serif; max-width: 60rem; margin: 2rem auto; padding: 0 1rem;
       color: #1c2030; background: white }
h2 { margin-top: 2.5rem; border-top: 1px solid #d8dbe4; padding-top: 1rem }
table { border-collapse: collapse; margin: 1rem 0; font-variant-numeric: tabular-nums }
th, td { padding: .3rem .9rem; text-align: right; border-bottom: 1px solid #d8dbe4 }
th:first-child, td:first-child { text-align: left }
img { max-width: 100% }
.settings { color: #596078; font-size: .9rem }
"""


def html_table(head: list[str], rows: list[list[str]]) -> str:
    def row(tag: str, cells: list[str]) -> str:
        return "<tr>" + "".join(f"<{tag}>{escape(cell)}</{tag}>" for cell in cells) + "</tr>"

    return "<table>" + row("th", head) + "".join(row("td", cells) for cells in rows) + "</table>"


def picture(figure: Figure, about: str) -> str:
    data = base64.b64encode(plots.image(figure)).decode()
    return f'<p><img alt="{escape(about)}" src="data:image/png;base64,{data}"></p>'


def document(title: str, parts: list[str], style: str = "") -> str:
    return (
        f'<!doctype html><html lang="en"><meta charset="utf-8"><title>{title}</title>'
        '<meta name="viewport" content="width=device-width, initial-scale=1">'
        f"<style>{STYLE}{style}</style>\n" + "\n".join(parts) + "</html>\n"
    )


def results(summaries: list[Summary]) -> str:
    return html_table(["task", *TABLE_HEAD[1:]], [summary.cells() for summary in summaries])


def growth(runs: dict[str, Run]) -> str:
    named = {f"{r.params.N_row}x{r.params.N_col} ({task})": r for task, r in runs.items()}
    if not all(run.milestones[-1, 2] for run in runs.values()):
        return "<p>An array does not tell how many states it has seen.</p>"
    rows = []
    for name, run in named.items():
        _, moves, states, size = run.milestones[-1]
        rows.append(
            [name, f"{moves:,}", f"{states:,}", f"{states / moves:.1%}", f"{size / 1e6:.1f}"]
        )
    return (
        html_table(["board", "moves", "states seen", "moves in a never-seen state", "MB"], rows)
        + picture(plots.growth_figure(named), "Growth of the Q-table against episodes")
        + "<p class=settings>The first seed. In the middle plot, each point covers the episodes "
        "since the point before it.</p>"
    )


def page(each: list[Summary], remarks: list[str]) -> str:
    summaries = {summary.label: summary for summary in each}  # by task
    runs = {task: read_run(summary.files[0], groups=()) for task, summary in summaries.items()}
    parts = [
        "<h1>Playing Tetris using reinforcement learning</h1>",
        f"<p>{TABLE_KEY} The value after training is exact where the game and the agent allow. "
        "Otherwise it is sampled from fresh games for each seed, and given with its 95% margin. "
        "The optimum is the best possible expected return.</p>",
        results(list(summaries.values())),
        *(f"<p>{escape(remark)}</p>" for remark in remarks),
    ]
    for task, summary in summaries.items():
        settings = summary.params.game._asdict() | summary.params.agent_settings()
        listed = ", ".join(f"{name}={value}" for name, value in settings.items())
        others = [summaries[other] for other in COMPARED_WITH.get(task, []) if other in summaries]
        parts += [
            f"<h2>Task {escape(task)}: {TITLES.get(task, 'Other settings')}</h2>",
            f"<p class=settings>{escape(listed)}</p>",
            results([*others, summary]),
            *(f"<p class=settings>{escape(note)}</p>" for note in summary.notes),
            picture(plots.returns_figure({task: runs[task]}), f"Return per episode in task {task}"),
        ]
        if len(summary.finals) > 1:
            across = plots.seeds_figure([summary], "Across seeds")
            parts.append(picture(across, f"Task {task} across seeds"))
        if task == "1d":
            parts.append(growth({name: runs[name] for name in ("1c", "1d") if name in runs}))
    return document("Tetris report", parts)
