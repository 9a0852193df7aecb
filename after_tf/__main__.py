"""`after-tf <command>`, the same as `python -m after_tf.<command>`."""

import sys

from after_tf.cli.dispatch import dispatch

COMMANDS = {
    "train": "fine-tune a classifier and export it",
    "evaluate": "score a trained run on labelled files",
    "predict": "label a text or a file with a trained run",
    "threshold": "set how sure a trained run must be to accept an answer",
    "export": "publish a run for TF Serving, or convert it to ONNX",
    "serve": "answer over HTTP, with a page to try a text",
    "compare": "find out whether AFTER helps, against a control",
    "tune": "search lambda, the auxiliary corpus and the learning rate",
    "domains": "measure how far a task's texts are from other corpora",
    "curve": "find out how many labels you need, and for which model",
    "adapt": "continue a backbone's pretraining on your own text",
    "suggest": "rank unlabelled rows by how much they are worth labelling",
    "audit": "rank labelled rows by how likely their label is wrong",
}


def main() -> None:
    dispatch("after-tf", "after_tf", COMMANDS, sys.argv[1:])


if __name__ == "__main__":
    main()
