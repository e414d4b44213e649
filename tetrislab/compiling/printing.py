"""Lets compiled code print. Numba cannot turn a float into text, so Python is left to do that."""

import ast
from typing import Any, NamedTuple

from numba import types
from numba.extending import overload


class Text(NamedTuple):
    """A string that is put together only when it is printed."""

    template: str
    values: tuple

    def __str__(self) -> str:
        return self.template.format(*self.values)


def printable(value: Any) -> Any:
    """What `print` is given in place of `value`, since Python cannot take a borrowed array."""


@overload(printable, strict=False)
def compiled_printable(value: Any) -> Any:
    if isinstance(value, types.Array):
        return lambda value: value.copy()
    return None if "array" in str(value) else lambda value: value


def text(template: str, values: list[ast.expr]) -> ast.expr:
    parts = ast.Tuple([for_printing(value) for value in values], ast.Load())
    return ast.Call(ast.Name("_Text", ast.Load()), [ast.Constant(template), parts], [])


def is_text(node: ast.expr) -> bool:
    match node:
        case ast.BinOp(left, ast.Add(), right):
            return is_text(left) or is_text(right)
        case ast.Constant(str()) | ast.JoinedStr() | ast.Call(ast.Name("str")):
            return True
    return False


def for_printing(node: ast.expr) -> ast.expr:
    """An argument of `print`, with a Text for each f-string, `str`, `format` or sum of strings."""
    match node:
        case ast.JoinedStr(parts):
            return text("{}" * len(parts), parts)
        case ast.FormattedValue(value, -1, None) | ast.Call(ast.Name("str"), [value], []):
            return text("{}", [value])
        case ast.FormattedValue(value, -1, ast.JoinedStr([ast.Constant(str(spec))])):
            return text(f"{{:{spec}}}", [value])
        case ast.Call(ast.Attribute(ast.Constant(str(template)), "format"), values, []):
            return text(template, values)
        case ast.BinOp(left, ast.Add(), right) if is_text(node):
            return text("{}{}", [left, right])
    return ast.Call(ast.Name("_printable", ast.Load()), [node], [])
