"""Labels texts with a trained run: --text as JSON lines, or --input_file into --output_file."""

import dataclasses
import json
import sys
from collections.abc import Sequence

from after_tf.api import load
from after_tf.cli.command import Command, Given, print_json
from after_tf.cli.shared_flags import READING, TrainedRun, with_run_options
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


def main(given: Given) -> None:
    run_dir, files = given.pop("run_dir"), [given.get("input_file"), given.get("output_file")]
    if any(files) if "text" in given else not all(files):
        raise InputError("Give either --text, or both --input_file and --output_file.")
    if unused := given.keys() - _FOR_TEXTS if "text" in given else given.keys() & _FOR_TEXTS:
        needed = "--input_file" if "text" in given else "--text"
        raise InputError(f"--{min(unused)} does nothing without {needed}.")
    run = load(run_dir)
    if "text" not in given:
        print_json(run.predict_file(**given))
        return
    for name in ("text_pair", "entity"):
        if len(given.get(name, ())) != (len(given["text"]) if name in run.task.inputs else 0):
            needs = f"one --{name} for each --text" if name in run.task.inputs else f"no --{name}"
            raise InputError(f"The model in {run_dir} takes {needs}.")
    texts = zip(*(given[name] for name in run.task.inputs), strict=True)
    for answer in run.predict(texts).to_dict("records"):
        print(json.dumps(answer, ensure_ascii=False))


EXAMPLE = 'after-tf predict --run_dir=runs/tickets --text="I was charged twice"'
COMMAND = Command(__doc__, EXAMPLE, with_run_options(TrainedRun, Flags, only=READING), main)

if __name__ == "__main__":
    COMMAND.run(sys.argv[1:])
