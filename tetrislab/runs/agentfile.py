"""Import someone else's agentClass.py beside our own."""

import codecs
import importlib.util
import sys
from collections.abc import Callable
from functools import cache
from pathlib import Path
from types import ModuleType

import gameboardClass  # noqa: F401  (imported first, so that a copy beside their file is never used)
from tetrislab.errors import InputError


@cache
def import_agent_file(path: Path, run: Callable[[ModuleType], None] | None = None) -> ModuleType:
    """Run the file as a module. It may import the modules in its folder, a params.py included.

    `run` takes the place of Python's own way to fill the module.
    """
    name = f"agents_{abs(hash(path)):x}"
    spec = importlib.util.spec_from_file_location(name, path)
    if spec is None or spec.loader is None:
        raise InputError(f"{path} is not a Python file")
    if path.read_bytes().startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        raise SyntaxError("UTF-16, which Python cannot read: save as UTF-8", (path.name, 1, 1, ""))
    module = sys.modules[name] = importlib.util.module_from_spec(spec)
    beside = [path.with_name(f"{name}.py") for name in ("agentClass", "params")]
    ours = {f.stem: sys.modules.pop(f.stem, None) for f in beside if f.exists() and f != path}
    sys.path.insert(0, str(path.parent))
    try:
        (run or spec.loader.exec_module)(module)
    finally:
        # Their folder goes last: late imports still find it, but it hides nothing of ours.
        sys.path.remove(str(path.parent))
        sys.path.append(str(path.parent))
        for name, original in ours.items():
            sys.modules.pop(name, None)
            if original:
                sys.modules[name] = original
    return module
