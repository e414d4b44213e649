"""An agent file: the files that belong to it, and importing it beside our own agentClass.py."""

import ast
import builtins
import codecs
import hashlib
import importlib.util
import os
import sys
from collections.abc import Callable
from functools import lru_cache
from importlib import import_module
from pathlib import Path
from types import ModuleType

from tetrislab.errors import InputError
from tetrislab.saving.variables import is_library

Files = dict[str, bytes]  # an agent file first, then the files that it names
ALWAYS_OURS = {"tetrislab", "gameboardClass"}  # a copy beside an agent file is never used
MAX_FILE_BYTES = 20_000_000


def statements_in(source: bytes) -> list[ast.stmt]:
    try:
        return ast.parse(source).body
    except SyntaxError, ValueError:  # importing it will say what is wrong
        return []


def files_for(agent_file: Path) -> Files:
    """The file, the modules that it imports from its folder, and the files that these name."""
    home = agent_file.parent
    found = {agent_file.name: agent_file}
    sources = [] if home.name.endswith("-packages") else [agent_file]  # beside it lie libraries
    for source in sources:  # the list grows on the way
        for name in sorted(file_names_in(source, home) - found.keys()):
            file = home / name if os.path.isfile(home / name) else Path(name)
            if name == "agentClass.py" and not (home / name).exists():
                file = Path(getattr(importlib.util.find_spec("agentClass"), "origin", name))
            if os.path.isfile(file) and file.stat().st_size <= MAX_FILE_BYTES:
                found[name] = file
                sources += [file] if file.suffix == ".py" else []
    return {name: file.read_bytes() for name, file in found.items()}


def file_names_in(source: Path, home: Path) -> set[str]:
    """Each string in it, and the files that its imports would take from `home`."""
    names, modules = set(), set()
    for node in (node for top in statements_in(source.read_bytes()) for node in ast.walk(top)):
        match node:
            case ast.Constant(str(text)):
                names.add(text)
            case ast.Import(aliases):
                modules |= {alias.name for alias in aliases}
            case ast.ImportFrom(str(module)):
                modules.add(module)
    for module in {module.partition(".")[0] for module in modules} - ALWAYS_OURS:
        package = home.glob(f"{module}/**/*.py")
        names |= {f"{module}.py", *(file.relative_to(home).as_posix() for file in package)}
    return names


@lru_cache  # each run of a sweep asks
def without_comments(source: bytes) -> bytes:
    return "".join(map(ast.dump, statements_in(source))).encode() or source


def digest_of_files(files: Files) -> str:
    parts = (without_comments(f) if name.endswith(".py") else f for name, f in files.items())
    return hashlib.sha256(b"\0".join(parts)).hexdigest()[:12]


def digest_of_class(files: Files, name: str) -> str:
    """A hash of the statements that set this class or anything that it names. No comment counts."""
    sources = (source for file, source in files.items() if file.endswith(".py"))
    unused = [statement for source in sources for statement in statements_in(source)]
    names, used = {name}, []
    while found := [statement for statement in unused if names_changed_by(statement) & names]:
        unused = [statement for statement in unused if statement not in found]
        used += found
        nodes = [node for statement in found for node in ast.walk(statement)]
        names |= {node.id for node in nodes if isinstance(node, ast.Name)}
        names |= {node.attr for node in nodes if isinstance(node, ast.Attribute)}
    return hashlib.sha256("".join(map(ast.dump, used)).encode()).hexdigest()[:12]


def names_changed_by(statement: ast.stmt) -> set[str]:
    """A definition sets its own name. Any other may change all but the builtins that it names."""
    if isinstance(statement, ast.ClassDef | ast.FunctionDef):
        return {statement.name}
    nodes = list(ast.walk(statement))
    targets = [node for node in nodes if isinstance(getattr(node, "ctx", None), ast.Store)]
    is_assignment = isinstance(statement, ast.Assign | ast.AnnAssign)
    if is_assignment and not any(isinstance(t, ast.Attribute | ast.Subscript) for t in targets):
        return {target.id for target in targets if isinstance(target, ast.Name)}
    names = {node.id for node in nodes if isinstance(node, ast.Name)} - vars(builtins).keys()
    names |= {node.name for node in nodes if isinstance(node, ast.ClassDef | ast.FunctionDef)}
    return names | {node.asname for node in nodes if isinstance(node, ast.alias) and node.asname}


def import_agent_file(path: Path, run: Callable[[ModuleType], None] | None = None) -> ModuleType:
    """Run the file as a new module, and the modules that it takes from its folder too.

    So an edit counts, and nothing is left of an earlier training. `run` takes the place of
    Python's own way to fill the module.
    """
    import_module("gameboardClass")
    name = f"agents_{abs(hash(path)):x}"
    spec = importlib.util.spec_from_file_location(name, path)
    if spec is None or spec.loader is None:
        raise InputError(f"{path} is not a Python file")
    if path.read_bytes().startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        raise SyntaxError("UTF-16, which Python cannot read: save as UTF-8", (path.name, 1, 1, ""))
    beside = {Path(file).parts[0] for file in files_for(path) if file.endswith(".py")}
    theirs = {file.removesuffix(".py") for file in beside if path.with_name(file).exists()}
    imported = [each for each in list(sys.modules) if each.partition(".")[0] in theirs]
    older = {each: sys.modules.pop(each) for each in imported if not is_library(sys.modules[each])}
    module = sys.modules[name] = importlib.util.module_from_spec(spec)
    sys.path.insert(0, str(path.parent))
    importlib.invalidate_caches()
    try:
        (run or spec.loader.exec_module)(module)
    finally:
        # Their folder goes last: late imports still find it, but it hides nothing of ours.
        sys.path.remove(str(path.parent))
        if str(path.parent) not in sys.path:
            sys.path.append(str(path.parent))
        for each in theirs & {"agentClass", "params"}:
            sys.modules.pop(each, None)
            if each in older:
                sys.modules[each] = older[each]
    return module
