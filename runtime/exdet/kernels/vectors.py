"""Portable LLVM vectors for kernels, which become AVX2, SSE or NEON.

Lanes keep their type and wrap, unlike numba's scalars. A scalar operand stands for itself in every lane.
"""

import operator
from collections.abc import Callable, Iterable
from typing import Annotated, Any

from llvmlite import ir
from numba.core import types
from numba.extending import models, register_model

from exdet.kernels.language import ISA, Call, named_type, operation, primitive


class Vector(types.Type):
    def __init__(self, item: types.Type, lanes: int) -> None:
        self.item, self.lanes = item, lanes
        super().__init__(f"{item}x{lanes}")


@register_model(Vector)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, vector: Vector) -> None:
        item = manager.lookup(vector.item).get_value_type()
        super().__init__(manager, vector, ir.VectorType(item, vector.lanes))


REGISTER_BYTES = 32 if ISA == "avx2" else 16
REGISTER_WORDS = REGISTER_BYTES // 2

Register = Annotated[Any, Vector(types.uint8, REGISTER_BYTES)]
Bytes32 = Annotated[Any, Vector(types.uint8, 32)]
Ints8 = Annotated[Any, Vector(types.int32, 8)]
Ints16 = Annotated[Any, Vector(types.int32, 16)]
Words8 = Annotated[Any, Vector(types.uint16, 8)]
Words16 = Annotated[Any, Vector(types.uint16, 16)]


def pick(call: Call, a: Any, b: Any, lanes: Iterable[int]) -> Any:
    """For primitives: these lanes of `a` followed by `b`."""
    order = list(lanes)
    return call.builder.shuffle_vector(a, b, ir.VectorType(ir.IntType(32), len(order))(order))


def spread(call: Call, scalar: Any, lanes: int) -> Any:
    """For primitives: a scalar in every lane."""
    one = call.builder.insert_element(ir.VectorType(scalar.type, 1)(None), scalar, ir.IntType(32)(0))
    return pick(call, one, one, [0] * lanes)


def _like(call: Call, index: int, value: Any, vector: Vector) -> Any:
    if isinstance(call.types[index], Vector):
        if call.types[index] != vector:
            raise TypeError(f"expected {vector}, got {call.types[index]}")
        return value
    return spread(call, call.convert(index, value, vector.item), vector.lanes)


def _llvm(call: Call, name: str, returns: Any, *arguments: Any) -> Any:
    kind = arguments[0].type
    item = "f32" if isinstance(kind.element, ir.FloatType) else str(kind.element)
    return call.invoke(f"llvm.{name}.v{kind.count}{item}", returns, *arguments)


def _lanewise(signed: str, unsigned: str = "", real: str = "") -> Callable[..., Any]:
    """Emit an instruction, a comparison or an LLVM intrinsic, chosen by the lanes' type."""

    def body(call: Call, a: Any, b: Any) -> Any:
        vector = call.types[0]
        b = _like(call, 1, b, vector)
        is_real = isinstance(vector.item, types.Float)
        name = real if is_real else unsigned if unsigned and not getattr(vector.item, "signed", True) else signed
        if name in ("<", ">", ">=", "=="):
            builder = call.builder
            compare = (
                builder.fcmp_ordered
                if is_real
                else builder.icmp_signed
                if vector.item.signed
                else builder.icmp_unsigned
            )
            return compare(name, a, b)
        return getattr(call.builder, name)(a, b) if hasattr(call.builder, name) else _llvm(call, name, a.type, a, b)

    return body


def _first(vector: Vector, *_: types.Type) -> Vector:
    return vector


for _op, _names in {
    operator.add: ("add", "", "fadd"),
    operator.iadd: ("add", "", "fadd"),
    operator.sub: ("sub", "", "fsub"),
    operator.mul: ("mul", "", "fmul"),
    operator.and_: ("and_",),
    operator.xor: ("xor",),
    operator.lshift: ("shl",),
    operator.rshift: ("ashr", "lshr"),
}.items():
    operation(_op, (Vector, types.Type), _first, _lanewise(*_names))
for _op, _name in {operator.lt: "<", operator.gt: ">", operator.ge: ">=", operator.eq: "=="}.items():
    operation(_op, (Vector, types.Type), lambda a, _: Vector(types.boolean, a.lanes), _lanewise(_name, "", _name))

minimum = primitive(_first)(_lanewise("smin", "umin"))
maximum = primitive(_first)(_lanewise("smax", "umax"))
excess = primitive(_first)(_lanewise("usub.sat"))  # a - b, or 0 where b is greater


@primitive(lambda pointer, lanes: Vector(pointer.item, lanes.literal_value))
def load(call: Call, pointer: Any, lanes: Any) -> Any:
    return call.builder.load(call.access(pointer, call.ir_type(call.result)), align=1)


@primitive(lambda pointer, vector: types.none)
def store(call: Call, pointer: Any, vector: Any) -> None:
    call.builder.store(vector, call.access(pointer, vector.type), align=1)


@primitive(lambda pointer, offsets, item: Vector(named_type(item), offsets.lanes))
def gather(call: Call, pointer: Any, offsets: Any, item: Any) -> Any:
    """One item from each byte offset. Plain loads beat x86's gather instructions, and NEON has none."""
    result = call.ir_type(call.result)(None)
    for lane in map(ir.IntType(32), range(call.result.lanes)):
        offset = call.builder.zext(call.builder.extract_element(offsets, lane), ir.IntType(64))
        address = call.access(call.builder.gep(pointer, [offset]), result.type.element)
        result = call.builder.insert_element(result, call.builder.load(address, align=1), lane)
    return result


@primitive(lambda value, item, lanes: Vector(named_type(item), lanes.literal_value))
def fill(call: Call, value: Any, item: Any, lanes: Any) -> Any:
    return _like(call, 0, value, call.result)


@primitive(lambda item, lanes: Vector(named_type(item), lanes.literal_value))
def ramp(call: Call, item: Any, lanes: Any) -> Any:
    """0, 1, 2, ..."""
    return call.ir_type(call.result)(list(range(call.result.lanes)))


@primitive(lambda vector, item: Vector(named_type(item), vector.lanes))
def cast(call: Call, vector: Any, item: Any) -> Any:
    """Convert each integer lane; narrowing keeps the low bits."""
    old, new, kind = call.types[0].item, call.result.item, call.ir_type(call.result)
    if isinstance(new, types.Float):
        return call.builder.sitofp(vector, kind)
    if new.bitwidth <= old.bitwidth:
        return call.builder.trunc(vector, kind)
    return (call.builder.sext if old.signed else call.builder.zext)(vector, kind)


@primitive(
    lambda vector, item: Vector(named_type(item), vector.lanes * vector.item.bitwidth // named_type(item).bitwidth)
)
def reinterpret(call: Call, vector: Any, item: Any) -> Any:
    return call.builder.bitcast(vector, call.ir_type(call.result))


@primitive(lambda vector, start, step, lanes: Vector(vector.item, lanes.literal_value))
def take(call: Call, vector: Any, start: Any, step: Any, lanes: Any) -> Any:
    """Lanes `start`, `start + step`, ...; all three numbers are constants."""
    start, step, lanes = (argument.literal_value for argument in call.types[1:])
    return pick(call, vector, vector, range(start, start + step * lanes, step))


@primitive(lambda a, b: Vector(a.item, 2 * a.lanes))
def join(call: Call, a: Any, b: Any) -> Any:
    return pick(call, a, b, range(call.result.lanes))


@primitive(lambda vectors: Vector(vectors.dtype.item, vectors.dtype.lanes * vectors.count))
def interleave(call: Call, vectors: Any) -> Any:
    """The first lane of each vector in a tuple, then the second of each, and so on."""
    count, lanes = call.types[0].count, call.types[0].dtype.lanes
    parts = [call.builder.extract_value(vectors, index % count) for index in range(1 << (count - 1).bit_length())]
    while len(parts) > 2:
        parts = [pick(call, a, b, range(2 * a.type.count)) for a, b in zip(parts[::2], parts[1::2], strict=True)]
    return pick(call, parts[0], parts[1], (part * lanes + lane for lane in range(lanes) for part in range(count)))


@primitive(lambda mask, a, b: a)
def where(call: Call, mask: Any, a: Any, b: Any) -> Any:
    return call.builder.select(mask, a, _like(call, 2, b, call.result))


@primitive(lambda vector: vector.item)
def greatest(call: Call, vector: Any) -> Any:
    """Of signed lanes."""
    return _llvm(call, "vector.reduce.smax", vector.type.element, vector)


@primitive(lambda vector: vector.item)
def total(call: Call, vector: Any) -> Any:
    return _llvm(call, "vector.reduce.add", vector.type.element, vector)


@primitive(_first)
def average(call: Call, a: Any, b: Any) -> Any:
    """The mean of unsigned lanes, rounded up, spelled the way that LLVM turns into one instruction."""
    builder, wide = call.builder, ir.VectorType(ir.IntType(2 * a.type.element.width), a.type.count)
    one = wide([1] * wide.count)
    return builder.trunc(
        builder.lshr(builder.add(builder.add(builder.zext(a, wide), builder.zext(b, wide)), one), one), a.type
    )


@primitive(_first)
def multiply_add(call: Call, a: Any, b: Any, c: Any) -> Any:
    """`a * b + c` on real lanes, fused where the processor can. Only the trainer computes with reals."""
    return _llvm(call, "fmuladd", a.type, a, _like(call, 1, b, call.result), c)
