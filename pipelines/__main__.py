"""`after-tf-pipeline <command>`."""

import sys

from after_tf.cli.dispatch import dispatch

COMMANDS = {
    "run": "retrain if anything changed, and push if the gate agrees (the default)",
    "history": "list past runs",
    "trace": "show the data and artifacts behind a version",
    "override": "push the model that the gate last refused, this once",
    "rollback": "serve an earlier model again, and push nothing until released",
    "release": "let the pipeline push again after a rollback",
    "prune": "delete old artifacts",
    "compile": "write the pipeline for Kubeflow Pipelines or Vertex AI",
    "schedule": "create its recurring run there",
}


def main() -> None:
    arguments = sys.argv[1:]
    if any(a.startswith("--config") for a in arguments) and arguments[0].startswith("-"):
        arguments = ["run", *arguments]
    dispatch("after-tf-pipeline", "pipelines", COMMANDS, arguments)


if __name__ == "__main__":
    main()
