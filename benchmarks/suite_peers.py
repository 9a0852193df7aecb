"""The models that the suite sets beside after_tf. Each run is a process, timed as a whole.

Usage: suite_peers.py KIND BACKBONE TRAIN_FILE TEST_FILE ANSWERS_FILE
"""

import re
import sys
import tempfile
from pathlib import Path

import numpy as np
from suite_rows import Answers, is_multi_label, label_table, read_rows

_WORD = re.compile(r"[\u4e00-\u9fff]|\w+|\S")
_PROBE_TOKENS = 256
_PROBE_INVERSE_PENALTY = 100


def tfidf(_, texts, labels, test_texts):
    from after_tf.baselines.linear import fit_tfidf
    from after_tf.data.task import Task
    from after_tf.tasks import TASK_TYPES
    from after_tf.tasks.targets import Targets

    task_type = TASK_TYPES["multi_label" if labels.ndim == 2 else "classification"]
    classes = labels.shape[1] if labels.ndim == 2 else labels.max() + 1
    task = Task("", task_type, ("text",), "label", tuple(map(str, range(classes))), ())
    predict = fit_tfidf(task, list(map(_WORD.findall, texts)), labels, Targets())
    return predict(list(map(_WORD.findall, test_texts))).values


def probe(backbone, texts, labels, test_texts):
    """Logistic regression on the frozen encoder's mean-pooled states, scaled to unit length."""
    from sklearn.linear_model import LogisticRegression
    from sklearn.multiclass import OneVsRestClassifier
    from sklearn.preprocessing import normalize

    vectors = normalize(_embed(backbone, [*texts, *test_texts]))
    model = LogisticRegression(C=_PROBE_INVERSE_PENALTY, max_iter=1000)
    if labels.ndim == 2:
        model = OneVsRestClassifier(model)
    return model.fit(vectors[: len(texts)], labels).predict_proba(vectors[len(texts) :])


def setfit(backbone, texts, labels, test_texts):
    """One epoch on 20 pairs of each kind for a row, as its authors train."""
    from datasets import Dataset
    from setfit import SetFitModel, Trainer, TrainingArguments

    strategy = "one-vs-rest" if labels.ndim == 2 else None
    model = SetFitModel.from_pretrained(backbone, multi_target_strategy=strategy)
    rows = Dataset.from_dict({"text": texts, "label": labels.tolist()})
    with tempfile.TemporaryDirectory() as scratch:
        arguments = TrainingArguments(
            scratch, num_iterations=20, seed=0, save_strategy="no", report_to="none"
        )
        Trainer(model, arguments, train_dataset=rows).train()
    return model.predict_proba(test_texts, as_numpy=True)


def _embed(backbone, texts):
    from after_tf.runtime import import_tensorflow, own_process

    own_process()
    import_tensorflow()
    from after_tf.backbones.checkpoint import find_checkpoint
    from after_tf.backbones.loading import load_encoder, load_tokenizer
    from after_tf.data.batches import tokenize
    from after_tf.inference.keras_predictor import Forward

    checkpoint = find_checkpoint(backbone)
    encoder = load_encoder(checkpoint, pooling="mean")
    tokenizer = load_tokenizer(checkpoint, _PROBE_TOKENS)
    tokens = tokenize(tokenizer.encode, [texts])
    return Forward(encoder, encoder.width)(tokens)


def main(kind, backbone, train_file, test_file, answers_file):
    rows = read_rows(train_file)
    table = label_table(rows)
    several = is_multi_label(table)
    labels = table.to_numpy() if several else table.to_numpy().argmax(1)
    fit_and_answer = {"tfidf": tfidf, "probe": probe, "setfit": setfit}[kind]
    found = fit_and_answer(backbone, list(rows["text"]), labels, list(read_rows(test_file)["text"]))
    given = found >= 0.5 if several else np.eye(found.shape[1])[found.argmax(1)]
    Answers(np.array(table.columns, str), found, given).save(Path(answers_file))


if __name__ == "__main__":
    main(*sys.argv[1:])
