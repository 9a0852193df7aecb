"""The options of `domains`."""

import dataclasses

from after_tf.config.option import Check, Options, PathLike, at_least, option
from after_tf.config.run_config import RUN_OPTIONS, RunConfig

_BACKBONE = Check("--masked_lm, --probe or --run_dir", lambda measures: measures.needs_backbone)
_TOKENIZER = Check(
    "--masked_lm, or --probe with no --run_dir",
    lambda measures: measures.masked_lm or (measures.probe and not measures.run_dir),
)


@dataclasses.dataclass(frozen=True, kw_only=True)
class ModelMeasures(Options):
    """Measures that need the backbone."""

    masked_lm: bool = option(False, "Adds the backbone's masked-LM loss on each text.")
    probe: bool = option(False, "Adds how well a linear probe tells task from corpus.")
    run_dir: PathLike | None = option(None, "Probes this run's encoder, before and after it.")
    sample_rows: int = option(
        500, "The rows of each text that the backbone reads.", check=at_least(10), needs=_BACKBONE
    )

    @property
    def needs_backbone(self) -> bool:
        return bool(self.masked_lm or self.probe or self.run_dir)

    def check_flags(self, config: RunConfig) -> None:
        RUN_OPTIONS["backbone"].require(_BACKBONE, config.backbone, self)
        RUN_OPTIONS["max_length"].require(_TOKENIZER, config.max_length, self)
