"""Measures how far a task's texts are from other corpora, and those from each other."""

import dataclasses
import sys
from collections.abc import Sequence

from after_tf.cli.command import Command, Given, print_json, tell
from after_tf.cli.shared_flags import with_run_options
from after_tf.config.data_options import FileOptions
from after_tf.config.option import option, options_of
from after_tf.config.run_config import RunConfig
from after_tf.data.auxiliary import CORPORA

_CORPORA = ",".join(name for name, corpus in CORPORA.items() if corpus.download)


@dataclasses.dataclass
class Flags:
    """Measuring."""

    task: Sequence[str] = option((), "Named tasks, comma-separated: {tasks}.")
    auxiliary: str = option(_CORPORA, "Corpora or files, comma-separated.")
    masked_lm: bool = option(False, "Adds the backbone's masked-LM loss on each text.")
    probe: bool = option(False, "Adds how well a linear probe tells task from corpus.")
    run_dir: str = option(None, "Probes this run's encoder, before and after it.")
    sample_rows: int = option(500, "The rows of each text that the backbone reads.")
    output_dir: str = option(None, "Gets the results. Default: under studies/.")


def main(given: Given) -> None:
    shared = {"auxiliary": _CORPORA} | given
    configs = [RunConfig.pick(shared | {"task": task}) for task in given.get("task") or [None]]
    from after_tf.studies.domains.distances import ModelMeasures, measure_domains

    names = ("masked_lm", "probe", "run_dir", "sample_rows")
    summary = measure_domains(configs, ModelMeasures(**{k: given[k] for k in names if k in given}))
    print_json(summary)
    tell(f"Report: {summary['study_dir']}/report.html")


EXAMPLE = "after-tf domains --train_file=tickets.csv --auxiliary=news,legal"
COMMAND = Command(
    __doc__,
    EXAMPLE,
    with_run_options(
        Flags, only=(*options_of(FileOptions), "data_dir", "backbone", "max_length", "seed")
    ),
    main,
)

if __name__ == "__main__":
    COMMAND.run(sys.argv[1:])
