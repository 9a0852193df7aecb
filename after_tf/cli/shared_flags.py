"""Flags that several commands take."""

import dataclasses

from after_tf.config.option import Option, option, options_of
from after_tf.config.reading_options import READING_OPTIONS
from after_tf.config.run_config import RUN_OPTIONS, ThresholdOptions


@dataclasses.dataclass
class TrainedRun:
    """The trained run."""

    run_dir: str = option(None, "The folder that train wrote.", required=True)


@dataclasses.dataclass
class TrainedModel:
    """The model."""

    run_dir: str = option(
        None,
        "The folder that train wrote, an ONNX export, a serving folder or one of its versions.",
        required=True,
    )


@dataclasses.dataclass
class Writing:
    """Writing the file."""

    formula_guard: bool = option(
        True,
        "In CSV and TSV, puts an apostrophe before a text that a spreadsheet would run as a "
        "formula. Turn it off where only programs read the file.",
    )


@dataclasses.dataclass
class DryRun:
    """Trying it out."""

    dry_run: bool = option(False, "Checks the data and the flags, says what it found, and stops.")


def with_run_options(*classes: type, only: tuple[str, ...] = ()) -> dict[str, Option]:
    """The options of these classes, then those of a run that they do not declare themselves.

    Without `only`, it is all that a study's runs take. Those are not served, so have no threshold.
    """
    own = options_of(*classes)
    return own | {
        name: each
        for name, each in RUN_OPTIONS.items()
        if name not in own and (name in only if only else name not in options_of(ThresholdOptions))
    }


READING = ("text_columns", *READING_OPTIONS)
