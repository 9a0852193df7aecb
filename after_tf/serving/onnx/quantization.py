"""Makes an encoder's products, and its table of words, 8-bit.

ONNX Runtime's own quantizer gives a whole batch one scale, so a text's probabilities move by 0.1
and more with its neighbours. Here each token has its own scale.
"""

import collections
import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import onnx
from onnx import numpy_helper

from after_tf.serving.onnx.fusions import RUNTIME_OPS

_STEPS = 127
# Without VNNI, x86 adds two products in 16 bits, where larger weights would overflow.
_WEIGHT_STEPS = 64


def quantize(model: onnx.ModelProto) -> None:
    """In place. The task head stays float32."""
    graph = model.graph
    weights = {
        tensor.name: tensor
        for tensor in graph.initializer
        if len(tensor.dims) == 2 and tensor.data_type == onnx.TensorProto.FLOAT
    }
    tables = [n.input[0] for n in graph.node if n.op_type == "Gather" and n.input[0] in weights]
    words = max(tables, key=lambda name: math.prod(weights[name].dims))

    def is_product(node: onnx.NodeProto) -> bool:
        return (
            node.op_type == "MatMul" and node.input[1] in weights and "task_head" not in node.name
        )

    products: dict[str, dict[str, np.ndarray]] = collections.defaultdict(dict)
    for node in filter(is_product, graph.node):
        products[node.input[0]][node.output[0]] = numpy_helper.to_array(weights[node.input[1]])
    writer = _Writer()
    for node in graph.node:
        if is_product(node):
            if node.input[0] in products:
                writer.multiply(node.input[0], products.pop(node.input[0]))
        elif node.op_type == "Gather" and node.input[0] == words:
            writer.look_up(node, numpy_helper.to_array(weights[words]))
        else:
            writer.nodes.append(node)
    unused = weights.keys() - {name for node in writer.nodes for name in node.input}
    kept = [tensor for tensor in graph.initializer if tensor.name not in unused]
    graph.CopyFrom(
        onnx.helper.make_graph(
            writer.nodes, graph.name, graph.input, graph.output, kept + writer.constants
        )
    )


class _Writer:
    def __init__(self) -> None:
        self.nodes: list[onnx.NodeProto] = []
        self.constants: list[onnx.TensorProto] = []
        self._last_axis, self._zero = self._constant([-1]), self._constant(np.uint8(128))
        self._step = self._constant(np.float32(1 / _STEPS))

    def multiply(self, x: str, weights: Mapping[str, np.ndarray]) -> None:
        """One product for all the `weights` that read `x`, by the name of each one's result."""
        sizes = self._add("ReduceMax", self._add("Abs", x), self._last_axis)
        x = self._add("QuantizeLinear", self._add("Div", x, sizes), self._step, self._zero)
        steps, scales = _round(np.hstack(list(weights.values())), 0, _WEIGHT_STEPS)
        inputs = [x, self._constant(steps), self._step, self._constant(scales[0]), self._zero]
        product = self._add("MatMulIntegerToFloat", *inputs, domain=RUNTIME_OPS.domain)
        if len(weights) == 1:
            self._add("Mul", product, sizes, outputs=list(weights))
        else:
            widths = self._constant([weight.shape[1] for weight in weights.values()])
            scaled = self._add("Mul", product, sizes)
            self._add("Split", scaled, widths, outputs=list(weights), axis=-1)

    def look_up(self, node: onnx.NodeProto, table: np.ndarray) -> None:
        steps, scales = (
            self._add("Gather", self._constant(part), node.input[1])
            for part in _round(table, 1, _STEPS)
        )
        steps = self._add("Cast", steps, to=onnx.TensorProto.FLOAT)
        self._add("Mul", steps, scales, outputs=node.output)

    def _add(self, kind: str, *inputs: str, outputs: Sequence[str] = (), **attributes: Any) -> str:
        name = f"int8/{kind}_{len(self.nodes)}"
        self.nodes.append(
            onnx.helper.make_node(kind, inputs, outputs or [name], name, **attributes)
        )
        return name

    def _constant(self, value: Any) -> str:
        name = f"int8/constant_{len(self.constants)}"
        self.constants.append(numpy_helper.from_array(np.asarray(value), name))
        return name


def _round(weight: np.ndarray, axis: int, steps: int) -> tuple[np.ndarray, np.ndarray]:
    scales = np.maximum(np.abs(weight).max(axis, keepdims=True) / steps, np.finfo(np.float32).tiny)
    return np.round(weight / scales).astype(np.int8), scales
