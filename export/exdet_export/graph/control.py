"""Loops and branches in a graph."""

from collections.abc import Callable, Sequence

import numpy as np

from exdet_export.graph.tensor import Tensor, concat


def loop(body: Callable[..., Sequence[Tensor]], state: Sequence[Tensor], most: Tensor) -> list[Tensor]:
    """Up to `most` times: `go_on, *state = body(turn, *state)`."""
    graph, types = most.graph, [value.dtype for value in state]
    inputs = [graph.fresh(dtype) for dtype in (np.int64, bool, *types)]
    subgraph = graph.subgraph(lambda turn, _, *values: body(turn, *values), inputs)
    for declared in subgraph.input[:2]:
        declared.type.tensor_type.shape.SetInParent()  # scalars, which onnxruntime wants said
    return graph.add("Loop", [most, graph.constant(True, bool), *state], types, body=subgraph)


def either(condition: Tensor, then: Callable[[], Tensor], otherwise: Callable[[], Tensor], dtype: type) -> Tensor:
    graph = condition.graph
    first, second = graph.subgraph(lambda: [then()]), graph.subgraph(lambda: [otherwise()])
    return condition.op("If", gives=dtype, then_branch=first, else_branch=second)


def in_batches(step: Callable[[Tensor], Tensor], rows: Tensor, batch: int, empty: Tensor) -> Tensor:
    """Append to `empty` the rows that `step` makes of each batch of `rows`.

    That bounds the memory on a large or crowded frame, and `step` never meets an empty input.
    """

    def body(turn: Tensor, done: Tensor) -> list[Tensor]:
        first = turn * batch
        return [rows.graph.constant(True, bool), concat([done, step(rows[first : first + batch])])]

    return loop(body, [empty], (rows.size() + (batch - 1)) // batch)[0]
