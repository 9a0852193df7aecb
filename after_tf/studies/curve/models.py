"""The models of a learning curve, from their names in --models."""

import dataclasses
import os
import re
from collections.abc import Sequence
from pathlib import PurePath

from after_tf.backbones.checkpoint import Checkpoint, find_checkpoint
from after_tf.baselines.embeddings.sources import Source, find_source
from after_tf.config.data_options import FileOptions
from after_tf.config.option import options_of
from after_tf.config.run_config import ADVERSARY_OPTIONS, RunConfig
from after_tf.data.run_data import data_dir, require_auxiliary
from after_tf.errors import InputError
from after_tf.studies.compare import arms

MAJORITY = "majority"
FORMS = "majority, tfidf, vectors:FILE, frozen:NAME, finetune:BACKBONE or after:BACKBONE"
_EMBEDDINGS = ("vectors", "frozen")
_FOR_ALL = {
    *options_of(FileOptions),
    "task",
    "data_dir",
    "normalize_tweets",
    "output_dir",
    "recipe",
    "seed",
}
_FOR_ALL |= {"max_length", "balance", "select_by", "precision"}
_FOR_AFTER = {"auxiliary", "deployment_file", *ADVERSARY_OPTIONS}


@dataclasses.dataclass(frozen=True)
class Model:
    """A baseline, unless it has the `sources` of its embeddings or a `checkpoint` to fine-tune.

    Attributes:
        name: As it was asked for, without the folders, so that a study can move.
    """

    name: str
    config: RunConfig
    sources: tuple[Source, ...] = ()
    checkpoint: Checkpoint | None = None


def check_names(requests: Sequence[str]) -> None:
    """Refuses a misspelt model before any data is read or anything downloaded."""
    for request in requests:
        parts = _parts(request)
        methods = _EMBEDDINGS if len(parts) > 1 else (*_EMBEDDINGS, "finetune", "after")
        named = all(re.fullmatch(f"({'|'.join(methods)}):.+", part) for part in parts)
        if not (named or request in (MAJORITY, "tfidf")):
            raise InputError(
                f"--models has {request!r}. Each is {FORMS}; + stacks vectors and frozen ones."
            )


def check_flags(requests: Sequence[str], config: RunConfig) -> None:
    """Refuses a flag that none of the models would heed."""
    methods = {request.partition(":")[0] for request in requests}
    for field in dataclasses.fields(config):
        users = {"after"} if field.name in _FOR_AFTER else {"finetune", "after"}
        heeded = field.name in _FOR_ALL or users & methods
        if not heeded and getattr(config, field.name) != field.default:
            names = " or ".join(f"{method}:BACKBONE" for method in sorted(users))
            raise InputError(f"--{field.name} does nothing unless --models has {names}.")


def find_models(requests: Sequence[str], config: RunConfig) -> list[Model]:
    """The majority baseline is always among them."""
    models: dict[str, Model] = {}
    for request in dict.fromkeys([MAJORITY, *requests]):
        model = _find(request, config)
        if models.setdefault(model.name, model) is not model:
            raise InputError(f"--models has two that are both called {model.name}. Rename a file.")
    return list(models.values())


def _find(request: str, config: RunConfig) -> Model:
    parts = _parts(request)
    name = "+".join(map(_without_folders, parts))
    method, _, backbone = request.partition(":")
    if method in _EMBEDDINGS:
        return Model(name, config, tuple(find_source(part, data_dir(config)) for part in parts))
    if not backbone:
        return Model(name, config)
    if method == "after" and not config.auxiliary_sources:
        raise InputError(f"{request} needs --auxiliary: unlabelled text from another domain.")
    checkpoint = find_checkpoint(backbone)
    config = dataclasses.replace(config, backbone=checkpoint.folder.absolute())
    if method == "finetune":
        config = arms.control(config, checkpoint)
    require_auxiliary(config)
    return Model(name, config, checkpoint=checkpoint)


def _parts(request: str) -> list[str]:
    return re.split(r"\+(?=[a-z]+:|tfidf$|majority$)", request)


def _without_folders(part: str) -> str:
    method, _, name = part.partition(":")
    local = name and os.path.exists(os.path.expanduser(name))  # noqa: PTH110, PTH111
    return f"{method}:{PurePath(name).name}" if local else part
