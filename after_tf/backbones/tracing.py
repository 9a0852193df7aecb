"""Lets a traced function, and the weights that it reads, be freed."""

import tensorflow as tf
from tensorflow.python.framework import ops


def release_gradients(traced: tf.types.experimental.ConcreteFunction) -> None:
    """Call it on a function that will not be differentiated from now on.

    Each time that `tf.custom_gradient` is traced, TensorFlow adds the gradient to a global registry
    and never removes it. That keeps the graph and its variables until the process ends.
    """
    graph = traced.graph.as_graph_def()
    for nodes in (graph.node, *(function.node_def for function in graph.library.function)):
        for node in nodes:
            if node.op == "IdentityN" and "_gradient_op_type" in node.attr:
                name = node.attr["_gradient_op_type"].s.decode()
                if name.startswith("CustomGradient-"):
                    ops.gradient_registry._registry.pop(name, None)
