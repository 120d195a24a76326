"""How kernels are declared: typed pointers, and a decorator that takes numba's signature from the annotations."""

import inspect
import operator
import os
from collections.abc import Callable
from typing import Annotated, Any, get_args

import numba
from llvmlite import ir
from numba.core import cgutils, types
from numba.core.imputils import lower_builtin
from numba.extending import intrinsic, models, register_model, type_callable

# Set by the compiler: the target's instruction set, what else `Target` says of it, and whether accesses are checked.
ISA = os.environ.get("EXDET_ISA", "portable")
HAS_DOT, IS_WIDE, CHECKED = (bool(os.environ.get(f"EXDET_{name}")) for name in ("DOT", "WIDE", "CHECKED"))
OPTIONS: dict[str, Any] = {"error_model": "numpy", "_nrt": False}
_NO_WRAPPERS: dict[str, Any] = {"no_cpython_wrapper": True, "no_cfunc_wrapper": True}


class Pointer(types.Type):
    """An address with an item type. `p + n` moves by items; `p[n]` is an item, or a record used in place."""

    def __init__(self, item: types.Type) -> None:
        self.item = item
        super().__init__(f"{item}*")


@register_model(Pointer)
class _PointerModel(models.PrimitiveModel):
    def __init__(self, manager: Any, pointer: Pointer) -> None:
        super().__init__(manager, pointer, cgutils.voidptr_t)


Bytes = Annotated[Any, Pointer(types.uint8)]
Int8s = Annotated[Any, Pointer(types.int8)]
Int16s = Annotated[Any, Pointer(types.int16)]
Words = Annotated[Any, Pointer(types.uint16)]
Int32s = Annotated[Any, Pointer(types.int32)]
Int64s = Annotated[Any, Pointer(types.int64)]
Floats = Annotated[Any, Pointer(types.float32)]


def numba_type(annotation: Any) -> types.Type:
    plain = {int: types.int64, bool: types.boolean, None: types.none}
    return plain[annotation] if annotation in plain else get_args(annotation)[1]


def signature(function: Callable[..., Any]) -> Any:
    annotations = inspect.get_annotations(function)
    return numba_type(annotations.pop("return"))(*map(numba_type, annotations.values()))


def kernel(function: Callable[..., Any]) -> Any:
    """Compile for the annotated types alone: numba would otherwise compile again for each constant argument."""
    return numba.njit(signature(function), **OPTIONS, **_NO_WRAPPERS)(function)


def primitive(result: Callable[..., types.Type]) -> Callable[[Callable[..., Any]], Any]:
    """Declare an operation that emits LLVM IR. `result` maps argument types to the result's type.

    The body gets the `Call`, then one IR value an argument.
    """

    def declare(body: Callable[..., Any]) -> Any:
        def typing(_: Any, *arguments: types.Type) -> Any:
            def emit(context: Any, builder: ir.IRBuilder, typed: Any, values: Any) -> Any:
                value = body(Call(context, builder, typed), *values)
                return context.get_dummy_value() if value is None else value

            return result(*arguments)(*arguments), emit

        typing.__name__ = body.__name__
        typing.__signature__ = inspect.signature(body)  # type: ignore[attr-defined]
        return intrinsic(prefer_literal=True)(typing)

    return declare


def operation(op: Any, operands: tuple[Any, ...], result: Callable[..., types.Type], body: Callable[..., Any]) -> None:
    """Give one of Python's operators a meaning for our types."""

    def matches(*arguments: types.Type) -> types.Type | None:
        return result(*arguments) if all(map(isinstance, arguments, operands)) else None

    typers: dict[int, Any] = {2: lambda a, b: matches(a, b), 3: lambda a, b, c: matches(a, b, c)}
    type_callable(op)(lambda _: typers[len(operands)])
    lower_builtin(op, *operands)(lambda context, builder, typed, values: body(Call(context, builder, typed), *values))


class Call:
    """One use of a primitive: the IR builder, and the types of the arguments and the result."""

    def __init__(self, context: Any, builder: ir.IRBuilder, typed: Any) -> None:
        self.context, self.builder, self.types, self.result = context, builder, typed.args, typed.return_type

    def ir_type(self, kind: types.Type) -> Any:
        return self.context.get_data_type(kind)

    def convert(self, index: int, value: Any, kind: types.Type) -> Any:
        return self.context.cast(self.builder, value, self.types[index], kind)

    def invoke(self, name: str, returns: Any, *arguments: Any) -> Any:
        prototype = ir.FunctionType(returns, [argument.type for argument in arguments])
        return self.builder.call(cgutils.get_or_insert_function(self.builder.module, prototype, name), arguments)

    def opaque(self, pointer: Any) -> Any:
        """The same address. LLVM then steps it through a loop as written, and makes no pointers of its own."""
        return self.invoke("llvm.launder.invariant.group.p0", pointer.type, pointer)

    def access(self, address: Any, item: Any) -> Any:
        """Every read and write takes its address from here, so that a checked build sees them all."""
        if CHECKED:
            lanes, lane = (item.count, item.element) if isinstance(item, ir.VectorType) else (1, item)
            size = ir.IntType(64)(lanes * self.context.get_abi_sizeof(lane))  # a vector's own size includes padding
            self.invoke("exdet_check_access", ir.VoidType(), address, size)
        return self.builder.bitcast(address, item.as_pointer())


def _advance(call: Call, pointer: Any, count: Any) -> Any:
    items = call.builder.bitcast(pointer, call.ir_type(call.types[0].item).as_pointer())
    return call.builder.bitcast(call.builder.gep(items, [call.convert(1, count, types.int64)]), pointer.type)


def _item(call: Call, pointer: Any, index: Any) -> Any:
    item = call.types[0].item
    address = call.access(_advance(call, pointer, index), call.ir_type(item))
    return address if isinstance(item, types.Record) else call.builder.load(address, align=1)


def _set_item(call: Call, pointer: Any, index: Any, value: Any) -> Any:
    item = call.types[0].item
    address = call.access(_advance(call, pointer, index), call.ir_type(item))
    value = call.builder.load(value, align=1) if isinstance(item, types.Record) else call.convert(2, value, item)
    call.builder.store(value, address, align=1)
    return call.context.get_dummy_value()


for _op in (operator.add, operator.iadd):
    operation(_op, (Pointer, types.Integer), lambda pointer, _: pointer, _advance)
operation(operator.getitem, (Pointer, types.Integer), lambda pointer, _: pointer.item, _item)
operation(operator.setitem, (Pointer, types.Integer, types.Type), lambda *_: types.none, _set_item)


def named_type(argument: Any) -> Any:
    """The type that an argument such as `np.int16` or a record's dtype names."""
    return argument.dtype if isinstance(argument, types.DType) else argument.instance_type


@primitive(lambda pointer, item: Pointer(named_type(item)))
def as_type(call: Call, pointer: Any, item: Any) -> Any:
    """The same address with another item type."""
    return call.builder.bitcast(pointer, call.ir_type(call.result))


@primitive(lambda pointer: types.int64)
def address_of(call: Call, pointer: Any) -> Any:
    return call.builder.ptrtoint(pointer, ir.IntType(64))


@primitive(lambda pointer: pointer)
def opaque(call: Call, pointer: Any) -> Any:
    return call.opaque(pointer)


@primitive(lambda item, count: Pointer(named_type(item)))
def local(call: Call, item: Any, count: Any) -> Any:
    """Room on the stack for a constant number of items."""
    room = cgutils.alloca_once(call.builder, call.ir_type(call.result.item), size=call.types[1].literal_value)
    return call.builder.bitcast(room, cgutils.voidptr_t)


@primitive(lambda a, b: types.int64)
def quotient(call: Call, a: Any, b: Any) -> Any:
    """Divide two positive numbers under 2**32. 32-bit ARM has no instruction for wider ones."""
    result = call.builder.udiv(call.convert(0, a, types.uint32), call.convert(1, b, types.uint32))
    return call.builder.zext(result, ir.IntType(64))


@primitive(lambda counter: types.int32)
def read_shared(call: Call, counter: Any) -> Any:
    """Read a counter, and see all that its writers did before they wrote it."""
    return call.builder.load_atomic(call.access(counter, ir.IntType(32)), "acquire", 4)


@primitive(lambda counter, expected: types.boolean)
def claim(call: Call, counter: Any, expected: Any) -> Any:
    """Add one to a counter unless another thread has moved it from `expected`."""
    old = call.convert(1, expected, types.int32)
    new = call.builder.add(old, old.type(1))
    return call.builder.extract_value(call.builder.cmpxchg(call.access(counter, old.type), old, new, "seq_cst"), 1)


@primitive(lambda counter: types.none)
def increment_shared(call: Call, counter: Any) -> None:
    call.builder.atomic_rmw("add", call.access(counter, ir.IntType(32)), ir.IntType(32)(1), "seq_cst")
