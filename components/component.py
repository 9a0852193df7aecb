"""What all components have in common."""

import abc
import dataclasses
from collections.abc import Callable
from typing import Any, ClassVar

from after_tf.config import FILE_OPTIONS, RunConfig
from components.artifacts import Artifact

DATA_OPTIONS = (
    "task",
    *FILE_OPTIONS,
    "normalize_tweets",
    "data_dir",
    "auxiliary",
    "deployment_file",
)
# A backbone counts by its files. The others say how the work is laid out, not what it is.
_IGNORED = ("backbone", "strategy", "accumulation_steps", "static_shapes", "checkpoint_steps")


@dataclasses.dataclass(frozen=True)
class Component(abc.ABC):
    """`run` takes artifacts and `output`, a local folder, and returns an `OUTPUT` there.

    Attributes:
        RESUMES: Whether `run` carries on from what a killed run left in `output`.
    """

    OUTPUT: ClassVar[type[Artifact]]
    RESUMES: ClassVar[bool] = False
    run: ClassVar[Callable[..., Artifact]]

    def parameters(self) -> dict[str, Any]:
        """All that decides the output, apart from the inputs and the code."""
        return dataclasses.asdict(self)


def training_options(config: RunConfig) -> dict[str, Any]:
    """The options that decide a model, given its examples and backbone, where they are set."""
    return {
        field.name: value
        for field in dataclasses.fields(config)
        if field.name not in (*DATA_OPTIONS, *_IGNORED, "output_dir")
        and (value := getattr(config, field.name)) != field.default
    }
