"""A command that takes `--config`."""

from collections.abc import Callable

from absl import flags

from after_tf.cli.command import Command
from pipelines.config import PipelineConfig, read_config


def pipeline_command(
    description: str | None,
    main: Callable[[PipelineConfig, flags.FlagValues], None],
    define_flags: Callable[[flags.FlagValues], None] = lambda _: None,
) -> Command:
    def define_all(values: flags.FlagValues) -> None:
        flags.DEFINE_string("config", None, "The pipeline's YAML file.", flag_values=values)
        define_flags(values)

    return Command(
        description, define_all, lambda v: main(read_config(v.config), v), required=["config"]
    )
