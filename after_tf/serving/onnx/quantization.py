"""Makes an encoder's products, and its table of words, 8-bit.

ONNX Runtime's own quantizer gives a whole batch one scale, so a text's probabilities move by 0.1
and more with its neighbours. Here each token has its own scale.
"""

import math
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
    writer = _Writer()
    for node in graph.node:
        if node.op_type == "MatMul" and node.input[1] in weights and "task_head" not in node.name:
            writer.product(node, numpy_helper.to_array(weights[node.input[1]]))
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
        self._rounded: dict[str, tuple[str, str]] = {}
        self._last_axis, self._zero = self._constant([-1]), self._constant(np.uint8(128))
        self._step = self._constant(np.float32(1 / _STEPS))

    def product(self, node: onnx.NodeProto, weight: np.ndarray) -> None:
        x, sizes = self._round_tokens(node.input[0])
        steps, scales = _round(weight, 0, _WEIGHT_STEPS)
        inputs = [x, self._constant(steps), self._step, self._constant(scales[0]), self._zero]
        product = self._add("MatMulIntegerToFloat", *inputs, domain=RUNTIME_OPS.domain)
        self._add("Mul", product, sizes, output=node.output[0])

    def look_up(self, node: onnx.NodeProto, table: np.ndarray) -> None:
        steps, scales = (
            self._add("Gather", self._constant(part), node.input[1])
            for part in _round(table, 1, _STEPS)
        )
        steps = self._add("Cast", steps, to=onnx.TensorProto.FLOAT)
        self._add("Mul", steps, scales, output=node.output[0])

    def _round_tokens(self, x: str) -> tuple[str, str]:
        """Each token in steps of its largest entry, and that entry. Once for all that read it."""
        if x not in self._rounded:
            sizes = self._add("ReduceMax", self._add("Abs", x), self._last_axis)
            shares = self._add("Div", x, sizes)
            self._rounded[x] = self._add("QuantizeLinear", shares, self._step, self._zero), sizes
        return self._rounded[x]

    def _add(self, kind: str, *inputs: str, output: str = "", **attributes: Any) -> str:
        name = f"int8/{kind}_{len(self.nodes)}"
        self.nodes.append(onnx.helper.make_node(kind, inputs, [output or name], name, **attributes))
        return output or name

    def _constant(self, value: Any) -> str:
        name = f"int8/constant_{len(self.constants)}"
        self.constants.append(numpy_helper.from_array(np.asarray(value), name))
        return name


def _round(weight: np.ndarray, axis: int, steps: int) -> tuple[np.ndarray, np.ndarray]:
    scales = np.maximum(np.abs(weight).max(axis, keepdims=True) / steps, np.finfo(np.float32).tiny)
    return np.round(weight / scales).astype(np.int8), scales
