"""Labels texts with a trained run: --text as JSON lines, or --input_file into --output_file."""

import json
import sys

from absl import flags

from after_tf.api import load
from after_tf.cli.command import Command
from after_tf.cli.run_flags import define_shared_flags
from after_tf.errors import InputError

_READING = ("text_columns", "header", "encoding")


def define_flags(values: flags.FlagValues) -> None:
    for name, description in {
        "run_dir": "The folder that train wrote.",
        "input_file": "A table, or plain text with one text a line.",
        "output_file": "Gets the input's rows and columns, then the predictions.",
    }.items():
        flags.DEFINE_string(name, None, description, flag_values=values)
    define_shared_flags(values, _READING)
    flags.DEFINE_multi_string("text", [], "A text to label. May be repeated.", flag_values=values)
    flags.DEFINE_multi_string("text_pair", [], "The second text of each pair.", flag_values=values)
    flags.DEFINE_multi_string("entity", [], "What each text is judged about.", flag_values=values)


def main(values: flags.FlagValues) -> None:
    files = [path for path in (values.input_file, values.output_file) if path]
    if len(files) != (0 if values.text else 2):
        raise InputError("Give either --text, or both --input_file and --output_file.")
    run = load(values.run_dir)
    if files:
        options = {name: getattr(values, name) for name in _READING}
        summary = run.predict_file(values.input_file, values.output_file, **options)
        print(json.dumps(summary, indent=2, ensure_ascii=False))
        return
    for name in ("text_pair", "entity"):
        if len(getattr(values, name)) != len(values.text) * (name in run.task.inputs):
            needs = f"one --{name} for each --text" if name in run.task.inputs else f"no --{name}"
            raise InputError(f"The model in {values.run_dir} takes {needs}.")
    texts = zip(*(getattr(values, name) for name in run.task.inputs), strict=True)
    for answer in run.predict(texts).to_dict("records"):
        print(json.dumps(answer, ensure_ascii=False))


COMMAND = Command(__doc__, define_flags, main, required=["run_dir"])

if __name__ == "__main__":
    COMMAND.run(sys.argv[1:])
