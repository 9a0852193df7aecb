"""Continues a backbone's masked-LM training on your own text, and writes a new backbone."""

import json
import sys

from absl import flags

from after_tf.cli.command import Command
from after_tf.cli.run_flags import define_shared_flags, run_config
from after_tf.config import as_list
from after_tf.training.adaptation import FLAGS, adapt


def define_flags(values: flags.FlagValues) -> None:
    for name, description in {
        "corpus": "Unlabelled text, comma-separated: files, or corpora such as medical.",
        "backbone": "One with a masked-LM head, such as distilbert. Default: bert-base-uncased.",
        "output_dir": "The new backbone's folder, to be given as --backbone. The same command "
        "resumes it.",
    }.items():
        flags.DEFINE_string(name, None, description, flag_values=values)
    flags.DEFINE_integer("batch_size", None, "Passages an update.", flag_values=values)
    flags.DEFINE_float("epochs", None, "Passes over the corpus.", flag_values=values)
    shared = [name for name in FLAGS if name not in values]
    define_shared_flags(values, [*shared, "data_dir", "checkpoint_steps"])


def main(values: flags.FlagValues) -> None:
    summary = adapt(run_config(values, train_file=values.corpus), as_list(values.corpus))
    print(json.dumps(summary, indent=2, ensure_ascii=False))
    before, after = summary["loss_before"], summary["loss_after"]
    advice = f"Train with --backbone={summary['backbone']}"
    advice += " --normalize_tweets" * bool(values.normalize_tweets)
    if after >= before:
        advice = "That is no better: keep the original, or try a lower --learning_rate."
    print(f"Held-out loss went from {before:.3f} to {after:.3f}. {advice}", file=sys.stderr)


COMMAND = Command(__doc__, define_flags, main, required=["corpus", "output_dir"])

if __name__ == "__main__":
    COMMAND.run(sys.argv[1:])
