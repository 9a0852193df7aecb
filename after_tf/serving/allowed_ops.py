"""Which ops of a SavedModel TF Serving 2.18 would not run."""

from importlib import resources
from itertools import chain
from pathlib import Path

from tensorflow.core.protobuf import saved_model_pb2

# The server links these from tensorflow-text 2.12.1. It has no trimmer and no Utf8Binarize.
_TEXT_OPS = {
    "CaseFoldUTF8",
    "FastBertNormalize",
    "FastWordpieceTokenizeWithOffsets",
    "FindSourceOffsets",
    "NormalizeUTF8",
    "NormalizeUTF8WithOffsetsMap",
    "RegexSplitWithOffsets",
    "SentencepieceDetokenizeOp",
    "SentencepieceIdToStringOp",
    "SentencepieceOp",
    "SentencepieceStringToIdOp",
    "SentencepieceTokenizeOp",
    "SentencepieceTokenizeWithOffsetsOp",
    "SentencepieceVocabSizeOp",
    "TFText>ByteSplitByOffsets",
    "TFText>ByteSplitWithOffsets",
    "TFText>FastSentencepieceDetokenize",
    "TFText>FastSentencepieceTokenize",
    "TFText>FastWordpieceDetokenize",
    "TFText>WhitespaceTokenizeWithOffsetsV2",
    "UnicodeScriptTokenizeWithOffsets",
    "WhitespaceTokenizeWithOffsets",
    "WordpieceTokenizeWithOffsets",
}
_PYTHON_OPS = {"EagerPyFunc", "PyFunc", "PyFuncStateless"}
_MUST_COMPILE = "_XlaMustCompile"


def forbidden_ops(saved_model_dir: Path) -> list[str]:
    """The sorted names of the ops that the server lacks, in the graph or its functions.

    A function compiled with XLA, which is off in the server, is listed as `_XlaMustCompile`.
    """
    allowed = _allowed_ops()
    forbidden: set[str] = set()
    content = (saved_model_dir / "saved_model.pb").read_bytes()
    for meta_graph in saved_model_pb2.SavedModel.FromString(content).meta_graphs:
        graph = meta_graph.graph_def
        functions = graph.library.function
        nodes = [*graph.node, *chain.from_iterable(function.node_def for function in functions)]
        # A node may call a function of the library by using its name as an op.
        callable_names = {function.signature.name for function in functions}
        forbidden |= {node.op for node in nodes} - allowed - callable_names
        attributes = (owner.attr for owner in chain(nodes, functions))
        if any(_MUST_COMPILE in attr and attr[_MUST_COMPILE].b for attr in attributes):
            forbidden.add(_MUST_COMPILE)
    return sorted(forbidden)


def _allowed_ops() -> set[str]:
    """core_ops.txt lists the CPU kernels of TensorFlow 2.18; see tests/reference/core_ops.py."""
    core = resources.files(__package__).joinpath("core_ops.txt").read_text("ascii").split()
    return {name for name in core if not name.startswith("Xla")} - _PYTHON_OPS | _TEXT_OPS
