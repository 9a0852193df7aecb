"""Writes the pipeline for Kubeflow Pipelines or Vertex AI, and prints the file's path."""

import dataclasses
import sys

from after_tf.config.option import option
from after_tf.errors import InputError
from after_tf.storage import locations
from pipelines.command import PipelineFlags, pipeline_command
from pipelines.config import PipelineConfig
from pipelines.kubeflow import compile_pipeline


@dataclasses.dataclass(frozen=True, kw_only=True)
class Flags(PipelineFlags):
    """Compiling."""

    output: str = option("pipeline.yaml", "The file to write.")


def main(config: PipelineConfig, flags: Flags) -> None:
    text, output = compile_pipeline(config), locations.locate(flags.output)
    # Such as the config itself, which may well be called pipeline.yaml.
    if output.is_dir() or (
        output.exists() and not output.read_bytes().startswith(text.partition("\n")[0].encode())
    ):
        raise InputError(f"{output} exists, and is no compiled pipeline. Choose another --output.")
    locations.write_text(output, text)
    print(output)


COMMAND = pipeline_command("compile", __doc__, Flags, main)

if __name__ == "__main__":
    COMMAND.run(sys.argv[1:])
