"""The options of `curve`."""

import dataclasses
import math
import re
from collections.abc import Sequence

from after_tf.config.option import Check, one_of, option
from after_tf.studies.engine.options import ScoringOptions, seeds_option

PUBLISHED_SIZES = (100, 200, 500, 1000, 3000, 7000)
_FORMS = (
    "majority, tfidf, vectors:FILE, frozen:NAME, finetune:BACKBONE or after:BACKBONE; + stacks "
    "vectors and frozen ones"
)


def stacked(model: str) -> list[str]:
    """The parts that `+` joins. A file's name may have one too."""
    return re.split(r"\+(?=[a-z]+:|tfidf$|majority$)", model)


def _is_model(model: str) -> bool:
    if len(parts := stacked(model)) > 1:
        return all(re.fullmatch("(vectors|frozen):.+", part) for part in parts)
    return bool(re.fullmatch("majority|tfidf|(vectors|frozen|finetune|after):.+", model))


@dataclasses.dataclass(frozen=True, kw_only=True)
class CurveOptions(ScoringOptions):
    """The curve."""

    models: Sequence[str] = option(
        ("tfidf", "finetune:auto"),
        f"Comma-separated: {_FORMS}. majority is always run.",
        check=Check(_FORMS, _is_model),
    )
    sizes: Sequence[str | int] = option(
        (),
        f"Numbers of labels, comma-separated. Default: {','.join(map(str, PUBLISHED_SIZES))},all.",
        check=Check("numbers above 1, or all", lambda n: re.fullmatch(r"all|[1-9]\d{0,9}", str(n))),
    )
    seeds: int = seeds_option(3, "samples of each size")
    score_on: str = option(
        "test", "test, or dev while you are still trying settings.", check=one_of(("test", "dev"))
    )
    metric: str | None = option(
        None, "What the advice goes by. Default: the task's headline one, or else accuracy."
    )
    target: float | None = option(
        None,
        "The score to reach. Default: nearly the best found.",
        check=Check("a score of at most 1, such as 0.9", lambda score: -math.inf < score <= 1),
    )
