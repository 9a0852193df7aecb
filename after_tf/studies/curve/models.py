"""The models of a learning curve, from their names in --models."""

import dataclasses
import os
from collections.abc import Sequence
from pathlib import PurePath

from after_tf.backbones.checkpoint import Checkpoint, find_checkpoint
from after_tf.baselines.embeddings.sources import Source, find_source
from after_tf.config.data_options import DataOptions
from after_tf.config.option import options_of
from after_tf.config.recipes import RECIPES
from after_tf.config.run_config import ADVERSARY_OPTIONS, RunConfig
from after_tf.data.run_data import RunData, data_dir, require_auxiliary
from after_tf.data.task import Task, TaskData
from after_tf.errors import InputError
from after_tf.studies.curve.options import stacked
from after_tf.tasks.targets import Targets
from after_tf.training.auto_backbone import choose_backbone

MAJORITY = "majority"
_EMBEDDINGS = ("vectors", "frozen")
_FINE_TUNED = ("finetune", "after")
# The methods that heed each option. One that is not listed is for the fine-tuned models.
_HEEDED_BY = {
    **dict.fromkeys([*options_of(DataOptions), "output_dir", "recipe", "seed"], (MAJORITY,)),
    **dict.fromkeys(["auxiliary", "deployment_file", *ADVERSARY_OPTIONS], ("after",)),
    **dict.fromkeys(["max_length", "select_by"], (*_EMBEDDINGS, *_FINE_TUNED)),
    **dict.fromkeys(["label_descriptions", "unlabelled"], _FINE_TUNED),
    "balance": ("tfidf", *_EMBEDDINGS, *_FINE_TUNED),
    "precision": ("frozen", *_FINE_TUNED),
}


@dataclasses.dataclass(frozen=True)
class ModelSpec:
    """A baseline, unless it has the `sources` of its embeddings or a `backbone` to fine-tune.

    Attributes:
        name: As it was asked for, without the folders, so that a study can move.
        backbone: With `auto`, each size has the one that `train` would choose for its rows.
    """

    name: str
    config: RunConfig
    sources: tuple[Source, ...] = ()
    backbone: str | None = None
    _found: dict[str, Checkpoint] = dataclasses.field(default_factory=dict, compare=False)

    def checkpoint(self, data: TaskData) -> Checkpoint:
        config = dataclasses.replace(self.config, backbone=self.backbone)
        name = choose_backbone(config, RunData(data)).name
        if name not in self._found:  # Each reads its weights once, for their fingerprint.
            self._found[name] = find_checkpoint(name)
        return self._found[name]


def check_flags(requests: Sequence[str], config: RunConfig, task: Task) -> None:
    """Refuses a flag that none of the models would heed."""
    methods = {part.partition(":")[0] for each in (MAJORITY, *requests) for part in stacked(each)}
    for name in config.given():
        users = _HEEDED_BY.get(name, _FINE_TUNED)
        if name == "max_length" and task.has_entity:  # It is the window around the entity.
            users = ("tfidf", *users)
        if methods.isdisjoint(users):
            raise InputError(f"--{name} does nothing unless --models has {' or '.join(users)}.")
    if config.backbone:
        raise InputError("--backbone does nothing in a curve. Give --models=finetune:BACKBONE.")
    if config.balance and not task.task_type.has_classes:
        raise InputError("--balance does nothing without classes.")
    if config.evaluation_steps and selection(config) == "last":
        raise InputError("--evaluation_steps does nothing without --select_by=metric or loss.")


def selection(config: RunConfig) -> str | None:
    """No labels choose a checkpoint, unless a flag or the published recipe says so."""
    return config.select_by or (None if config.recipe == "paper" else "last")


def targets(data: TaskData, config: RunConfig) -> Targets:
    """The labels for a baseline, as the recipe treats them."""
    recipe = RECIPES[config.recipe]
    balance = recipe.get("balance", 0.0) if config.balance is None else config.balance
    return data.targets(balance=balance, standardize=recipe["standardize_scores"])


def find_models(requests: Sequence[str], config: RunConfig) -> dict[str, ModelSpec]:
    """By name. The majority baseline is always among them."""
    models: dict[str, ModelSpec] = {}
    for request in dict.fromkeys([MAJORITY, *requests]):
        model = _find(request, config)
        if models.setdefault(model.name, model) is not model:
            raise InputError(f"--models has two that are both called {model.name}. Rename a file.")
    return models


def _find(request: str, config: RunConfig) -> ModelSpec:
    parts = stacked(request)
    name = "+".join(map(_without_folders, parts))
    method, _, backbone = request.partition(":")
    if method in _EMBEDDINGS:
        return ModelSpec(name, config, tuple(find_source(part, data_dir(config)) for part in parts))
    if not backbone:
        return ModelSpec(name, config)
    if method == "after" and not config.auxiliary_sources:
        raise InputError(f"{request} needs --auxiliary: unlabelled text from another domain.")
    if method == "after":
        require_auxiliary(config)
    return ModelSpec(name, config, backbone=backbone)


def _without_folders(part: str) -> str:
    method, _, name = part.partition(":")
    local = name and os.path.exists(os.path.expanduser(name))  # noqa: PTH110, PTH111
    return f"{method}:{PurePath(name).name}" if local else part
