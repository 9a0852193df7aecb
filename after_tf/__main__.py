"""`after-tf <command>`, the same as `python -m after_tf.<command>`."""

import importlib
import sys

import after_tf

COMMANDS = {
    "train": "fine-tune a classifier and export it",
    "evaluate": "score a trained run on labelled files",
    "predict": "label a text or a file with a trained run",
    "export": "publish a run as the next version for TF Serving",
}


def main() -> None:
    name, *arguments = sys.argv[1:] or [""]
    listing = "\n".join(f"  {command:10}{purpose}" for command, purpose in COMMANDS.items())
    usage = f"Usage: after-tf <command> [flags]\n\n{listing}\n\nEach command answers --help."
    if name in COMMANDS:
        importlib.import_module(f"after_tf.{name}").COMMAND.run(arguments)
    elif name in ("-h", "--help", "help", "--version"):
        print(after_tf.__version__ if name == "--version" else usage)
    else:
        print(usage, file=sys.stderr)
        sys.exit(2)


if __name__ == "__main__":
    main()
