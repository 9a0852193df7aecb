"""Answers a request part by part, inside the graph, so that its size does not set the memory used.

TF Serving takes a request of up to 2 GiB, and hands it to the graph whole.
"""

from collections.abc import Callable, Sequence

import tensorflow as tf

from after_tf.serving.limits import PART_TOKENS

Outputs = dict[str, tf.Tensor]

_LEAST_ROW_TOKENS = 16  # Packing takes time by the square of the rows.


def require(holds: tf.Tensor, message: str) -> tf.Operation:
    """Fails the request with InvalidArgument, which the server passes on with the message."""
    return tf.raw_ops.Assert(condition=holds, data=[tf.constant(message)])


def in_parts(
    answer: Callable[..., Outputs], columns: Sequence[tf.Tensor], tokens: tf.Tensor
) -> Outputs:
    """`answer(*columns)`, from parts whose rows, padded to the longest, fit `PART_TOKENS`.

    `tokens` is what each row counts as. A row that exceeds the limit is a part of its own.
    """
    specs = [tf.TensorSpec(column.shape, column.dtype) for column in columns]
    traced = tf.function(answer, autograph=False).get_concrete_function(*specs)
    count = tf.size(tokens)
    sizes, order = tf.math.top_k(tokens, count)
    fitting = tf.maximum(PART_TOKENS // tf.maximum(sizes, _LEAST_ROW_TOKENS), 1)

    def add_part(
        part: tf.Tensor, start: tf.Tensor, found: dict[str, tf.TensorArray]
    ) -> tuple[tf.Tensor, tf.Tensor, dict[str, tf.TensorArray]]:
        end = start + tf.reduce_sum(fitting[start : start + 1])
        outputs = traced(*(tf.gather(column, order[start:end]) for column in columns))
        return part + 1, end, {name: found[name].write(part, x) for name, x in outputs.items()}

    empty = {
        name: tf.TensorArray(
            x.dtype, 0, dynamic_size=True, infer_shape=False, element_shape=[None, *x.shape[1:]]
        )
        for name, x in traced.structured_outputs.items()
    }
    # A request without rows still has one part, which gives its outputs their shapes.
    _, _, found = tf.while_loop(
        lambda part, start, _: tf.equal(part, 0) | (start < count),
        add_part,
        (0, 0, empty),
        parallel_iterations=1,
    )
    places = tf.math.invert_permutation(order)
    return {name: tf.gather(parts.concat(), places) for name, parts in found.items()}
