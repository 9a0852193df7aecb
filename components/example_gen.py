"""Task and auxiliary data to sharded TFRecords."""

import dataclasses
import tempfile
from pathlib import Path
from typing import Any

from after_tf.config.run_config import RunConfig
from after_tf.data.records import write_records
from after_tf.data.run_data import load_run_data
from after_tf.errors import InputError
from after_tf.storage import digests
from components.artifacts import Examples
from components.component import DATA_OPTIONS, Component
from components.sources import Sources


@dataclasses.dataclass(frozen=True)
class ExampleGen(Component):
    """A row keeps its split as the file grows. Shuffling the file changes nothing."""

    OUTPUT = Examples

    config: RunConfig

    def parameters(self) -> dict[str, Any]:
        given = {name: getattr(self.config, name) for name in (*DATA_OPTIONS, "seed")}
        return {name: value for name, value in given.items() if value is not None}

    def run(self, *, output: Path, sources: Sources | None = None) -> Examples:
        with tempfile.TemporaryDirectory() as scratch:
            sources = sources or Sources.collect(self.config, Path(scratch))
            try:
                data = load_run_data(sources.config).in_fixed_order().renamed(sources.rename)
            except InputError as error:
                raise InputError(sources.rename(str(error))) from error
        output.mkdir(parents=True, exist_ok=True)
        write_records(data, output)
        task, rows = data.labelled.task, {k: len(v) for k, v in data.labelled.splits.items()}
        return Examples.write(
            output,
            description=", ".join(f"{count:,} {name}" for name, count in rows.items()) + " rows",
            digest=digests.of_value(
                [task.task_type.name, task.label_names, task.metrics, digests.of_data(data)]
                + [name for name in ("has_entity", "normalize_tweets") if getattr(task, name)]
            ),
            files=sources.files,
            splits=rows,
        )
