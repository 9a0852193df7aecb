"""Exports a run, and prints the export's folder.

By default it publishes the run's SavedModel as the next numbered version. One that is missing or
damaged is first rebuilt from the run's model.keras. --format=onnx writes a folder that answers
without TensorFlow.
"""

import dataclasses
import sys
from collections.abc import Sequence

from after_tf.api import OnnxModel, Run
from after_tf.cli.command import Command, Given, tell
from after_tf.cli.shared_flags import TrainedRun
from after_tf.config.option import Check, Options, one_of, option, options_of

_ONNX = Check("--format=onnx", lambda flags: flags.format == "onnx")
_SAVED_MODEL = Check("--format=saved_model", lambda flags: flags.format == "saved_model")


@dataclasses.dataclass(frozen=True, kw_only=True)
class Flags(Options):
    """Exporting."""

    format: str = option("saved_model", "What to write.", check=one_of(("saved_model", "onnx")))
    serving_dir: str = option(
        None,
        "The folder that TF Serving watches. Without it, nothing is published.",
        needs=_SAVED_MODEL,
    )
    output_dir: str = option(
        None, "Gets the ONNX export. Default: onnx/ or onnx-int8/ in the run folder.", needs=_ONNX
    )
    int8: bool = option(
        False,
        "Rounds the model to 8 bits, which is quicker and a quarter of the size. Refused if it "
        "costs over half a point on held-out rows.",
        needs=_ONNX,
    )
    test_file: Sequence[str] = option(
        (), "Labelled files to check the export on, in place of the run's own rows.", needs=_ONNX
    )


def main(given: Given) -> None:
    flags, run = Flags.pick(given), Run(given["run_dir"])
    if flags.format == "saved_model":
        print(run.export(flags.serving_dir))
        return
    folder = run.export_onnx(flags.output_dir, int8=flags.int8, test_files=flags.test_file or None)
    if flags.int8:
        from after_tf.inference.int8_cost import Int8Cost

        tell(Int8Cost(**OnnxModel(folder).record["int8"]).sentence())
    print(folder)


EXAMPLE = "after-tf export --run_dir=runs/tickets --serving_dir=models/tickets"
COMMAND = Command(__doc__, EXAMPLE, options_of(TrainedRun, Flags), main)

if __name__ == "__main__":
    COMMAND.run(sys.argv[1:])
