"""Lists past runs, oldest first, and how each ended."""

import dataclasses
import json
import sys

from absl import flags

from pipelines.command import pipeline_command
from pipelines.config import PipelineConfig
from pipelines.store import Execution, Store


def outcome(executions: list[Execution]) -> tuple[str, str]:
    """A word and a sentence."""
    last = executions[-1]
    if last.status in ("refused", "failed"):
        return last.status, f"{last.step}: {last.message}"
    if last.step != "pusher" or last.status == "running":
        return "unfinished", f"killed or still running, at {last.step}"
    return "done", last.message


def define_flags(values: flags.FlagValues) -> None:
    flags.DEFINE_bool("json", False, "A JSON line a run, with every step.", flag_values=values)


def main(config: PipelineConfig, values: flags.FlagValues) -> None:
    for run_id, executions in Store(config.root).runs().items():
        status, message = outcome(executions)
        if values.json:
            steps = [dataclasses.asdict(execution) for execution in executions]
            print(json.dumps({"run": run_id, "status": status, "steps": steps}, ensure_ascii=False))
        else:
            seconds = sum(execution.seconds for execution in executions)
            print(f"{run_id}  {status:10} {seconds:6.0f} s  {message}")


COMMAND = pipeline_command(__doc__, main, define_flags)

if __name__ == "__main__":
    COMMAND.run(sys.argv[1:])
