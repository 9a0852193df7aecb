"""What a run will cost in time and memory, and what to do when that is too much."""

import contextlib
import resource
from collections.abc import Iterator, Mapping
from pathlib import Path

import numpy as np
import tensorflow as tf

from after_tf.data.batches import Stream, Tokens
from after_tf.errors import AfterError
from after_tf.training.distribution import hardware
from after_tf.training.plan import RunPlan
from after_tf.training.resuming import Checkpoints

_LONG_RUN_SECONDS = 3600
_QUICKER_BACKBONES = (("minilm", 6, 384), ("bert-tiny", 2, 128))
_MATMUL_SHARE = 0.6  # Of a run's time on a CPU, roughly.
_STATES_THAT_REPAY = 4e8  # Tokens, times layers, times width.
_LESS_MEMORY = (
    "With large batches or long texts, raise --accumulation_steps, which resumes the same run. Or "
    "start one with --lora_rank=8, a lower --max_length or a smaller --backbone."
)


@contextlib.contextmanager
def memory_errors() -> Iterator[None]:
    try:
        yield
    except (tf.errors.ResourceExhaustedError, MemoryError) as error:
        raise AfterError(f"Training ran out of memory. {_LESS_MEMORY}") from error


def repays_compiling(plan: RunPlan, streams: Mapping[str, Stream]) -> bool:
    """XLA takes about ten seconds of a CPU to compile the kernels for every shape that a run meets.

    Compiled kernels also keep less for the backward pass, so large batches get them in any run.
    """
    states = _batch_tokens(plan, streams) * plan.checkpoint.num_layers * plan.checkpoint.width
    return bool(states * max(plan.settings.steps, 128) > _STATES_THAT_REPAY)


def _batch_tokens(plan: RunPlan, streams: Mapping[str, Stream]) -> float:
    labelled = streams["labelled"].tokens
    row = sum(
        each.ratio
        * min(each.tokens.lengths.mean(), labelled.lengths.mean() if each.crop else np.inf)
        for each in streams.values()
    )
    return row * min(plan.settings.batch_size, len(labelled))


def advise(
    plan: RunPlan,
    streams: Mapping[str, Stream],
    dev: Tokens | None,
    precision: str,
    trained_weights: int,
    workers: int,
) -> list[str]:
    """Warnings for a run on a CPU, where Linux kills a process that runs out of memory."""
    settings, layers, width = plan.settings, plan.checkpoint.num_layers, plan.checkpoint.width
    updates = settings.steps - Checkpoints(plan.folder.checkpoints).state().step
    if not updates:
        return []
    batch = _batch_tokens(plan, streams)
    # Scoring costs a third of training, and dev is scored twice more at the end.
    scoring = (updates // settings.evaluation_steps + 2) * (dev.lengths.sum() if dev else 0) / 3
    advice = [
        quicker_choice(batch * updates + scoring, layers, width, hardware.matmul_rate(precision))
    ]

    # A layer keeps about 20 numbers for each token and unit of width, for the backward pass.
    size = 4 if precision == "float32" else 2
    turns = plan.config.batch_parts(settings)
    needed = batch / turns / workers * layers * width * 20 * size
    needed += trained_weights * (size + 4 * (turns > 1))  # Gradients, and their sum over turns.
    if needed > (free := _free_memory()):
        advice.append(
            f"A batch needs roughly {needed / 1e9:.1f} GB of memory and {free / 1e9:.1f} GB is "
            f"free, so this run is likely to be killed. {_LESS_MEMORY}"
        )
    return [line for line in advice if line]


def _free_memory() -> float:
    """Bytes, within the limits of the process and its container."""
    set_limits = (resource.getrlimit(k)[0] for k in (resource.RLIMIT_AS, resource.RLIMIT_DATA))
    limits = [np.inf, *(limit for limit in set_limits if limit != resource.RLIM_INFINITY)]
    with contextlib.suppress(OSError, ValueError):
        limits.append(int(Path("/sys/fs/cgroup/memory.max").read_text()))
    free = min(limits) - resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024
    with contextlib.suppress(OSError):
        kilobytes = Path("/proc/meminfo").read_text().partition("MemAvailable:")[2].split()[0]
        free = min(free, int(kilobytes) * 1024)
    return max(free, 0)


def quicker_choice(tokens: float, layers: int, width: int, matmul_rate: float) -> str | None:
    """Advice, if training on this many tokens would keep a CPU busy for over an hour."""

    def seconds(layers: int, width: int) -> float:
        # A layer has 12 width^2 weights, each used in 6 operations a token.
        return 72 * (layers - 0.8) * width**2 * tokens / (matmul_rate * _MATMUL_SHARE)

    expected = seconds(layers, width)
    if expected < _LONG_RUN_SECONDS:
        return None
    smaller = [
        f"--backbone={name}" for name, *size in _QUICKER_BACKBONES if seconds(*size) < expected
    ]
    choices = ", ".join([*smaller, "or fewer updates with --max_steps"])
    return f"This will take roughly {expected / 3600:.1f} hours on this CPU. Quicker: {choices}."
