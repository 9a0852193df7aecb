"""Measures how far a task's texts are from other corpora, and those from each other."""

import json
import sys
from collections.abc import Callable
from typing import Any

from absl import flags

from after_tf.cli.command import Command
from after_tf.cli.run_flags import define_shared_flags, run_config
from after_tf.config import FILE_OPTIONS, as_list
from after_tf.data.auxiliary import CORPORA
from after_tf.data.catalogue.named_tasks import TASKS

_CORPORA = ",".join(name for name, corpus in CORPORA.items() if corpus.download)
_FLAGS: tuple[tuple[Callable[..., Any], str, Any, str], ...] = (
    (flags.DEFINE_string, "task", None, f"Named tasks, comma-separated: {', '.join(TASKS)}."),
    (flags.DEFINE_string, "auxiliary", _CORPORA, "Corpora or files, comma-separated."),
    (flags.DEFINE_bool, "masked_lm", False, "Adds the backbone's masked-LM loss on each text."),
    (flags.DEFINE_bool, "probe", False, "Adds how well a linear probe tells task from corpus."),
    (flags.DEFINE_string, "run_dir", None, "Probes this run's encoder, before and after it."),
    (flags.DEFINE_integer, "sample_rows", 500, "The rows of each text that the backbone reads."),
    (flags.DEFINE_string, "output_dir", None, "Gets the results. Default: under studies/."),
)


def define_flags(values: flags.FlagValues) -> None:
    for define, name, default, description in _FLAGS:
        define(name, default, description, flag_values=values)
    define_shared_flags(values, [*FILE_OPTIONS, "data_dir", "backbone", "max_length", "seed"])


def main(values: flags.FlagValues) -> None:
    configs = [run_config(values, task=task) for task in as_list(values.task or [])]
    from after_tf.studies.domains.distances import ModelMeasures, measure_domains

    names = ("masked_lm", "probe", "run_dir", "sample_rows")
    measures = ModelMeasures(**{name: getattr(values, name) for name in names})
    summary = measure_domains(configs or [run_config(values)], measures)
    print(json.dumps(summary, indent=2, ensure_ascii=False))
    print(f"Report: {summary['study_dir']}/report.html", file=sys.stderr)


COMMAND = Command(__doc__, define_flags, main)

if __name__ == "__main__":
    COMMAND.run(sys.argv[1:])
