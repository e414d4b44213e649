"""The command `lecture`."""

from importlib import import_module
from pathlib import Path

from tetrislab.commands.result import Result
from tetrislab.errors import unknown
from tetrislab.saving.disk import IMAGES, new_name, output_file

LECTURES = ("swimmer", "cheese", "zermelo", "model", "tetris_model")


def lecture(name: str, *, seed: int = 0, output: Path | None = None) -> Result:
    name = name.lower().replace("-", "_")
    if name not in LECTURES:
        raise unknown("lecture", name, LECTURES)
    path = output_file(output, IMAGES) if output else new_name(name, ".png")

    module = import_module(f"tetrislab.instructor.lectures.{name}")
    example = module.run(seed)
    lines = [str(module.__doc__).strip(), "", *example.lines]  # the docstring states the problem
    if not example.figure:
        return Result(example.data, lines)

    from tetrislab.views import plots

    plots.publish(example.figure, path)
    return Result(example.data | {"plot": str(path)}, [*lines, f"Saved {path}"])
