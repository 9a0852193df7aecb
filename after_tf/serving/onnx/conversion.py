"""Converts the graph that the SavedModel runs after its tokenizer."""

import tempfile
from pathlib import Path

import numpy as np
import onnx
import tensorflow as tf
from tf2onnx import optimizer, tf_loader, tfonnx

from after_tf.backbones.packed.packed_encoder import PackedStates
from after_tf.backbones.packed.packing import in_own_rows
from after_tf.backbones.tracing import release_gradients
from after_tf.data.task import Task
from after_tf.models.after_model import AfterModel
from after_tf.runtime import import_onnxruntime
from after_tf.serving.onnx.fusions import FUSIONS, RUNTIME_OPS
from after_tf.serving.onnx.tokenizer_json import cannot_carry
from after_tf.serving.outputs import graph_outputs, token_inputs

onnxruntime = import_onnxruntime()  # Before tf2onnx does.

_OPSET = 18
_LARGEST_BYTES = 2_100_000_000  # A protocol buffer holds 2 GiB.


def convert(model: AfterModel, task: Task) -> onnx.ModelProto:
    """Its inputs are int64, as NumPy makes them. `classes` is left to export.json."""
    names = token_inputs(model, task)

    def answer(*tensors: tf.Tensor) -> dict[str, tf.Tensor]:
        inputs = {name: tf.cast(x, tf.int32) for name, x in zip(names, tensors, strict=True)}
        inputs.setdefault("segment_ids", tf.zeros_like(inputs["token_ids"]))
        if isinstance(model.encoder, PackedStates):
            rows = model.encoder.windows.cut(inputs) if model.encoder.windows else inputs
            inputs["packing"] = vars(in_own_rows(rows["padding_mask"]))
        outputs = graph_outputs(model, task, model.encoder(inputs))
        return {k: v for k, v in outputs.items() if k != "classes"}

    specs = [tf.TensorSpec([None, None], tf.int64, name) for name in names]
    traced = tf.function(answer, autograph=False).get_concrete_function(*specs)
    release_gradients(traced)
    graph_def, weights = _without_variables(traced)
    if sum(weight.nbytes for weight in weights.values()) > _LARGEST_BYTES:
        raise cannot_carry("more than 2 GB of weights")
    inputs = {f"{name}:0": name for name in names}
    outputs = dict(
        zip((x.name for x in traced.outputs), sorted(traced.structured_outputs), strict=True)
    )
    converted = _translate(graph_def, [*inputs, *weights], list(outputs), inputs | outputs)

    graph = converted.graph
    del graph.input[len(names) :]
    graph.initializer.extend(onnx.numpy_helper.from_array(v, k) for k, v in weights.items())
    for value in (*graph.input, *graph.output):
        for axis, name in zip(value.type.tensor_type.shape.dim, ("rows", "length"), strict=False):
            if not axis.dim_value:
                axis.dim_param = name
    return _folded(converted)


def _without_variables(
    traced: tf.types.experimental.ConcreteFunction,
) -> tuple[tf.compat.v1.GraphDef, dict[str, np.ndarray]]:
    """The graph with an input for each weight. Given them as constants, tf2onnx copies them all
    at each of its many steps."""
    variables = {id(variable.handle): variable for variable in traced.variables}
    weights = {
        inner.name: (variables[id(outer)] if outer.dtype == tf.resource else outer).numpy()
        for outer, inner in traced.graph.captures
    }
    graph_def = traced.graph.as_graph_def()
    for node in graph_def.node:
        node.input[:] = [name for name in node.input if not name.startswith("^")]
        if (weight := weights.get(f"{node.name}:0")) is not None:
            node.CopyFrom(tf.compat.v1.NodeDef(name=node.name, op="Placeholder"))
            node.attr["dtype"].type = tf.as_dtype(weight.dtype).as_datatype_enum
            node.attr["shape"].shape.CopyFrom(tf.TensorShape(weight.shape).as_proto())
        elif node.op == "ReadVariableOp":
            node.op, node.attr["T"].type = "Identity", node.attr["dtype"].type
            del node.attr["dtype"]
    return graph_def, weights


def _translate(
    graph_def: tf.compat.v1.GraphDef, inputs: list[str], outputs: list[str], names: dict[str, str]
) -> onnx.ModelProto:
    with tf.Graph().as_default():
        graph_def = tf_loader.tf_optimize(inputs, outputs, graph_def)
    with tf.Graph().as_default() as source:
        tf.import_graph_def(graph_def, name="")
        try:
            graph = tfonnx.process_tf_graph(
                source,
                opset=_OPSET,
                extra_opset=[RUNTIME_OPS],
                custom_rewriter=FUSIONS,
                input_names=inputs,
                output_names=outputs,
                tensors_to_rename=names,
            )
        except ValueError as error:
            raise cannot_carry(f"this backbone ({error})") from error
    return optimizer.optimize_graph(graph, catch_errors=False).make_model("after_tf")


def _folded(model: onnx.ModelProto) -> onnx.ModelProto:
    """With all that depends on weights alone worked out, such as LoRA's sums."""
    with tempfile.TemporaryDirectory() as scratch:
        options = onnxruntime.SessionOptions()
        options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_ENABLE_BASIC
        options.optimized_model_filepath = str(Path(scratch, "model.onnx"))
        options.log_severity_level, options.intra_op_num_threads = 3, 1
        onnxruntime.InferenceSession(
            model.SerializeToString(),
            options,
            ["CPUExecutionProvider"],
            disabled_optimizers=["MatMulAddFusion"],  # `quantize` looks for plain products.
        )
        folded = onnx.load(options.optimized_model_filepath)
    del folded.opset_import[:]  # The runtime lists every set that it knows.
    folded.opset_import.extend([onnx.helper.make_opsetid("", _OPSET), RUNTIME_OPS])
    return folded
