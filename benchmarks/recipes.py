"""The recipes in docs/recipes.md, for the benchmarks and the tests."""

import re
from pathlib import Path

PAGE = Path(__file__).resolve().parents[1] / "docs" / "recipes.md"
RECIPES = dict(re.findall(r"(?s)```python\n# (\w+)\.py\n(.*?)```", PAGE.read_text("utf-8")))


def write_recipe(name, folder="."):
    path = Path(folder, f"{name}.py")
    path.write_text(RECIPES[name], "utf-8")
    return path
