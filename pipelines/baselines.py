"""The earlier data that a night's data is compared with."""

from typing import Any

from after_tf.errors import RefusedError
from after_tf.storage import locations
from components.artifacts import Artifact, Statistics
from components.deployment import Deployment
from pipelines.config import PipelineConfig
from pipelines.store import Store

_ACCEPTED = "artifacts/accepted.json"


def baselines(
    config: PipelineConfig, deployment: Deployment, examples: Artifact, statistics: str
) -> dict[str, Any]:
    """The validator's arguments. Tonight's `statistics` are noted if drift is accepted.

    The baseline is the data of the pipeline's newest version, so a rollback takes it back too.
    """
    store, record = Store(config.root), deployment.latest_lineage
    if examples.digest in (record.get("examples"), record.get("last_examples")):
        return {}  # Data that was blessed stays so, though it may have been rolled back since.
    arguments: dict[str, Any] = {"deployment": deployment} if deployment.served else {}
    if not (blessed := record.get("artifacts", {}).get("statistics_gen")):
        return arguments
    if config.validator is None:
        note = {"served": deployment.served_number, "statistics": statistics}
        locations.write_json(store.root / _ACCEPTED, note)
    names = (blessed, accepted(store, deployment))
    kept = [Statistics(store.root / name) for name in names if name and store.is_whole(name)]
    if not kept:
        raise RefusedError(
            f"The data cannot be checked for drift, as {store.root / blessed}, which describes the "
            "served model's, is missing or damaged. If the data is right, run once with "
            "--accept_drift."
        )
    return arguments | dict(zip(("baseline", "accepted"), kept, strict=False))


def accepted(store: Store, deployment: Deployment) -> str | None:
    """The statistics of data whose drift was accepted since the served version last changed."""
    path = store.root / _ACCEPTED
    note = locations.read_json(path) if path.exists() else {}
    return note["statistics"] if note and note["served"] == deployment.served_number else None
