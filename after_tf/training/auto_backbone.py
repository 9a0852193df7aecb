"""`--backbone=auto`: the best encoder that suits the language, the data and the machine."""

import dataclasses

import numpy as np
import pycld2

from after_tf.config.run_config import RunConfig
from after_tf.data.run_data import RunData
from after_tf.runtime import machine_has_gpu

_LARGE, _SMALL, _STUDENT, MULTILINGUAL = "e5-base", "e5-small", "minilm-l3", "multilingual-minilm"
_MOST_CPU_BYTES = 100_000  # Of training text for the large one: a few minutes of a CPU.
_MOST_FOREIGN = 0.2
_SAMPLED_ROWS, _SAMPLED_CHARACTERS = 500, 1000


@dataclasses.dataclass(frozen=True)
class Choice:
    """`reason` is None if the backbone was named."""

    name: str
    reason: str | None = None


def candidates(config: RunConfig) -> tuple[str, ...]:
    """What `auto` chooses from."""
    return (_STUDENT, MULTILINGUAL) if config.teacher else (_LARGE, _SMALL, MULTILINGUAL)


def choose_backbone(config: RunConfig, run_data: RunData, earlier: str | None = None) -> Choice:
    """`earlier` is the backbone of a model that this one goes on from, and is kept.

    The language is that of the labelled text and of any that the model will meet.
    """
    if not config.chooses_backbone:
        return Choice(config.backbone_name)
    if earlier:
        return Choice(earlier, "as before")
    data = run_data.labelled
    texts = [text for column in data.task.prose(data.splits["train"].texts) for text in column]
    met = run_data.auxiliary_texts if config.deployment_file else []
    foreign, language = max(_foreign_share(each) for each in (texts, met) if each)
    if foreign > _MOST_FOREIGN:
        return Choice(MULTILINGUAL, f"{foreign:.0%} of the text is not English, but {language}")
    if config.teacher:
        return Choice(_STUDENT, "English text, and a teacher")
    if config.strategy == "tpu" or machine_has_gpu():
        return Choice(_LARGE, "English text, and an accelerator")
    if sum(map(len, texts)) <= _MOST_CPU_BYTES:
        return Choice(_LARGE, "English text, and little enough of it for a CPU")
    return Choice(_SMALL, f"English text; {_LARGE} would take a CPU three times as long")


def _foreign_share(texts: list[str]) -> tuple[float, str]:
    """Among the sampled text whose language can be told, and the commonest other language."""
    sizes: dict[str, int] = {}
    for row in np.unique(np.linspace(0, len(texts) - 1, _SAMPLED_ROWS, dtype=int)):
        letters = "".join(
            filter(str.isprintable, " ".join(texts[row][:_SAMPLED_CHARACTERS].split()))
        )
        _, size, ((language, code, *_), *_) = pycld2.detect(
            letters, isPlainText=True, bestEffort=True
        )
        if code != "un":
            sizes[language] = sizes.get(language, 0) + size
    english = sizes.pop("ENGLISH", 0)
    if not sizes:
        return 0.0, ""
    foreign = sum(sizes.values())
    return foreign / (foreign + english), max(sizes, key=sizes.__getitem__).capitalize()
