"""Measures how far a task's texts are from other corpora, and those from each other."""

import dataclasses
import sys
from collections.abc import Sequence

from after_tf.cli.command import Command, Given
from after_tf.cli.shared_flags import with_run_options
from after_tf.cli.summary import show_study
from after_tf.config.data_options import FileOptions
from after_tf.config.option import option, options_of
from after_tf.config.run_config import RunConfig
from after_tf.data.auxiliary import CORPORA
from after_tf.studies.domains.options import ModelMeasures
from after_tf.studies.engine.options import FolderFlag

_CORPORA = ",".join(name for name, corpus in CORPORA.items() if corpus.download)


@dataclasses.dataclass
class Flags:
    """The texts."""

    task: Sequence[str] = option((), "Named tasks, comma-separated: {tasks}.")
    auxiliary: str = option(_CORPORA, "Corpora or files, comma-separated.")


def main(given: Given) -> None:
    shared, measures = {"auxiliary": _CORPORA} | given, ModelMeasures.pick(given)
    configs = [RunConfig.pick(shared | {"task": task}) for task in given.get("task") or [None]]
    from after_tf.studies.domains.distances import measure_domains

    show_study(measure_domains(configs, measures), [], dry_run=False)


EXAMPLE = "after-tf domains --train_file=tickets.csv --auxiliary=news,legal"
_OF_A_RUN = (*options_of(FileOptions), "data_dir", "backbone", "max_length", "seed")
OPTIONS = with_run_options(Flags, ModelMeasures, FolderFlag, only=_OF_A_RUN)
COMMAND = Command(__doc__, EXAMPLE, OPTIONS, main)

if __name__ == "__main__":
    COMMAND.run(sys.argv[1:])
