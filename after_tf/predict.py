"""Labels texts with a trained run: --text as JSON lines, or --input_file into --output_file."""

import dataclasses
import json
import sys
from collections.abc import Sequence

from after_tf.api import load
from after_tf.cli.command import Command, Given, print_json, tell
from after_tf.cli.shared_flags import READING, TrainedModel, Writing, with_run_options
from after_tf.config.option import option
from after_tf.errors import InputError

_FOR_TEXTS = {"text", "text_pair", "entity"}


@dataclasses.dataclass
class Flags:
    """What to label."""

    text: Sequence[str] = option((), "A text to label. May be repeated.", split=False)
    text_pair: Sequence[str] = option((), "The second text of each pair.", split=False)
    entity: Sequence[str] = option((), "What each text is judged about.", split=False)
    input_file: str = option(None, "A table, or plain text with one text a line.")
    output_file: str = option(None, "Gets the input's rows and columns, then the predictions.")
    top_k: int = option(
        None, "Gives this many of the likeliest labels, in place of every label's probability."
    )
    explain: bool = option(
        False, "Adds the words that drove each answer, and the nearest training rows."
    )
    overwrite: bool = option(
        False, "Replaces --output_file even if predict did not write it, or it was changed since."
    )


def main(given: Given) -> None:
    run_dir = given.pop("run_dir")
    if "text" in given and not given.keys() & {"input_file", "output_file"}:
        _refuse(given.keys() - _FOR_TEXTS - {"top_k", "explain"}, without="--input_file")
        _predict_texts(run_dir, given)
    elif "text" not in given and given.get("input_file") and given.get("output_file"):
        _refuse(given.keys() & _FOR_TEXTS, without="--text")
        print_json(load(run_dir).predict_file(**given))
    else:
        raise InputError("Give either --text, or both --input_file and --output_file.")


def _refuse(unused: set[str], without: str) -> None:
    if unused:
        raise InputError(f"--{min(unused)} does nothing without {without}.")


def _predict_texts(run_dir: str, given: Given) -> None:
    run = load(run_dir)
    for name in ("text_pair", "entity"):
        if name not in run.task.inputs and name in given:
            raise InputError(f"The model in {run_dir} takes no --{name}.")
        if name in run.task.inputs and len(given.get(name, ())) != len(given["text"]):
            raise InputError(f"The model in {run_dir} takes one --{name} for each --text.")
    texts = zip(*(given[name] for name in run.task.inputs), strict=True)
    explain = given.get("explain", False)
    for answer in run.answers(texts, top_k=given.get("top_k"), explain=explain):
        print(json.dumps(answer, ensure_ascii=False))
    if explain and run.neighbour_notes:
        tell(*run.neighbour_notes)


EXAMPLE = 'after-tf predict --run_dir=runs/tickets --text="I was charged twice"'
COMMAND = Command(
    __doc__, EXAMPLE, with_run_options(TrainedModel, Flags, Writing, only=READING), main
)

if __name__ == "__main__":
    COMMAND.run(sys.argv[1:])
