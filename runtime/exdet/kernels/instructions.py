"""The few operations for which each processor has its own instructions, and LLVM does not find them unaided."""

from typing import Any

import numpy as np
from llvmlite import ir
from numba.core import types

from exdet.kernels.language import ISA, Call, primitive
from exdet.kernels.vectors import REGISTER_BYTES, REGISTER_WORDS, Vector, pick, spread

# x86 multiplies bytes and adds neighbours in one instruction. NEON has one instruction for each job.
_MULTIPLY_AND_ADD = {"avx2": "llvm.x86.avx2.pmadd.ub.sw", "ssse3": "llvm.x86.ssse3.pmadd.ub.sw.128"}
_MULTIPLY = {"neon64": "llvm.aarch64.neon.smull.v8i16", "neon32": "llvm.arm.neon.vmulls.v8i16"}
_ADD = {"neon64": "llvm.aarch64.neon.uaddlp.v8i16.v16i8", "neon32": "llvm.arm.neon.vpaddlu.v8i16.v16i8"}
_LOOK_UP = {
    "avx2": "llvm.x86.ssse3.pshuf.b.128",
    "ssse3": "llvm.x86.ssse3.pshuf.b.128",
    "neon64": "llvm.aarch64.neon.tbl1.v16i8",
    "neon32": "llvm.arm.neon.vtbl2",
}
PAIR_SUM_LANES = 16 if ISA in _MULTIPLY_AND_ADD else 32
# How often a pair is repeated in memory, so that a load alone can fill a register with it.
PAIR_COPIES = {"avx2": 2, "ssse3": 4}.get(ISA, 1)
PAIR = np.dtype(f"<u{2 * PAIR_COPIES}")


def _words(lanes: int) -> Any:
    return ir.VectorType(ir.IntType(16), lanes)


def _add_neighbours(call: Call, vector: Any) -> Any:
    return call.builder.add(*(pick(call, vector, vector, range(first, vector.type.count, 2)) for first in (0, 1)))


def _in_pieces(call: Call, name: str, width: int, returns: Any, *vectors: Any) -> Any:
    """Apply an instruction to `width` lanes at a time."""
    pieces = [
        call.invoke(name, returns, *(pick(call, vector, vector, range(at, at + width)) for vector in vectors))
        for at in range(0, vectors[0].type.count, width)
    ]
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
    if ISA in _MULTIPLY_AND_ADD:
        ones = values.type([1] * values.type.count)
        return _in_pieces(call, _MULTIPLY_AND_ADD[ISA], REGISTER_BYTES, _words(REGISTER_WORDS), values, ones)
    if ISA in _ADD:
        return _in_pieces(call, _ADD[ISA], REGISTER_BYTES, _words(REGISTER_WORDS), values)
    return _add_neighbours(call, call.builder.zext(values, _words(values.type.count)))


@primitive(lambda a, b: a)
def fold(call: Call, a: Any, b: Any) -> Any:
    """In each 8 lanes of the result: the four sums of neighbours from those lanes of `a`, then the four from `b`."""
    lanes = a.type.count
    evens = [at + side + lane for at in range(0, lanes, 8) for side in (0, lanes) for lane in range(0, 8, 2)]
    return call.builder.add(pick(call, a, b, evens), pick(call, a, b, (lane + 1 for lane in evens)))


@primitive(lambda pair, weights: Vector(types.int16, PAIR_SUM_LANES))
def pair_products(call: Call, pair: Any, weights: Any) -> Any:
    """Two bytes under 128, as one `PAIR`, times 16 pairs of int8 weights. Add these up, then call `pair_sums`."""
    builder = call.builder
    values = builder.bitcast(spread(call, pair, 16 // PAIR_COPIES), weights.type)
    if ISA in _MULTIPLY_AND_ADD:
        return _in_pieces(call, _MULTIPLY_AND_ADD[ISA], REGISTER_BYTES, _words(REGISTER_WORDS), values, weights)
    if ISA in _MULTIPLY:
        # The fence emits nothing. Without it, LLVM rebuilds each half of the register byte by byte.
        reals = builder.bitcast(spread(call, pair, 8), ir.VectorType(ir.FloatType(), 4))
        reals = call.invoke("llvm.arithmetic.fence.v4f32", reals.type, reals)
        half = builder.bitcast(reals, ir.VectorType(ir.IntType(8), 16))
        return _in_pieces(call, _MULTIPLY[ISA], 8, _words(8), pick(call, half, half, range(32)), weights)
    return builder.mul(builder.sext(values, _words(32)), builder.sext(weights, _words(32)))


@primitive(lambda products: Vector(types.int16, 16))
def pair_sums(call: Call, products: Any) -> Any:
    return products if PAIR_SUM_LANES == 16 else _add_neighbours(call, products)
