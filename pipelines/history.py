"""Lists past runs, oldest first, and how each ended."""

import dataclasses
import json
import sys

from after_tf.config.option import option
from pipelines.command import PipelineFlags, pipeline_command
from pipelines.config import PipelineConfig
from pipelines.store import Execution, Store


def outcome(executions: list[Execution]) -> tuple[str, str]:
    """A word and a sentence."""
    last = executions[-1]
    if last.status in ("refused", "failed"):
        return last.status, f"{last.step}: {' '.join(last.message.splitlines())}"
    if last.step != "pusher" or last.status == "running":
        return "unfinished", f"killed or still running, at {last.step}"
    if any(execution.step == "override" for execution in executions):
        return "done", f"{last.message}, by a person's override of the gate"
    return "done", last.message


@dataclasses.dataclass(frozen=True, kw_only=True)
class Flags(PipelineFlags):
    """Listing."""

    json: bool = option(False, "A JSON line a run, with every step.")


def main(config: PipelineConfig, flags: Flags) -> None:
    for run_id, executions in Store(config.root).runs().items():
        status, message = outcome(executions)
        if flags.json:
            steps = [dataclasses.asdict(execution) for execution in executions]
            print(json.dumps({"run": run_id, "status": status, "steps": steps}, ensure_ascii=False))
        else:
            seconds = sum(execution.seconds for execution in executions)
            print(f"{run_id}  {status:10} {seconds:6.0f} s  {message}")


COMMAND = pipeline_command("history", __doc__, Flags, main)

if __name__ == "__main__":
    COMMAND.run(sys.argv[1:])
