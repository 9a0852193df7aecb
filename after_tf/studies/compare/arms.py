"""The ways of training that a study compares, each as a change to one configuration."""

import dataclasses
import os
from collections.abc import Iterator, Sequence
from pathlib import PurePath
from typing import Any

from after_tf.backbones.checkpoint import Checkpoint
from after_tf.config.option import PathLike
from after_tf.config.recipes import recipe_for
from after_tf.config.run_config import RunConfig
from after_tf.config.settings import resolve
from after_tf.data.tables.table import unique_names
from after_tf.errors import InputError
from after_tf.training.plan import backbone_facts

CONTROL = "control"
_ADVERSARIAL = ("after", "multitask", "paired", "ramp", "separate", "deployment")
WORDS = (CONTROL, "plain", *_ADVERSARIAL, "reinit", "average")
_FLAGS = {
    "paired": "pair_auxiliary",
    "ramp": "domain_ramp",
    "reinit": "reinit_layers",
    "average": "average_weights",
}


def control(config: RunConfig, checkpoint: Checkpoint) -> RunConfig:
    """AFTER's labelled batches and updates. At lambda 0 the auxiliary rows need not be computed."""
    with_text = dataclasses.replace(config.without_auxiliary(), auxiliary="news")
    batch_size = resolve(with_text, backbone_facts(checkpoint, 2**20)).batch_size
    return dataclasses.replace(config.without_auxiliary(), batch_size=batch_size)


def corpus_names(sources: Sequence[str]) -> dict[str, str]:
    """Each source by a name that does not depend on where its file is."""
    return dict(zip(unique_names([PurePath(s).name for s in sources]), sources, strict=True))


def make_arms(
    config: RunConfig,
    checkpoint: Checkpoint,
    requests: Sequence[str],
    deployment_file: PathLike | None,
    rows: int,
) -> dict[str, RunConfig]:
    """The control, and the arms of each request, which is one or more `WORDS` joined by `+`.

    `rows` is the size of the training split.
    """
    deployment_file = deployment_file or config.deployment_file
    requests = list(requests or ["after"] * bool(_corpora(config) or not deployment_file))
    for word, given in (("deployment", deployment_file), ("separate", config.separate_domains)):
        if given and not any(word in request for request in requests):
            requests.append(word)
    arms = {CONTROL: control(config, checkpoint)}
    for request in requests:
        if unknown := set(request.split("+")) - set(WORDS):
            raise InputError(f"--arms has {min(unknown)!r}. Choose from {', '.join(WORDS)}.")
        words = [word for word in WORDS if word in request.split("+")]
        for word in words:
            if word in _FLAGS and getattr(config, _FLAGS[word]):
                raise InputError(
                    f"--{_FLAGS[word]} would apply to every arm, so the arm {word} would show "
                    "nothing. Leave the flag out."
                )
        arms.update(_arms(words, config, checkpoint, deployment_file, rows))
    if len(arms) == 1:
        raise InputError("--arms names nothing to compare with the control.")
    return arms


def _corpora(config: RunConfig) -> dict[str, str]:
    return {} if config.deployment_file else corpus_names(config.auxiliary_sources)


def _plain(control: RunConfig, checkpoint: Checkpoint, rows: int) -> dict[str, Any]:
    """The published baseline fills the batch with labelled rows, and so has half the updates."""
    settings = resolve(control, backbone_facts(checkpoint, rows))
    changes = {"batch_size": 2 * settings.batch_size}
    if control.max_steps:
        return changes | {"max_steps": -(-control.max_steps // 2)}
    return changes | {"epochs": control.epochs or settings.steps // settings.steps_per_epoch}


def _arms(
    words: list[str],
    config: RunConfig,
    checkpoint: Checkpoint,
    deployment_file: PathLike | None,
    rows: int,
) -> Iterator[tuple[str, RunConfig]]:
    name, baseline = "+".join(words), control(config, checkpoint)
    adversarial = not set(words).isdisjoint(_ADVERSARIAL)
    if adversarial and words[0] in (CONTROL, "plain"):
        raise InputError(f"--arms cannot have {name}: {words[0]} uses no auxiliary text.")
    usual = recipe_for(config.recipe, checkpoint.family)["domain_weight"]
    weight = usual if config.domain_weight is None else config.domain_weight
    changes: dict[str, dict[str, Any]] = {
        "plain": _plain(baseline, checkpoint, rows),
        "multitask": {"domain_weight": -abs(weight)},
        "paired": {"pair_auxiliary": True},
        "ramp": {"domain_ramp": True},
        "reinit": {"reinit_layers": max(checkpoint.num_layers // 4, 1)},
        "average": {"average_weights": True},
    }
    changed = {key: value for word in words for key, value in changes.get(word, {}).items()}
    if not adversarial:
        yield name, dataclasses.replace(baseline, **changed)
        return

    corpora = _corpora(config)
    texts: dict[str, dict[str, Any]] = {key: {"auxiliary": [path]} for key, path in corpora.items()}
    if "deployment" in words:
        if not deployment_file:
            raise InputError("The arm deployment needs --deployment_file.")
        file = os.fspath(deployment_file)
        texts = {PurePath(file).name: {"auxiliary": None, "deployment_file": file}}
    elif "separate" in words:
        texts = {"+".join(corpora): {"separate_domains": True}}
    elif not corpora:
        raise InputError(
            f"The arm {name} needs --auxiliary: unlabelled text from another domain, as files or "
            "corpora such as news."
        )
    suffix = "" if weight == usual else f"@{weight:g}"
    for corpus, source in texts.items():
        fields = {"separate_domains": False, **source, **changed}
        yield f"{name}:{corpus}{suffix}", dataclasses.replace(config, **fields)
