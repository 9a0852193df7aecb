"""Writes a run's verified ONNX export."""

import dataclasses
import json
from pathlib import Path

import numpy as np
import onnx
import tensorflow as tf

from after_tf.data.task import headline_split
from after_tf.errors import ExportError
from after_tf.inference.int8_cost import require_small_cost
from after_tf.inference.keras_predictor import KerasPredictor, load_model
from after_tf.inference.onnx_predictor import OnnxPredictor
from after_tf.reports.card_text import render_card
from after_tf.serving.onnx.conversion import convert
from after_tf.serving.onnx.folder import OnnxFolder
from after_tf.serving.onnx.quantization import quantize
from after_tf.serving.onnx.tokenizer_json import tokenizer_json
from after_tf.serving.verification import PROBE_TEXTS, rows_alone, verify_answers
from after_tf.storage import disk
from after_tf.storage.check_rows import CheckRows
from after_tf.storage.run_folder import RunFolder

_VERIFIED_ROWS = 64
_TOKENIZED_ROWS = 2000


def write_onnx(run: RunFolder, target: Path, rows: CheckRows, *, int8: bool) -> None:
    """The float32 graph is verified first, so that an int8 one differs by its rounding alone."""
    config, task, metrics = run.read_config(), run.read_task(), run.read_metrics()
    trained, own = KerasPredictor(load_model(run), task), headline_split(metrics)
    with disk.staged(target) as partial:
        partial.mkdir()
        folder, cost = OnnxFolder(partial), None
        graph, exported = write_verified(trained, folder, rows.texts)
        if int8:
            quantize(graph)
            folder.model.write_bytes(graph.SerializeToString())
            cost = require_small_cost(exported, OnnxPredictor(folder, task), rows, metrics[own])
        card = render_card(config, metrics, [cost.sentence()] if cost else [])
        folder.model_card.write_text(card, encoding="utf-8")
        record = {
            "task": task.to_json(),
            "int8": cost and dataclasses.asdict(cost),
            "label_values": config.get("label_values"),
            "label_prior": config["label_prior"],
            "metrics": {own: metrics[own]},
        }
        folder.write_record(record)
        OnnxFolder(target).require_replaceable()
        disk.remove(target)


def write_verified(
    trained: KerasPredictor, folder: OnnxFolder, columns: list[list[str]]
) -> tuple[onnx.ModelProto, OnnxPredictor]:
    """Both files must treat awkward texts, and the first of `columns`, as `trained` does."""
    tokenizer = json.dumps(tokenizer_json(trained.model.tokenizer), ensure_ascii=False)
    folder.tokenizer.write_text(tokenizer, encoding="utf-8")
    graph = convert(trained.model, trained.task)
    folder.model.write_bytes(graph.SerializeToString())
    exported = OnnxPredictor(folder, trained.task)
    for verify, count in ((_verify_tokens, _TOKENIZED_ROWS), (_verify_graph, _VERIFIED_ROWS)):
        verify(exported, trained, [[*column[:count], *PROBE_TEXTS] for column in columns])
    return graph, exported


def _verify_tokens(
    exported: OnnxPredictor, trained: KerasPredictor, texts: list[list[str]]
) -> None:
    encoded = trained.model.tokenizer.encode(*map(tf.constant, texts))
    expected = zip(*(part.to_list() for part in encoded), strict=True)
    for text, found, wanted in zip(texts[0], exported.encode(texts), expected, strict=True):
        if (found.ids, found.type_ids) != wanted:
            raise ExportError(
                f"The ONNX export failed verification: its tokenizer gives {text[:80]!r} other "
                "ids than the trained model's."
            )


def _verify_graph(exported: OnnxPredictor, trained: KerasPredictor, texts: list[list[str]]) -> None:
    encodings = exported.encode(texts)
    batches = [encodings, *([encodings[row]] for row in rows_alone(len(encodings)))]
    batch, *singles = (
        {name: np.asarray(values).tolist() for name, values in exported.run(rows).items()}
        for rows in batches
    )
    verify_answers("The ONNX export", trained.task, len(encodings), batch, singles, trained(texts))
