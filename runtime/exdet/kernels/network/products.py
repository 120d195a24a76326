"""Four inputs times the weights of 16 outputs, with the best instructions that each processor has.

A dot-product instruction adds into 32 bits. Without one, each output has two sums of 16 bits, which hold a `run`.
"""

from typing import Any

import numpy as np
from llvmlite import ir
from numba.core import types

from exdet.kernels.instructions import MULTIPLY_AND_ADD, add_neighbours, in_pieces, lanes_of
from exdet.kernels.language import HAS_DOT, IS_WIDE, ISA, Call, primitive
from exdet.kernels.vectors import REGISTER_BYTES, REGISTER_WORDS, Vector, pick, spread

SUM, SUM_LANES = (np.int32, 16) if HAS_DOT else (np.int16, 32)
# The positions whose sums fill the registers.
TILE = (10 if IS_WIDE else 6) if HAS_DOT else {"neon64": 6, "avx2": 5}.get(ISA, 2)
_MULTIPLY = {"neon64": "llvm.aarch64.neon.smull.v8i16", "neon32": "llvm.arm.neon.vmulls.v8i16"}
_TAKES_PAIRS = not HAS_DOT and ISA not in MULTIPLY_AND_ADD  # the first two inputs for all outputs, then the other two
_WEIGHTS = Vector(types.int8, 64)


def _load_words(call: Call, pointer: Any, count: int) -> Any:
    return call.builder.load(call.access(pointer, lanes_of(16, count)), align=1)


@primitive(lambda pointer: _WEIGHTS)
def load_fours(call: Call, pointer: Any) -> Any:
    """Weights that are stored four inputs an output, in the order that `accumulate` takes."""
    words = _load_words(call, pointer, 32)
    if _TAKES_PAIRS:  # one structure load on ARM
        first, second = (pick(call, words, words, range(start, 32, 2)) for start in (0, 1))
        words = pick(call, first, second, range(32))
    return call.builder.bitcast(words, lanes_of(8, 64))


@primitive(lambda pointer: _WEIGHTS)
def load_pairs(call: Call, pointer: Any) -> Any:
    """The same for weights that are stored two inputs an output."""
    words = _load_words(call, pointer, 32)
    if not _TAKES_PAIRS:
        words = pick(call, words, words, (half + output for output in range(16) for half in (0, 16)))
    return call.builder.bitcast(words, lanes_of(8, 64))


def _dot(call: Call, sums: Any, four: Any, weights: Any) -> Any:
    inputs, cast = spread(call, four, 16), call.builder.bitcast
    if ISA == "neon64":
        name, lanes, operands = "llvm.aarch64.neon.sdot.v4i32.v16i8", 4, (weights, cast(inputs, weights.type))
    else:
        lanes = 16 if IS_WIDE else 8
        name, operands = f"llvm.x86.avx512.vpdpbusd.{32 * lanes}", (inputs, cast(weights, inputs.type))
    return in_pieces(call, name, 16 // lanes, lanes_of(32, lanes), sums, *operands)


def _spread_pairs(call: Call, inputs: Any) -> list[Any]:
    """Each two of the four inputs, repeated over 32 bytes."""
    builder, address = call.builder, call.access(inputs, lanes_of(16, 2))
    if ISA == "neon64":
        returns = ir.LiteralStructType([lanes_of(16, 8)] * 2)
        both = call.invoke("llvm.aarch64.neon.ld2r.v8i16.p0", returns, builder.bitcast(address, inputs.type))
        registers = [builder.extract_value(both, index) for index in range(2)]
    else:
        words = builder.bitcast(address, ir.IntType(16).as_pointer())
        pairs = (builder.load(builder.gep(words, [ir.IntType(32)(index)]), align=1) for index in range(2))
        # The fence emits nothing. Without it, LLVM rebuilds each half of the register byte by byte.
        reals = (builder.bitcast(spread(call, pair, 8), ir.VectorType(ir.FloatType(), 4)) for pair in pairs)
        registers = [call.invoke("llvm.arithmetic.fence.v4f32", each.type, each) for each in reals]
    halves = [builder.bitcast(register, lanes_of(8, 16)) for register in registers]
    return [pick(call, half, half, range(32)) for half in halves]


@primitive(lambda sums, inputs, weights: sums)
def accumulate(call: Call, sums: Any, inputs: Any, weights: Any) -> Any:
    """Add the products of the four bytes at `inputs`, which are under 128."""
    builder = call.builder
    if not _TAKES_PAIRS:
        four = builder.load(call.access(inputs, ir.IntType(32)), align=1)
        if HAS_DOT:
            return _dot(call, sums, four, weights)
        values, returns = builder.bitcast(spread(call, four, 16), weights.type), lanes_of(16, REGISTER_WORDS)
        return builder.add(sums, in_pieces(call, MULTIPLY_AND_ADD[ISA], 64 // REGISTER_BYTES, returns, values, weights))
    for first, values in zip((0, 32), _spread_pairs(call, inputs), strict=True):
        own = pick(call, weights, weights, range(first, first + 32))
        if ISA in _MULTIPLY:
            products = in_pieces(call, _MULTIPLY[ISA], 4, lanes_of(16, 8), values, own)
        else:
            products = builder.mul(builder.sext(values, sums.type), builder.sext(own, sums.type))
        sums = builder.add(sums, products)
    return sums


@primitive(lambda sums: Vector(types.int32, 16))
def widened(call: Call, sums: Any) -> Any:
    """One sum an output."""
    if HAS_DOT:
        return sums
    if ISA in MULTIPLY_AND_ADD:
        name = "llvm.x86.avx2.pmadd.wd" if ISA == "avx2" else "llvm.x86.sse2.pmadd.wd"
        return in_pieces(call, name, 32 // REGISTER_WORDS, lanes_of(32, REGISTER_WORDS // 2), sums, sums.type([1] * 32))
    if ISA in _MULTIPLY:
        name = "llvm.aarch64.neon.saddlp.v4i32.v8i16" if ISA == "neon64" else "llvm.arm.neon.vpaddls.v4i32.v8i16"
        return in_pieces(call, name, 4, lanes_of(32, 4), sums)
    return add_neighbours(call, call.builder.sext(sums, lanes_of(32, 32)))
