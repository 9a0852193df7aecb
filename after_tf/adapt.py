"""Continues a backbone's masked-LM training on your own text, and writes a new backbone."""

import dataclasses
import sys
from collections.abc import Sequence

from after_tf.cli.command import Command, Given, print_json, tell
from after_tf.cli.shared_flags import with_run_options
from after_tf.config.option import option
from after_tf.config.run_config import RunConfig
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
    output_dir: str = option(
        None, "The new backbone's folder. The same command resumes it.", required=True
    )
    batch_size: int = option(None, "Passages an update.")
    epochs: float = option(None, "Passes over the corpus.")


def main(given: Given) -> None:
    summary = adapt(RunConfig.pick(given | {"train_file": given["corpus"][0]}), given["corpus"])
    print_json(summary)
    before, after = summary["loss_before"], summary["loss_after"]
    advice = f"Train with --backbone={summary['backbone']}"
    if after >= before:
        advice = "That is no better: keep the original, or try a lower --learning_rate."
    elif given.get("normalize_tweets"):
        advice += " --normalize_tweets"
    tell(f"Held-out loss went from {before:.3f} to {after:.3f}. {advice}")


EXAMPLE = "after-tf adapt --backbone=distilbert --corpus=all.txt --output_dir=backbones/tickets"
_LAYOUT = ("data_dir", "encoding", "skip_bad_rows", "accumulation_steps", "checkpoint_steps")
COMMAND = Command(__doc__, EXAMPLE, with_run_options(Flags, only=(*DECIDING, *_LAYOUT)), main)

if __name__ == "__main__":
    COMMAND.run(sys.argv[1:])
