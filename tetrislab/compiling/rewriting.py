"""Puts one function in a form that Numba accepts. Its lines keep their numbers."""

import ast
import contextlib
import inspect
import itertools
import linecache
import os
from collections.abc import Callable
from functools import cache
from types import CodeType, FunctionType, ModuleType
from typing import Any

import numpy as np

from tetrislab.compiling import twins
from tetrislab.compiling.like_numpy import RENAMED, dot
from tetrislab.compiling.listings import iterable
from tetrislab.compiling.printing import Text, for_printing, printable
from tetrislab.sources import codes_in

MISSING = object()
HELPERS = iterable, dot, Text, printable, twins.replace, twins.displaced, twins.keep_for_this_turn
MAKES_TEXT = "makes text outside a plain print, which cannot be compiled"


class NotCompilable(Exception):
    """The message names the line of code that is in the way."""

    @classmethod
    def at(cls, file: str, line: int, why: str) -> NotCompilable:
        text = linecache.getline(file, line).strip()
        place = f"line {line} of {os.path.basename(file)}"
        return cls(f"{place} {why}: {text}" if text else f"{place} {why}")


@cache
def codes_of(text: str, file: str) -> set[CodeType]:
    return set(codes_in(compile(text, file, "exec", dont_inherit=True)))


def tree_of(function: FunctionType) -> ast.FunctionDef:
    code = function.__code__
    file, first = code.co_filename, code.co_firstlineno
    linecache.checkcache(file)
    lines = linecache.getlines(file)
    if len(lines) < first or code.co_name == "<lambda>":
        raise NotCompilable.at(file, first, "is not a def whose source can be read")
    with contextlib.suppress(SyntaxError):
        if not os.path.isfile(file) or code in codes_of("".join(lines), file):
            block = "".join(inspect.getblock(lines[first - 1 :]))
            module = ast.parse(("if 1:\n" if block[0].isspace() else "\n") + block)
            tree = next(node for node in ast.walk(module) if isinstance(node, ast.FunctionDef))
            return ast.increment_lineno(tree, first - 2)
    raise NotCompilable.at(file, first, "has changed since it was imported")


def call(function: str, *arguments: ast.expr) -> ast.Call:
    return ast.Call(ast.Name(function, ast.Load()), list(arguments), [])


def as_iterable(node: ast.expr) -> ast.expr:
    """A Listing must become a list for a loop. Iterators are left alone: Numba cannot pass them."""
    is_iterator = ast.unparse(node).endswith(".flat") or (
        isinstance(node, ast.Call) and not ast.unparse(node).startswith("self.")
    )
    return node if is_iterator else call("_iterable", node)


def as_list(node: ast.expr) -> ast.expr:
    """Numba takes no generator expression."""
    return ast.ListComp(node.elt, node.generators) if isinstance(node, ast.GeneratorExp) else node


def leaves_the_program(statement: ast.stmt) -> bool:
    text = ast.unparse(statement) if isinstance(statement, ast.Expr) else ""
    return isinstance(statement, ast.Raise) or text.startswith(("sys.exit(", "exit(", "quit("))


class Rewriter(ast.NodeTransformer):
    """`admit(value, line)` gives what compiled code is to use for a global, such as a function."""

    def __init__(self, function: FunctionType, admit: Callable[[Any, int], Any]) -> None:
        self.function, self.admit = function, admit
        self.tree = tree_of(function)
        codes = list(codes_in(function.__code__))
        self.locals = {name for code in codes for name in (*code.co_varnames, *code.co_cellvars)}
        cells = zip(function.__code__.co_freevars, function.__closure__ or (), strict=True)
        self.outer = function.__globals__ | {name: cell.cell_contents for name, cell in cells}
        self.namespace: dict[str, Any] = {f"_{helper.__name__}": helper for helper in HELPERS}
        self.namespace["_int64"] = np.int64
        self.numbers = itertools.count()  # for the variables that it adds
        self.own = self.tree.args.args[0].arg if self.tree.args.args else ""
        self.names: set[str] = set()  # of the attributes that it reads or assigns, on any object
        self.assigned: set[str] = set()
        self.own_names: dict[str, int] = {}  # those on `self`, with the line of their first use
        self.supers: dict[str, tuple[type, str]] = {}

        # Defaults are copied as values, and annotations mean nothing to compiled code.
        self.tree.decorator_list, self.tree.returns, self.tree.args.defaults = [], None, []
        for argument in self.tree.args.args:
            argument.annotation = None
        self.tree.body = self.visit(ast.Module(self.tree.body, [])).body
        self.summary = ast.dump(self.tree)  # without line numbers, so a comment is no change

    def result(self) -> Callable:
        module = ast.fix_missing_locations(ast.Module([self.tree], []))
        self.namespace["__name__"] = __name__
        exec(compile(module, self.function.__code__.co_filename, "exec"), self.namespace)
        function = self.namespace[self.tree.name]
        function.__defaults__ = self.function.__defaults__
        return function

    def refuse(self, node: Any, why: str) -> NotCompilable:
        return NotCompilable.at(self.function.__code__.co_filename, node.lineno, why)

    def global_value(self, node: ast.expr) -> Any:
        """What a name such as `np.zeros` or `BONUS` stands for now, or MISSING if it can vary."""
        if isinstance(node, ast.Name) and node.id not in self.locals:
            return self.outer.get(node.id, MISSING)
        if isinstance(node, ast.Attribute):
            holder = self.global_value(node.value)
            if isinstance(holder, ModuleType | type):
                return getattr(holder, node.attr, MISSING)
        return MISSING

    def visit_Name(self, node: Any) -> Any:
        if (value := self.global_value(node)) is MISSING:
            return node
        name = f"_global{len(self.namespace)}"
        self.namespace[name] = self.admit(value, node.lineno)
        return ast.copy_location(ast.Name(name, ast.Load()), node)

    def visit_Attribute(self, node: ast.Attribute) -> Any:
        if not isinstance(node.ctx, ast.Load):
            raise self.refuse(node, "sets an attribute in a way that cannot be compiled")
        if self.global_value(node) is not MISSING:
            return self.visit_Name(node)
        if isinstance(node.value, ast.Call) and ast.unparse(node.value.func) == "super":
            cls = (
                self.global_value(node.value.args[0])
                if node.value.args
                else self.outer["__class__"]
            )
            name = f"{node.attr}_above_{cls.__name__}_{len(cls.__mro__)}"
            self.supers[name] = cls, node.attr
            node.value, node.attr = ast.Name(self.own, ast.Load()), name
            return node
        self.note(node)
        return self.generic_visit(node)

    def note(self, node: ast.Attribute) -> None:
        self.names.add(node.attr)
        if isinstance(node.value, ast.Name) and node.value.id == self.own:
            self.own_names.setdefault(node.attr, node.lineno)

    def visit_Assign(self, node: ast.Assign) -> Any:
        """`a.b = value` becomes `_new = value`, and then a call of `twins.replace`."""
        stores: list[ast.stmt] = []

        def simple(target: Any) -> Any:
            if isinstance(target, ast.Tuple):
                return ast.Tuple([simple(part) for part in target.elts], ast.Store())
            if not isinstance(target, ast.Attribute):
                return self.visit(target)
            self.note(target)
            self.assigned.add(target.attr)
            new = f"_new{next(self.numbers)}"
            twin = self.visit(target.value)
            old = call("_replace", twin, ast.Constant(target.attr), ast.Name(new, ast.Load()))
            store = call("_keep_for_this_turn", call("_displaced", twin), old)
            stores.append(ast.copy_location(ast.Expr(store), node))
            return ast.Name(new, ast.Store())

        node.value = self.visit(node.value)
        node.targets = [simple(target) for target in node.targets]
        return [node, *stores]

    def visit_AugAssign(self, node: ast.AugAssign) -> Any:
        if not isinstance(node.target, ast.Attribute):
            return self.generic_visit(node)
        old, target = f"_old{next(self.numbers)}", ast.unparse(node.target)
        read, change, write = ast.parse(f"{old} = {target}; {old} += 0; {target} = {old}").body
        for part in (inner for step in (read, change, write) for inner in ast.walk(step)):
            ast.copy_location(part, node)
        change.op, change.value = node.op, node.value  # type: ignore[attr-defined]
        return self.visit(ast.Module([read, change, write], [])).body

    def visit_AnnAssign(self, node: ast.AnnAssign) -> Any:
        plain = ast.Assign([node.target], node.value) if node.value else ast.Pass()
        return self.visit(ast.copy_location(plain, node))

    def visit_If(self, node: ast.If) -> Any:
        """A branch that ends the program may save and plot first. Python runs that one."""
        if leaves_the_program(node.body[-1]):
            node.body = [ast.copy_location(ast.Raise(), node.body[-1])]
        return self.generic_visit(node)

    def visit_Raise(self, node: ast.Raise) -> Any:
        """After any error Python plays the turn again, so the message is not needed here."""
        return ast.copy_location(ast.Raise(call("RuntimeError")), node)

    def visit_Assert(self, node: ast.Assert) -> Any:
        node.msg = None
        return self.generic_visit(node)

    def visit_BinOp(self, node: ast.BinOp) -> Any:
        self.generic_visit(node)
        is_dot = isinstance(node.op, ast.MatMult)
        return ast.copy_location(call("_dot", node.left, node.right), node) if is_dot else node

    def visit_Global(self, node: Any) -> Any:
        raise self.refuse(node, "changes a variable outside the agent")

    visit_Nonlocal = visit_Global

    def visit_FormattedValue(self, node: Any) -> Any:
        raise self.refuse(node, MAKES_TEXT)

    def visit_For(self, node: Any) -> Any:
        self.generic_visit(node)
        node.iter = as_iterable(node.iter)
        return node

    visit_comprehension = visit_For

    def visit_Call(self, node: ast.Call) -> Any:
        function, count = node.func, len(node.args) + len(node.keywords)
        value = self.global_value(function)
        builtin = function.id if isinstance(function, ast.Name) and value is MISSING else ""
        if builtin in ("str", "repr"):
            raise self.refuse(node, MAKES_TEXT)
        if builtin == "print":
            node.args = list(map(for_printing, node.args))
        if builtin in ("sum", "max", "min") and count == 1:
            node.args = list(map(as_list, node.args))
        if (value is np.sum or value is np.mean) and len(node.args) == count == 1:
            function = node.func = ast.Attribute(node.args.pop(), value.__name__, ast.Load())
            ast.copy_location(function, node)
            value, count = MISSING, 0
        if value is MISSING and isinstance(function, ast.Attribute):
            if (function.attr, count) in [("sum", 0), ("mean", 0), ("choice", 1)]:
                function.attr = RENAMED[function.attr]
            if function.attr == "integers" and len(node.args) == count == 1:
                node.args.insert(0, ast.Constant(0))  # Numba needs both ends of the range
            if function.attr == "dot" and len(node.args) == count == 1:
                node.func, node.args = ast.Name("_dot", ast.Load()), [function.value, *node.args]
            if function.attr == "astype" and [*map(ast.unparse, node.args)] == ["int"]:
                node.args = [ast.Name("_int64", ast.Load())]
        self.generic_visit(node)
        if builtin in ("enumerate", "zip"):
            node.args = list(map(as_iterable, node.args))
        return node
