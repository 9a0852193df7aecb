"""Rewrites for tf2onnx, each of which puts one op in the place of several.

ONNX Runtime has such rewrites of its own, but knows only the forms that PyTorch writes.
"""

from collections.abc import Iterator
from typing import Any

import numpy as np
import onnx
from tf2onnx.graph import Graph, Node
from tf2onnx.graph_matcher import GraphMatcher, MatchResult, OpTypePattern

RUNTIME_OPS = onnx.helper.make_opsetid("com.microsoft", 1)


def _layer_norms(graph: Graph, nodes: list[Node]) -> list[Node]:
    """As `kernels.layer_norm` writes them."""
    centred = _op("Sub", _op("*", name="x"), _op("Mean"), name="centred")
    variance = _op("Mean", _op("Square", centred), _op("Const", name="axis"))
    factor = _op("Rsqrt", _op("AddV2", variance, _op("Const", name="epsilon")))
    scaled = _op("Mul", _op("Mul", _op("Sub"), factor), _op("*", name="scale"))
    for match in _matches(_op("AddV2", scaled, _op("*", name="offset"), name="out"), nodes):
        if _value(match, "axis") == -1:
            inputs = [match.get_tensor(name) for name in ("x", "scale")]
            if graph.get_rank(offset := match.get_tensor("offset")):
                inputs.append(offset)
            attributes = {"epsilon": _value(match, "epsilon")}
            _replace(graph, match.get_op("out"), "LayerNormalization", inputs, attr=attributes)
    return graph.get_nodes()


def _gelus(graph: Graph, nodes: list[Node]) -> list[Node]:
    """As `kernels.ACTIVATIONS` writes the exact one."""
    erf = _op("Erf", _op("Mul", _op("*", name="x"), _op("Const", name="factor")))
    for match in _matches(_op("Mul", _op("Mul"), _op("AddV2", "Const", erf), name="out"), nodes):
        if np.isclose(_value(match, "factor"), 0.5**0.5):
            inputs = [match.get_tensor("x")]
            _replace(graph, match.get_op("out"), "Gelu", inputs, domain=RUNTIME_OPS.domain)
    return graph.get_nodes()


def _op(kind: str, *inputs: OpTypePattern | str, name: str | None = None) -> OpTypePattern:
    return OpTypePattern(kind, name, list(inputs))


def _matches(pattern: OpTypePattern, nodes: list[Node]) -> Iterator[MatchResult]:
    """Each is looked for after the last was replaced, since it may read that one's output."""
    matcher = GraphMatcher(pattern)
    return filter(None, map(matcher.match_op, list(nodes)))


def _value(match: MatchResult, name: str) -> Any:
    return match.get_op(name).get_tensor_value()


def _replace(graph: Graph, node: Node, kind: str, inputs: list[str], **arguments: Any) -> None:
    shapes, dtypes = node.output_shapes, node.output_dtypes
    fused = graph.make_node(kind, inputs, shapes=shapes, dtypes=dtypes, **arguments)
    graph.replace_all_inputs(node.output[0], fused.output[0])


FUSIONS = [_layer_norms, _gelus]
