"""Continues a backbone's masked-LM training on your own text, and writes a new backbone."""

import dataclasses
import sys
from collections.abc import Sequence

from after_tf.cli.command import Command, Given, print_json, tell
from after_tf.cli.shared_flags import with_run_options
from after_tf.config.data_options import FileOptions
from after_tf.config.option import option, options_of
from after_tf.config.run_config import RunConfig
from after_tf.data.run_data import load_labelled
from after_tf.training.adaptation import DECIDING, adapt


@dataclasses.dataclass
class Flags:
    """Adapting."""

    corpus: Sequence[str] = option(
        (), "Unlabelled text, comma-separated: files, or corpora such as medical.", required=True
    )
    backbone: str = option(
        None, "One with a masked-LM head, such as distilbert. Default: bert-base-uncased."
    )
    train_file: Sequence[str] = option(
        (),
        "Your labelled texts, with the flags about files that train will get. The dev and test "
        "texts are taken out of the corpus, since a backbone cannot be scored on what it has seen.",
    )
    output_dir: str = option(
        None, "The new backbone's folder. The same command resumes it.", required=True
    )
    batch_size: int = option(None, "Passages an update.")
    epochs: float = option(
        None, "Passes over the corpus. Default: 3, or up to 30 to reach 300 updates."
    )


def main(given: Given) -> None:
    FileOptions.pick(given)  # Refuses the flags that need a --train_file.
    labelled = (
        load_labelled(RunConfig.pick(given)) if given.keys() & {"train_file", "task"} else None
    )
    own = {
        name: given[name]
        for name in ("backbone", "output_dir", *DECIDING, *_LAYOUT)
        if name in given
    }
    summary = adapt(RunConfig(**own, train_file=given["corpus"][0]), given["corpus"], labelled)
    print_json(summary)
    before, after = summary["loss_before"], summary["loss_after"]
    advice = f"Train with --backbone={summary['backbone']}"
    if after >= before:
        advice = "That is no better: keep the original, or try a lower --learning_rate."
    elif given.get("normalize_tweets"):
        advice += " --normalize_tweets"
    tell(f"Held-out loss went from {before:.3f} to {after:.3f}. {advice}")


EXAMPLE = "after-tf adapt --corpus=all.txt --train_file=tickets.csv --output_dir=backbones/tickets"
_LAYOUT = ("data_dir", "encoding", "skip_bad_rows", "accumulation_steps", "checkpoint_steps")
_RUN_FLAGS = (*DECIDING, *_LAYOUT, *options_of(FileOptions), "task")
COMMAND = Command(__doc__, EXAMPLE, with_run_options(Flags, only=_RUN_FLAGS), main)

if __name__ == "__main__":
    COMMAND.run(sys.argv[1:])
