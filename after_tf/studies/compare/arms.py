"""The ways of training that a study compares, each as a change to one configuration."""

import contextlib
import dataclasses
import os
import types
from collections.abc import Iterator, Sequence
from pathlib import PurePath
from typing import Any

from after_tf.config.option import PathLike
from after_tf.config.recipes import Rule, recipe_for
from after_tf.config.run_config import ADVERSARY_OPTIONS, UNLABELLED_OPTIONS, RunConfig
from after_tf.errors import InputError
from after_tf.studies.compare.requests import ALIASES, CONTROL, Request
from after_tf.studies.engine.control import control
from after_tf.studies.engine.study import Study, corpus_names


def make_arms(
    study: Study, texts: Sequence[str], deployment_file: PathLike | None = None
) -> dict[str, RunConfig]:
    """The control, and the arms of each item of --arms."""
    config, requests = study.config, list(map(Request.parse, texts))
    has_corpora = config.auxiliary_sources and not config.deployment_file
    if not requests and (
        has_corpora or not (deployment_file or config.unlabelled or config.teacher)
    ):
        requests.append(Request.parse("after"))
    for word, given in (
        ("deployment", deployment_file),
        ("separate", config.separate_domains),
        ("unlabelled", config.unlabelled and not config.teacher),
        ("teacher", config.teacher),
    ):
        if given and not any(word in request.words for request in requests):
            requests.append(Request.parse(word))
    unused = [name for name in config.given() if name in ADVERSARY_OPTIONS]
    if unused and not any(request.is_after for request in requests):
        raise InputError(f"--{unused[0]} does nothing unless --arms has after.")
    arms = {CONTROL: control(config.labels_only(), study.checkpoint)}
    for request in requests:
        for name, start in _starts(study, request, deployment_file):
            arms[name] = _apply(study, request, start)
            _require_effect(study, request, start, arms[name])
    if len(arms) == 1:
        raise InputError("--arms names nothing to compare with the control.")
    return arms


def _starts(
    study: Study, request: Request, deployment_file: PathLike | None
) -> Iterator[tuple[str, RunConfig]]:
    """The name of each arm, and what the request changes: AFTER on one text, or its control."""
    config = _learning_from(study.config, request)
    if not request.is_after:
        yield request.name, config.without_auxiliary()
        return
    corpora = corpus_names(config.auxiliary_sources)
    texts: dict[str, dict[str, Any]] = {key: {"auxiliary": [path]} for key, path in corpora.items()}
    if "deployment" in request.words:
        if not deployment_file:
            raise InputError("The arm deployment needs --deployment_file.")
        file = os.fspath(deployment_file)
        texts = {PurePath(file).name: {"auxiliary": None, "deployment_file": file}}
    elif config.deployment_file or not corpora:
        raise InputError(
            f"The arm {request.name} needs --auxiliary: unlabelled text from another domain, as "
            "files or corpora such as news."
        )
    elif "separate" in request.words or request.overrides.get("separate_domains"):
        texts = {"+".join(corpora): {}}
    usual = recipe_for(config.recipe, study.checkpoint.family, config.head_start)["domain_weight"]
    unnamed = config.domain_weight in (None, usual) or "domain_weight" in request.overrides
    suffix = "" if unnamed else f"@{config.domain_weight:g}"
    for corpus, source in texts.items():
        start = dataclasses.replace(config, separate_domains=None, **source)
        yield f"{request.name}:{corpus}{suffix}", start


def _learning_from(config: RunConfig, request: Request) -> RunConfig:
    """--teacher and --unlabelled are for the arms that name them. A teacher's has both."""
    for word in ("teacher", "unlabelled"):
        if word in request.words:
            if not getattr(config, word):
                raise InputError(f"The arm {request.name} needs --{word}.")
            return config if word == "teacher" else dataclasses.replace(config, teacher=None)
    if needing := [name for name in request.overrides if name in UNLABELLED_OPTIONS]:
        raise InputError(f"In --arms, {needing[0]} does nothing without +unlabelled or +teacher.")
    return config.labels_only()


def _apply(study: Study, request: Request, start: RunConfig) -> RunConfig:
    """An alias's rules see the run as the overrides leave it."""
    config = dataclasses.replace(start, **request.overrides)
    checkpoint = study.find_checkpoint(config.backbone_name)
    if not request.is_after:
        config = control(config, checkpoint)
    for word in request.words:
        if changes := ALIASES[word]:
            known = vars(config) | vars(study.settle(config))
            run = types.SimpleNamespace(**known, layers=checkpoint.num_layers)
            values = {k: v.apply(run) if isinstance(v, Rule) else v for k, v in changes.items()}
            config = dataclasses.replace(config, **values)
    return config


def _require_effect(study: Study, request: Request, start: RunConfig, arm: RunConfig) -> None:
    """Refuses an arm that would train the same without one of its parts."""

    def training(config: RunConfig) -> Any:
        return study.settle(config), study.find_checkpoint(config.backbone_name).fingerprint

    whole = training(arm)
    for part, rest in request.without_each_part():
        same = False
        with contextlib.suppress(InputError):  # The other parts may need this one.
            same = training(_apply(study, rest, start)) == whole
        if same:
            raise InputError(
                f"The arm {request.name} would train the same without {part}, given the recipe "
                "and the flags, which apply to every arm."
            )
