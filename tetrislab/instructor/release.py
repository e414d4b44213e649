"""This package's version and requirements: from a clone's files, or from an installed one's."""

import tomllib
from importlib import metadata

from tetrislab import ROOT

IS_CLONE = not ROOT.name.endswith("-packages") and (ROOT / "pyproject.toml").exists()


def version() -> str:
    if IS_CLONE:
        return tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]["version"]
    return metadata.version("tetrislab")


def requirements() -> str:
    if IS_CLONE:
        return (ROOT / "requirements.txt").read_text("utf-8")
    lines = metadata.requires("tetrislab") or []
    return "".join(f"{line}\n" for line in lines if "extra ==" not in line)
