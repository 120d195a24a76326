"""The few operations for which each processor has its own instructions, and LLVM does not find them unaided."""

from typing import Any

from llvmlite import ir
from numba.core import types

from exdet.kernels.language import ISA, Call, primitive
from exdet.kernels.vectors import REGISTER_BYTES, REGISTER_WORDS, Vector, pick

# x86 multiplies bytes and adds neighbours in one instruction. NEON has one instruction for each job.
MULTIPLY_AND_ADD = {"avx2": "llvm.x86.avx2.pmadd.ub.sw", "ssse3": "llvm.x86.ssse3.pmadd.ub.sw.128"}
_ADD = {
    "neon64": "llvm.aarch64.neon.uaddlp.v8i16.v16i8",
    "neon32": "llvm.arm.neon.vpaddlu.v8i16.v16i8",
    "wasm": "llvm.wasm.extadd.pairwise.unsigned.v8i16",
    "relaxed": "llvm.wasm.extadd.pairwise.unsigned.v8i16",
}
_LOOK_UP = {
    "avx2": "llvm.x86.ssse3.pshuf.b.128",
    "ssse3": "llvm.x86.ssse3.pshuf.b.128",
    "neon64": "llvm.aarch64.neon.tbl1.v16i8",
    "neon32": "llvm.arm.neon.vtbl2",
    "wasm": "llvm.wasm.swizzle",
    "relaxed": "llvm.wasm.relaxed.swizzle",
}


def lanes_of(bits: int, lanes: int) -> Any:
    return ir.VectorType(ir.IntType(bits), lanes)


def add_neighbours(call: Call, vector: Any) -> Any:
    return call.builder.add(*(pick(call, vector, vector, range(first, vector.type.count, 2)) for first in (0, 1)))


def in_pieces(call: Call, name: str, count: int, returns: Any, *vectors: Any) -> Any:
    """Apply an instruction to each of `count` equal pieces of the vectors."""

    def piece(vector: Any, index: int) -> Any:
        width = vector.type.count // count
        return pick(call, vector, vector, range(index * width, (index + 1) * width))

    pieces = [call.invoke(name, returns, *(piece(vector, index) for vector in vectors)) for index in range(count)]
    while len(pieces) > 1:
        pieces = [pick(call, a, b, range(2 * a.type.count)) for a, b in zip(pieces[::2], pieces[1::2], strict=True)]
    return pieces[0]


@primitive(lambda table, indices: table)
def look_up(call: Call, table: Any, indices: Any) -> Any:
    """The bytes of a table of 16 that 16 indices name."""
    builder, result = call.builder, table
    if ISA == "neon32":
        tables, halves = ([pick(call, v, v, range(at, at + 8)) for at in (0, 8)] for v in (table, indices))
        first, second = (call.invoke(_LOOK_UP[ISA], half.type, *tables, half) for half in halves)
        return pick(call, first, second, range(16))
    if ISA in _LOOK_UP:
        return call.invoke(_LOOK_UP[ISA], table.type, table, indices)
    for lane in map(ir.IntType(32), range(16)):
        index = builder.extract_element(indices, lane)
        result = builder.insert_element(result, builder.extract_element(table, index), lane)
    return result


@primitive(lambda values: Vector(types.uint16, values.lanes // 2))
def byte_pairs(call: Call, values: Any) -> Any:
    """The sum of each two bytes, in one or more whole registers."""
    registers, returns = values.type.count // REGISTER_BYTES, lanes_of(16, REGISTER_WORDS)
    if ISA in MULTIPLY_AND_ADD:
        return in_pieces(call, MULTIPLY_AND_ADD[ISA], registers, returns, values, values.type([1] * values.type.count))
    if ISA in _ADD:
        return in_pieces(call, _ADD[ISA], registers, returns, values)
    return add_neighbours(call, call.builder.zext(values, lanes_of(16, values.type.count)))


@primitive(lambda a, b: a)
def fold(call: Call, a: Any, b: Any) -> Any:
    """In each 8 lanes of the result: the four sums of neighbours from those lanes of `a`, then the four from `b`."""
    lanes = a.type.count
    evens = [at + side + lane for at in range(0, lanes, 8) for side in (0, lanes) for lane in range(0, 8, 2)]
    return call.builder.add(pick(call, a, b, evens), pick(call, a, b, (lane + 1 for lane in evens)))
