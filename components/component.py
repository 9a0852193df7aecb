"""What all components have in common."""

import abc
import dataclasses
from collections.abc import Callable
from typing import Any, ClassVar

from after_tf.config.data_options import DataOptions
from after_tf.config.option import options_of
from after_tf.config.run_config import HardwareOptions, RunConfig
from after_tf.storage import locations
from components.artifacts import Artifact

DATA_OPTIONS = tuple(options_of(DataOptions))
_IGNORED = {*DATA_OPTIONS, *options_of(HardwareOptions), "backbone", "teacher", "output_dir"}


@dataclasses.dataclass(frozen=True)
class Component(abc.ABC):
    """`run` takes artifacts and `output`, a local folder, and returns an `OUTPUT` there.

    Attributes:
        RESUMES: Whether `run` carries on from what a killed run left in `output`.
    """

    OUTPUT: ClassVar[type[Artifact]]
    RESUMES: ClassVar[bool] = False
    run: ClassVar[Callable[..., Artifact]]

    def __init_subclass__(cls) -> None:
        """Artifacts in a bucket are downloaded for as long as `run` takes."""
        cls.run = locations.downloads()(cls.run)

    def parameters(self) -> dict[str, Any]:
        """All that decides the output, apart from the inputs and the code."""
        return dataclasses.asdict(self)

    def can_reuse(self, made: Artifact, **arguments: Any) -> bool:
        """Whether what it made of the same inputs, parameters and code will do again."""
        return True


def with_test_rows(config: RunConfig) -> RunConfig:
    """A dev file without a test file is kept for the gate, and other rows choose the model."""
    if config.dev_file and not config.test_file:
        return dataclasses.replace(config, dev_file=None, test_file=config.dev_file)
    return config


def training_options(config: RunConfig) -> dict[str, Any]:
    """The options that decide a model, given its examples and backbone, where they are set."""
    return {name: value for name, value in config.given().items() if name not in _IGNORED}
