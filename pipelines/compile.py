"""Writes the pipeline for Kubeflow Pipelines or Vertex AI, and prints the file's path."""

import sys

from absl import flags

from after_tf.errors import InputError
from after_tf.storage import locations
from pipelines.command import pipeline_command
from pipelines.config import PipelineConfig
from pipelines.kubeflow import compile_pipeline


def define_flags(values: flags.FlagValues) -> None:
    flags.DEFINE_string("output", "pipeline.yaml", "The file to write.", flag_values=values)


def main(config: PipelineConfig, values: flags.FlagValues) -> None:
    text, output = compile_pipeline(config), locations.locate(values.output)
    # Such as the config itself, which may well be called pipeline.yaml.
    if output.is_dir() or (
        output.exists() and not output.read_bytes().startswith(text.partition("\n")[0].encode())
    ):
        raise InputError(f"{output} exists, and is no compiled pipeline. Choose another --output.")
    locations.write_text(output, text)
    print(output)


COMMAND = pipeline_command(__doc__, main, define_flags)

if __name__ == "__main__":
    COMMAND.run(sys.argv[1:])
