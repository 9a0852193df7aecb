"""Calls a function in a process of its own, which gives all its memory back when it ends."""

import dataclasses
import importlib
import json
import os
import subprocess
import sys
import threading
from collections.abc import Callable
from pathlib import Path
from typing import Any

from after_tf.errors import AfterError, InputError
from after_tf.runtime import file_errors, import_tensorflow, own_process
from after_tf.storage import disk

_OUTCOME, _FAILURE = "outcome.json", "failure.json"


def call_apart(function: Callable[..., Any], folder: Path, *arguments: Any) -> Any:
    """The arguments and the result travel as JSON, a dataclass as its fields.

    A result that `folder` has from this function is not made again.
    """
    outcome = folder / _OUTCOME
    if not (outcome.exists() and function.__name__ in disk.read_json(outcome)):
        disk.remove(folder / _FAILURE)
        request = [function.__module__, function.__name__, folder, arguments]
        command = [sys.executable, "-P", "-m", __name__, json.dumps(request, default=_encode)]
        environment = {**os.environ, "PYTHONPATH": os.pathsep.join(filter(None, sys.path))}
        with subprocess.Popen(command, stdin=subprocess.PIPE, env=environment) as process:
            status = process.wait()
        if status == InputError.exit_status:
            raise InputError(disk.read_json(folder / _FAILURE))
        if status:
            raise AfterError(f"The trial in {folder} failed with exit status {status}.")
    return disk.read_json(outcome)[function.__name__]


def _encode(value: Any) -> Any:
    return vars(value) if dataclasses.is_dataclass(value) else os.fspath(value)


def _exit_with_parent() -> None:
    os.read(sys.stdin.fileno(), 1)  # Returns when the parent's end of the pipe closes.
    os._exit(1)


if __name__ == "__main__":
    own_process()
    threading.Thread(target=_exit_with_parent, daemon=True).start()
    _module, _name, _folder, _arguments = json.loads(sys.argv[1])
    try:
        with file_errors():
            import_tensorflow()
            _result = getattr(importlib.import_module(_module), _name)(*_arguments)
            with disk.staged(Path(_folder, _OUTCOME)) as _partial:
                _partial.write_text(json.dumps({_name: _result}, default=_encode))
    except InputError as _error:
        disk.write_json(Path(_folder, _FAILURE), str(_error))
        sys.exit(_error.exit_status)
    except (AfterError, OSError) as _error:
        sys.exit(f"Error: {_error}")
    except KeyboardInterrupt:  # The parent gets it too, and says so.
        sys.exit(130)
