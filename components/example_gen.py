"""Task and auxiliary data to sharded TFRecords."""

import dataclasses
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from after_tf.config.run_config import RunConfig
from after_tf.data.own_files.label_cells import label_key
from after_tf.data.records import write_records
from after_tf.data.task import TaskData
from after_tf.errors import InputError
from after_tf.storage import digests
from components.artifacts import Artifact, Examples
from components.component import DATA_OPTIONS, Component, with_test_rows
from components.growing_files import load_whole_rows
from components.sources import Sources


@dataclasses.dataclass(frozen=True)
class ExampleGen(Component):
    """There is always a test split, and a row keeps its split as the file grows."""

    OUTPUT = Examples

    config: RunConfig

    def parameters(self) -> dict[str, Any]:
        given = {name: getattr(self.config, name) for name in (*DATA_OPTIONS, "seed")}
        return {name: value for name, value in given.items() if value is not None}

    def run(
        self, *, output: Path, sources: Sources | None = None, spellings: Sequence[str] = ()
    ) -> Examples:
        """A label that is among `spellings` is spelt as it is there."""
        with tempfile.TemporaryDirectory() as scratch:
            sources = sources or Sources.collect(self.config, Path(scratch))
            try:
                data = load_whole_rows(with_test_rows(sources.config), sources.copies)
            except InputError as error:
                raise InputError(sources.rename(str(error))) from error
        found = data.labelled
        data = dataclasses.replace(data, labelled=_respelt(found, spellings))
        data = data.in_fixed_order().renamed(sources.rename)
        output.mkdir(parents=True, exist_ok=True)
        write_records(data, output)
        task, rows = data.labelled.task, {k: len(v) for k, v in data.labelled.splits.items()}
        said = [", ".join(f"{count:,} {name}" for name, count in rows.items()) + " rows"]
        said += [f.message for f in data.labelled.findings if f.check == "half_written_row"]
        return Examples.write(
            output,
            description=". ".join(said),
            digest=digests.of_value(
                [task.task_type.name, task.label_names, task.metrics, digests.of_data(data)]
                + [name for name in ("has_entity", "normalize_tweets") if getattr(task, name)]
            ),
            files=sources.files,
            splits=rows,
            labels=task.label_names,
            labels_in_files=found.task.label_names,
        )

    def can_reuse(self, made: Artifact, **arguments: Any) -> bool:
        """Spellings are left out of the cache's key, as they seldom change the examples."""
        names = _spell(made.summary["labels_in_files"], arguments.get("spellings", ()))
        return list(names.values()) == made.summary["labels"]


def _spell(labels: Sequence[str], spellings: Sequence[str]) -> dict[str, str]:
    known = {label_key(name): name for name in spellings}
    return {label: known.get(label_key(label), label) for label in labels}


def _respelt(data: TaskData, spellings: Sequence[str]) -> TaskData:
    names = _spell(data.task.label_names, spellings)
    return dataclasses.replace(
        data,
        task=dataclasses.replace(data.task, label_names=tuple(names.values())),
        label_counts={names[label]: count for label, count in data.label_counts.items()},
        label_descriptions={names[label]: text for label, text in data.label_descriptions.items()},
    )
