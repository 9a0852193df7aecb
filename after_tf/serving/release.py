"""What a served version holds beside the SavedModel, all of it under `assets.extra`.

A version travels further than its data may. So its record is cut to what answering needs, and the
rest, with the hashes of its training texts, stays behind in a private folder.
"""

import datetime
import shutil
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from after_tf.data.task import headline_split
from after_tf.storage import digests, disk, locations
from after_tf.storage.run_folder import RunFolder

FORMAT_VERSION = 3
EXTRAS = "assets.extra"
RECORD = f"{EXTRAS}/version.json"
MODEL_CARD = f"{EXTRAS}/model_card.md"
TRAINING_HASHES = f"{EXTRAS}/training_hashes.npy"
SHIPPED = ("published", "model", "task", "max_length", "label_values")


def model_digest(saved_model: Path) -> str:
    """The same for a run's export and for every version made from it."""
    return digests.of_folder(saved_model, without=[EXTRAS])


def assemble(run: RunFolder, card: str, target: Path, lineage: Mapping[str, Any] | None) -> None:
    """Copies a run's export to a new folder, with all that `set_apart` then divides."""
    from after_tf.serving.warmup import write_warmup

    config, task, metrics = run.read_config(), run.read_task(), run.read_metrics()
    own = headline_split(metrics)
    run.read_training_hashes()  # A damaged file must not be published.
    locations.copy_folder(run.saved_model, target)  # Without the permissions of a read-only run.
    (target / EXTRAS).mkdir(exist_ok=True)
    write_warmup(target, task, config["max_length"])
    (target / MODEL_CARD).write_text(card, encoding="utf-8")
    shutil.copyfile(run.training_hashes, target / TRAINING_HASHES)
    record = {
        "published": timestamp(),
        "model": model_digest(target),
        "task": task.to_json(),
        "max_length": config["max_length"],
        "label_values": config.get("label_values"),
        "label_prior": config["label_prior"],
        "metrics": {own: metrics[own]},
        "backbone": config["backbone"],
        "backbone_revision": config["backbone_revision"],
        "splits": config["splits"],
        "data_fingerprints": config["data_fingerprints"],
        "pipeline": lineage,
    }
    disk.write_json(target / RECORD, record)


def set_apart(version: Path, private: Path, name: str) -> None:
    """Moves the whole record and the hashes to `private`, which the version knows by `name`."""
    record = disk.read_json(version / RECORD)
    disk.write_json(private / Path(RECORD).name, record)
    shutil.move(version / TRAINING_HASHES, private)
    shipped = {key: record[key] for key in SHIPPED if key in record}
    disk.write_json(
        version / RECORD, {"format_version": FORMAT_VERSION, **shipped, "private": name}
    )


def timestamp() -> str:
    return datetime.datetime.now(datetime.UTC).isoformat(timespec="milliseconds")
