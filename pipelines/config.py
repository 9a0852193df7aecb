"""A pipeline's YAML file."""

import dataclasses
import difflib
import json
import os
import typing
from pathlib import Path
from typing import Any, Literal

import pydantic
from ruamel import yaml

from after_tf.backbones.checkpoint import SHORT_NAMES
from after_tf.config.option import as_list
from after_tf.config.run_config import FILES, RunConfig
from after_tf.data.auxiliary import CORPORA
from after_tf.data.drift import DriftLimits
from after_tf.errors import InputError
from after_tf.evaluation.gate import Gate
from after_tf.storage import locations
from after_tf.studies.search import SearchSpace
from components.component import with_test_rows
from pipelines.cluster import Cluster

_TRAIN_PATHS = (*FILES, "data_dir", "teacher")


@pydantic.with_config(extra="forbid", coerce_numbers_to_str=True)
@dataclasses.dataclass(frozen=True, kw_only=True)
class PipelineConfig:
    """The file's keys.

    Attributes:
        validator: None accepts any drift.
        tuner: None leaves the Tuner out.
        onnx: The weights of an ONNX export to publish with each version.
    """

    root: str
    serving_dir: str
    train: RunConfig
    validator: DriftLimits | None = dataclasses.field(default_factory=DriftLimits)
    tuner: SearchSpace | None = None
    gate: Gate = dataclasses.field(default_factory=Gate)
    onnx: Literal["float32", "int8"] | None = None
    kubeflow: Cluster | None = None

    def __post_init__(self) -> None:
        if self.train.output_dir is not None:
            raise InputError(
                "train.output_dir has no place in a pipeline, which writes under root."
            )
        if self.train.train_on == "all" and not with_test_rows(self.train).test_file:
            raise InputError("train.train_on: all leaves the gate no rows. Give train.test_file.")
        if self.gate.holds_accepted and not self.train.min_precision:
            raise InputError(
                "gate.accepted_share and gate.accepted_precision need train.min_precision."
            )
        if self.train.strategy == "multi_worker":
            raise InputError("A pipeline trains on one machine, so train.strategy cannot be that.")
        for name in ("root", "serving_dir"):
            if not getattr(self, name):
                raise InputError(f"{name} is empty. Name a folder.")
            locations.check_scheme(getattr(self, name))

    def to_json(self) -> str:
        return pydantic.TypeAdapter(PipelineConfig).dump_json(self, exclude_defaults=True).decode()

    @classmethod
    def from_json(cls, text: str) -> "PipelineConfig":
        # Not validate_json, which takes a string for an iterable of its characters.
        return pydantic.TypeAdapter(cls).validate_python(json.loads(text))


def read_config(path: str | os.PathLike[str]) -> PipelineConfig:
    """Relative paths in the file start from its folder, so that it runs alike from anywhere."""
    file = locations.locate(path)
    try:
        entries = yaml.YAML(typ="safe").load(file.read_bytes())
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from error
    except (yaml.YAMLError, ValueError) as error:
        raise InputError(f"{path} is not valid YAML: {' '.join(str(error).split())}") from error
    if not isinstance(entries, dict):
        raise InputError(f"{path} must hold the keys root, serving_dir and train.")
    known = {field.name for field in dataclasses.fields(PipelineConfig)}
    entries = {k: value for k, value in entries.items() if value is not None or k not in known}
    try:
        config = pydantic.TypeAdapter(PipelineConfig).validate_python(entries)
    except pydantic.ValidationError as error:
        faults = {fault["loc"][:2]: _explain(fault) for fault in reversed(error.errors())}
        raise InputError(f"In {path}: {' '.join(reversed(faults.values()))}") from None
    folder = file.parent
    return _anchored(config, str(folder if locations.is_remote(path) else Path(folder).absolute()))


def _explain(fault: Any) -> str:
    place = [str(part) for part in fault["loc"][: 2 if _section(fault["loc"]) else 1]]
    key = ".".join(place)
    if fault["type"] in ("unexpected_keyword_argument", "invalid_key"):
        known = [field.name for field in dataclasses.fields(_section(place[:-1]) or PipelineConfig)]
        if near := difflib.get_close_matches(place[-1], known, 1):
            return f"{key} is not a known key. Did you mean {near[0]}?"
        return f"{key} is not a known key. The keys there are {', '.join(known)}."
    if fault["type"] == "missing":
        return f"{key} is required."
    if fault["type"] == "value_error":
        return str(fault["ctx"]["error"]).replace("--", f"{place[0]}." if place else "train.")
    if fault["type"] == "dataclass_type":
        return f"{key} must be a section of keys and values."
    if key == "gate.class_floors":
        return f'{key} must be a number, or labels with numbers, such as {{"true": 0.5}}.'
    if fault["type"] == "sequence_str":
        return f"{key} must be a list, such as [{fault['input']}]."
    return f"{key} cannot be {fault['input']!r:.60} ({fault['msg'].lower()})."


def _section(place: Any) -> type | None:
    kind = typing.get_type_hints(PipelineConfig).get(place[0]) if place else None
    kinds = (kind, *typing.get_args(kind))
    return next((k for k in kinds if isinstance(k, type) and dataclasses.is_dataclass(k)), None)


def _anchored(config: PipelineConfig, folder: str) -> PipelineConfig:
    def anchor(path: Any) -> str:
        if locations.is_remote(path):
            return str(path)
        return os.path.join(folder, os.path.expanduser(path))  # noqa: PTH111, PTH118

    train = config.train
    changes: dict[str, Any] = {
        name: list(map(anchor, path)) if isinstance(path, list | tuple) else anchor(path)
        for name in _TRAIN_PATHS
        if (path := getattr(train, name)) is not None
    }
    if train.auxiliary is not None:
        names = (*CORPORA, "none")
        changes["auxiliary"] = [s if s in names else anchor(s) for s in as_list(train.auxiliary)]
    if train.backbone and train.backbone not in SHORT_NAMES:
        beside = anchor(train.backbone)
        if not locations.is_remote(train.backbone) and locations.locate(beside).is_dir():
            changes["backbone"] = beside
    return dataclasses.replace(
        config,
        root=anchor(config.root),
        serving_dir=anchor(config.serving_dir),
        train=dataclasses.replace(train, **changes),
    )
