"""A command that takes `--config`."""

import dataclasses
from collections.abc import Callable
from typing import TypeVar

from after_tf.cli.command import Command, Given
from after_tf.config.option import Options, option, options_of
from pipelines.config import PipelineConfig, read_config

Flags = TypeVar("Flags", bound="PipelineFlags")


@dataclasses.dataclass(frozen=True, kw_only=True)
class PipelineFlags(Options):
    """The pipeline."""

    config: str = option(None, "The pipeline's YAML file.", required=True)


def pipeline_command(
    name: str,
    description: str | None,
    flags: type[Flags],
    main: Callable[[PipelineConfig, Flags], None],
    more: str = "",
) -> Command:
    """`more` holds any other flags that its example needs."""

    def run(given: Given) -> None:
        chosen = flags.pick(given)
        main(read_config(chosen.config), chosen)

    example = f"after-tf-pipeline {name} --config=nightly.yaml {more}".rstrip()
    return Command(description, example, options_of(flags), run)
