"""Four inputs times the weights of 16 outputs, with the best instructions that each processor has.

A dot-product instruction adds into 32 bits. Without one, each output has two sums of 16 bits, which hold a `run`.
"""

from typing import Any

import numpy as np
from llvmlite import ir
from numba.core import cgutils, types

from exdet.kernels.instructions import MULTIPLY_AND_ADD, add_neighbours, in_pieces, lanes_of
from exdet.kernels.language import HAS_DOT, IS_WIDE, ISA, Call, primitive
from exdet.kernels.vectors import REGISTER_BYTES, REGISTER_WORDS, Vector, pick, spread

SUM, SUM_LANES = (np.int32, 16) if HAS_DOT else (np.int16, 32)
READS_SIXTEEN = HAS_DOT and ISA == "neon64"  # sdot takes its four inputs from any lane of a register
# The positions whose sums fill the registers.
TILE = (10 if IS_WIDE else 6 - READS_SIXTEEN) if HAS_DOT else {"neon64": 6, "avx2": 5}.get(ISA, 2)
_MULTIPLY = {"neon64": "llvm.aarch64.neon.smull.v8i16", "neon32": "llvm.arm.neon.vmulls.v8i16"}
_LOAD_APART = {"neon64": "llvm.aarch64.neon.ld2.v8i16.p0", "neon32": "llvm.arm.neon.vld2.v8i16.p0"}
_LOAD_SPREAD = {"neon64": ("llvm.aarch64.neon.ld2r.v8i16.p0", 8), "neon32": ("llvm.arm.neon.vld2dup.v4i16.p0", 4)}
_ADD_WORDS = {
    "neon64": "llvm.aarch64.neon.saddlp.v4i32.v8i16",
    "neon32": "llvm.arm.neon.vpaddls.v4i32.v8i16",
    "wasm": "llvm.wasm.extadd.pairwise.signed.v4i32",
    "relaxed": "llvm.wasm.extadd.pairwise.signed.v4i32",
}
_TAKES_PAIRS = not HAS_DOT and ISA in _MULTIPLY  # the first two inputs for all outputs, then the other two


def _moved(call: Call, pointer: Any, offset: int) -> Any:
    return call.builder.gep(pointer, [ir.IntType(32)(offset)])


def _load_two(call: Call, name: str, pointer: Any, lanes: int, size: int) -> list[Any]:
    """One of NEON's structure loads, which deals the words of `size` bytes out to two registers."""
    call.access(pointer, lanes_of(8, size))
    alignment = [] if ISA == "neon64" else [ir.IntType(32)(1)]
    both = call.invoke(name, ir.LiteralStructType([lanes_of(16, lanes)] * 2), pointer, *alignment)
    return [call.builder.extract_value(both, index) for index in range(2)]


def _load_weights(call: Call, halves: list[Any], in_pairs: bool) -> Any:
    """In the order that `_accumulate` takes. The file has two inputs an output, or else four."""
    if _TAKES_PAIRS and not in_pairs:
        low, high = (_load_two(call, _LOAD_APART[ISA], half, 8, 32) for half in halves)
        first, second = (pick(call, a, b, range(16)) for a, b in zip(low, high, strict=True))
        return call.builder.bitcast(pick(call, first, second, range(32)), lanes_of(8, 64))
    words = call.builder.load(call.access(halves[0], lanes_of(16, 32)), align=1)
    if in_pairs and not _TAKES_PAIRS:
        words = pick(call, words, words, (half + output for output in range(16) for half in (0, 16)))
    return call.builder.bitcast(words, lanes_of(8, 64))


def _dot(call: Call, sums: Any, inputs: Any, weights: Any) -> Any:
    if ISA == "neon64":
        name, lanes, operands = "llvm.aarch64.neon.sdot.v4i32.v16i8", 4, (weights, inputs)
    else:
        lanes = 16 if IS_WIDE else 8
        name = f"llvm.x86.avx512.vpdpbusd.{32 * lanes}"
        operands = call.builder.bitcast(inputs, sums.type), call.builder.bitcast(weights, sums.type)
    return in_pieces(call, name, 16 // lanes, lanes_of(32, lanes), sums, *operands)


def _paired_products(call: Call, inputs: Any, weights: Any) -> Any:
    """The sum of each two products."""
    builder, words = call.builder, lanes_of(16, 32)
    if ISA in MULTIPLY_AND_ADD:
        return in_pieces(
            call, MULTIPLY_AND_ADD[ISA], 64 // REGISTER_BYTES, lanes_of(16, REGISTER_WORDS), inputs, weights
        )
    if ISA == "relaxed":  # what it relaxes is the meaning of an input's top bit, and ours have none
        return in_pieces(call, "llvm.wasm.relaxed.dot.i8x16.i7x16.signed", 4, lanes_of(16, 8), weights, inputs)
    inputs, weights, byte = builder.bitcast(inputs, words), builder.bitcast(weights, words), words([8] * 32)
    even = builder.mul(builder.and_(inputs, words([255] * 32)), builder.ashr(builder.shl(weights, byte), byte))
    return builder.add(even, builder.mul(builder.lshr(inputs, byte), builder.ashr(weights, byte)))


def _spread_pairs(call: Call, inputs: Any) -> list[Any]:
    """Each two of the four inputs, repeated over 32 bytes."""
    name, lanes = _LOAD_SPREAD[ISA]
    registers = (call.builder.bitcast(each, lanes_of(8, 2 * lanes)) for each in _load_two(call, name, inputs, lanes, 4))
    return [pick(call, each, each, (lane % (2 * lanes) for lane in range(32))) for each in registers]


def _accumulate(call: Call, sums: Any, inputs: Any, lane: int, weights: Any) -> Any:
    """Add the products of four bytes under 128: those at `inputs`, or with `READS_SIXTEEN` that `lane` of them."""
    builder = call.builder
    if _TAKES_PAIRS:
        for first, values in zip((0, 32), _spread_pairs(call, inputs), strict=True):
            own = pick(call, weights, weights, range(first, first + 32))
            sums = builder.add(sums, in_pieces(call, _MULTIPLY[ISA], 4, lanes_of(16, 8), values, own))
        return sums
    if READS_SIXTEEN:
        four = builder.extract_element(
            builder.load(call.access(inputs, lanes_of(32, 4)), align=1), ir.IntType(32)(lane)
        )
    else:
        four = builder.load(call.access(inputs, ir.IntType(32)), align=1)
    values = builder.bitcast(spread(call, four, 16), weights.type)
    return _dot(call, sums, values, weights) if HAS_DOT else builder.add(sums, _paired_products(call, values, weights))


def accumulator(in_pairs: bool, together: int, from_zero: bool = False) -> Any:
    """What adds the products of some fours of inputs, at each of a tile's windows, to its sums.

    It takes `together` fours a turn, and at least one turn. `from_zero` takes just one, and replaces the sums.
    """

    def accumulate(call: Call, sums: Any, inputs: Any, windows: Any, weights: Any, fours: Any) -> None:
        builder, kind = call.builder, lanes_of(512 // SUM_LANES, SUM_LANES)
        places = [call.access(_moved(call, sums, 64 * position), kind) for position in range(TILE)]
        offsets = [builder.load(call.access(_moved(call, windows, 8 * at), ir.IntType(64))) for at in range(TILE)]
        starts = [weights, _moved(call, weights, 32), *(builder.gep(inputs, [offset]) for offset in offsets)]
        pointers = [cgutils.alloca_once_value(builder, start) for start in starts]
        fours, step = call.convert(4, fours, types.int32), ir.IntType(32)(64)
        if _TAKES_PAIRS and not in_pairs:  # LLVM lets a load step past its own bytes only by an amount that is unknown
            step = builder.add(step, builder.lshr(fours, fours.type(31)))
        left = cgutils.alloca_once_value(builder, fours)
        turn, after = builder.append_basic_block(), builder.append_basic_block()
        builder.branch(turn)
        builder.position_at_end(turn)
        addresses = list(map(builder.load, pointers))
        halves, windows = addresses[:2], addresses[2:]
        vectors = [kind(None) if from_zero else builder.load(place, align=1) for place in places]
        for lane in range(together):
            block, halves = _load_weights(call, halves, in_pairs), [builder.gep(half, [step]) for half in halves]
            vectors = [_accumulate(call, own, at, lane, block) for own, at in zip(vectors, windows, strict=True)]
        addresses = [*halves, *(_moved(call, window, 4 * together) for window in windows)]
        if _TAKES_PAIRS:  # its loads cannot add an offset, but step their address for free
            addresses = list(map(call.opaque, addresses))
        left_now = builder.sub(builder.load(left), ir.IntType(32)(together))
        for value, place in zip([*vectors, *addresses, left_now], [*places, *pointers, left], strict=True):
            builder.store(value, place, align=1)
        goes_on = cgutils.false_bit if from_zero else builder.icmp_signed("!=", left_now, left_now.type(0))
        builder.cbranch(goes_on, turn, after)
        builder.position_at_end(after)

    return primitive(lambda *_: types.none)(accumulate)


@primitive(lambda sums: Vector(types.int32, 16))
def widened(call: Call, sums: Any) -> Any:
    """One sum an output."""
    if HAS_DOT:
        return sums
    if ISA in MULTIPLY_AND_ADD:
        name = "llvm.x86.avx2.pmadd.wd" if ISA == "avx2" else "llvm.x86.sse2.pmadd.wd"
        return in_pieces(call, name, 32 // REGISTER_WORDS, lanes_of(32, REGISTER_WORDS // 2), sums, sums.type([1] * 32))
    if ISA in _ADD_WORDS:
        return in_pieces(call, _ADD_WORDS[ISA], 4, lanes_of(32, 4), sums)
    return add_neighbours(call, call.builder.sext(sums, lanes_of(32, 32)))
