"""A twin stands for one Python object in compiled code.

The attributes of all objects lie in one tuple on the stack, and every twin is a pointer to it. The
twin's type says which object it is, so the agent and its board can refer to each other for free.

Numba counts the references to an array, and that would take three quarters of a turn. So an array
that is read from an attribute is only *borrowed*: it is not counted. This is safe because an array
that an assignment displaces is kept until the turn is over, when no local variable is left.
"""

import inspect
import operator
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cache
from typing import Any

from numba import types
from numba.core import cgutils
from numba.core.errors import TypingError
from numba.core.typeconv import Conversion
from numba.core.typing.templates import AttributeTemplate
from numba.extending import (
    infer_getattr,
    intrinsic,
    lower_getattr_generic,
    models,
    overload,
    overload_attribute,
    overload_method,
    register_jitable,
    register_model,
)

from tetrislab.game.compiler import CHECKED, INNER, compilable

Member = tuple[int, str]  # the number of an object, and a name in it


@dataclass
class Layout:
    """What each name means on each object."""

    links: dict[Member, int] = field(default_factory=dict)  # to another object
    slots: dict[Member, Any] = field(default_factory=dict)  # the tuple's entries, and their types
    assigned: set[Member] = field(default_factory=set)  # the slots that the code may assign to
    methods: dict[Member, Callable] = field(default_factory=dict)
    properties: dict[Member, Callable] = field(default_factory=dict)

    def alias(self, member: Member) -> str | None:
        """Numba's name for a method or property. It lets a name mean only one kind of thing."""
        _, name = member
        if member in self.methods:
            return f"{name}{inspect.signature(self.methods[member])}"
        return f"{name} property" if member in self.properties else None


DISPLACED = types.int64[::1]  # the last entry of the tuple: a count, then that many addresses
LAYOUTS: dict[str, Layout] = {}  # by the key of a program


class Twin(types.Type):
    def __init__(self, program: str, number: int) -> None:
        self.program, self.number = program, number
        super().__init__(f"object {number} of {program}")

    @property
    def layout(self) -> Layout:
        return LAYOUTS[self.program]


register_model(Twin)(models.OpaqueModel)


@infer_getattr
class TwinAttribute(AttributeTemplate):
    key = Twin

    def generic_resolve(self, twin: Twin, name: str) -> Any:
        member = twin.number, name
        if member in twin.layout.links:
            return Twin(twin.program, twin.layout.links[member])
        if alias := twin.layout.alias(member):
            return self.context.resolve_getattr(twin, alias)
        return twin.layout.slots.get(member)


def address_of(context: Any, builder: Any, twin: Twin, pointer: Any, member: Member | None) -> Any:
    slots = twin.layout.slots
    whole = context.get_value_type(types.Tuple([*slots.values(), DISPLACED]))
    start = builder.bitcast(pointer, whole.as_pointer())
    return cgutils.gep_inbounds(builder, start, 0, [*slots, None].index(member))


def part_of(context: Any, kind: Any, name: str) -> int:
    return context.data_model_manager[kind].get_field_position(name)


def with_owner(context: Any, builder: Any, kind: Any, value: Any, borrowed: bool) -> Any:
    """A borrowed array has no owner (`meminfo`). It and its views remember one in `parent`."""
    meminfo, parent = part_of(context, kind, "meminfo"), part_of(context, kind, "parent")
    owner, remembered = builder.extract_value(value, meminfo), builder.extract_value(value, parent)
    nobody = cgutils.get_null_value(owner.type)
    if not borrowed:
        owner = builder.select(cgutils.is_null(builder, owner), remembered, owner)
    value = builder.insert_value(value, nobody if borrowed else owner, meminfo)
    return builder.insert_value(value, owner if borrowed else nobody, parent)


@lower_getattr_generic(Twin)
def read_attribute(context: Any, builder: Any, twin: Twin, pointer: Any, name: str) -> Any:
    member = twin.number, name
    if member in twin.layout.links:
        return pointer
    if alias := twin.layout.alias(member):  # a property
        return context.get_getattr(twin, alias)(context, builder, twin, pointer, alias)
    kind = twin.layout.slots[member]
    value = builder.load(address_of(context, builder, twin, pointer, member))
    if isinstance(kind, types.Array):
        return with_owner(context, builder, kind, value, borrowed=True)
    if isinstance(kind, types.NumPyRandomGeneratorType):  # never assigned to, so Python keeps it
        nobody = cgutils.get_null_value(cgutils.voidptr_t)
        return builder.insert_value(value, nobody, part_of(context, kind, "meminfo"))
    context.nrt.incref(builder, kind, value)
    return value


@intrinsic(prefer_literal=True)
def replace(typer: Any, twin: Any, name: Any, value: Any) -> Any:
    """`twin.name = value`. Returns the address of the displaced array's owner, or 0."""
    if not isinstance(twin, Twin) or not isinstance(name, types.StringLiteral):
        return None
    member = twin.number, name.literal_value
    kind = twin.layout.slots.get(member)
    conversion = kind and typer.can_convert(value, kind)
    if member not in twin.layout.assigned or isinstance(kind, types.NumPyRandomGeneratorType):
        return None
    if conversion is None or conversion > Conversion.safe:  # Numba would cut 0.5 down to 0
        raise TypingError(f"{name.literal_value} changes its type from {kind} to {value}")

    def generate(context: Any, builder: Any, _: Any, arguments: Any) -> Any:
        address = address_of(context, builder, twin, arguments[0], member)
        old, new = builder.load(address), context.cast(builder, arguments[2], value, kind)
        if isinstance(kind, types.Array):
            new = with_owner(context, builder, kind, new, borrowed=False)
            owner = builder.extract_value(new, part_of(context, kind, "meminfo"))
            with builder.if_then(cgutils.is_null(builder, owner), likely=False):
                # A transpose, for one, forgets its owner. Nothing could keep it alive.
                context.call_conv.return_user_exc(builder, ValueError, ("a view was kept",))
        context.nrt.incref(builder, kind, new)
        builder.store(new, address)
        if isinstance(kind, types.Array):
            owner = builder.extract_value(old, part_of(context, kind, "meminfo"))
            return builder.ptrtoint(owner, cgutils.intp_t)
        context.nrt.decref(builder, kind, old)
        return cgutils.intp_t(0)

    return types.intp(twin, name, value), generate


@intrinsic
def displaced(_: Any, twin: Any) -> Any:
    def generate(context: Any, builder: Any, _: Any, arguments: Any) -> Any:
        array = builder.load(address_of(context, builder, twin, arguments[0], None))
        return with_owner(context, builder, DISPLACED, array, borrowed=True)

    return DISPLACED(twin), generate


@intrinsic
def let_go(_: Any, owner: Any) -> Any:
    def generate(context: Any, builder: Any, _: Any, arguments: Any) -> Any:
        pointer = builder.inttoptr(arguments[0], cgutils.voidptr_t)
        context.nrt.decref(builder, types.MemInfoPointer(types.voidptr), pointer)
        return context.get_dummy_value()

    return types.none(owner), generate


@register_jitable(**CHECKED, **INNER)
def keep_for_this_turn(owners: Any, owner: int) -> None:
    if owner:
        owners[0] += 1
        owners[owners[0]] = owner


@compilable
def end_turn(twin: Any) -> None:
    owners = displaced(twin)
    while owners[0]:
        let_go(owners[owners[0]])
        owners[0] -= 1


@intrinsic
def make_twin(_: Any, twin_class: Any, values: Any) -> Any:
    """Put the attributes on the caller's stack. `values` has one for each slot, then DISPLACED."""
    twin = twin_class.instance_type

    def generate(context: Any, builder: Any, _: Any, arguments: Any) -> Any:
        context.nrt.incref(builder, values, arguments[1])
        return builder.bitcast(cgutils.alloca_once_value(builder, arguments[1]), cgutils.voidptr_t)

    return twin(twin_class, values), generate


@intrinsic
def take_values(_: Any, twin: Any) -> Any:
    """The reverse of `make_twin`, but with None for each slot that is never assigned to."""
    slots, assigned = {**twin.layout.slots, None: DISPLACED}, twin.layout.assigned
    result = types.Tuple([kind if m in assigned else types.none for m, kind in slots.items()])

    def generate(context: Any, builder: Any, _: Any, arguments: Any) -> Any:
        values = []
        for member, kind in slots.items():
            value = builder.load(address_of(context, builder, twin, arguments[0], member))
            if member not in assigned:
                context.nrt.decref(builder, kind, value)
            values.append(value if member in assigned else context.get_dummy_value())
        return context.make_tuple(builder, result, values)

    return result(twin), generate


@cache
def declare(name: str, alias: str, signature: inspect.Signature, is_property: bool) -> None:
    """Tell Numba that twins may have this method or property, and where to find its code."""

    def find(twin: Any, *_: Any, **__: Any) -> Any:
        if not isinstance(twin, Twin):
            return None
        table = twin.layout.properties if is_property else twin.layout.methods
        function = table.get((twin.number, name))
        return function if function and inspect.signature(function) == signature else None

    find.__signature__ = signature  # type: ignore[attr-defined]
    options = {"jit_options": CHECKED | INNER, "strict": False}
    operators: dict[str, Callable] = {
        "__getitem__": operator.getitem,
        "__setitem__": operator.setitem,
        "__len__": len,
    }
    if name in operators:
        overload(operators[name], **options)(find)
    else:
        (overload_attribute if is_property else overload_method)(Twin, alias, **options)(find)


def publish(key: str, layout: Layout) -> None:
    LAYOUTS[key] = layout
    for table in layout.methods, layout.properties:
        for member, function in table.items():
            is_property = table is layout.properties
            declare(member[1], layout.alias(member), inspect.signature(function), is_property)
