"""Takes a plan to a finished folder, starting TensorFlow only if there is work left."""

from typing import TYPE_CHECKING

from after_tf.errors import InputError
from after_tf.runtime import import_tensorflow
from after_tf.storage import digests
from after_tf.training.interruption import resumable
from after_tf.training.plan import RunPlan

if TYPE_CHECKING:
    from after_tf.training.progress import Progress


def launch(plan: RunPlan, *, quiet: bool = False) -> bool:
    """Returns whether this process is the chief, which alone has the folder."""
    from after_tf.training.progress import Progress

    if plan.config.strategy == "multi_worker":
        return _with_other_workers(plan, Progress(quiet))
    _lead(plan, Progress(quiet))
    return True


def _lead(plan: RunPlan, progress: "Progress") -> None:
    folder = plan.folder
    with folder.claim(plan.identity), resumable(progress.say):
        if folder.has_results() and folder.saved_model.exists():
            progress.say(f"{folder.path} is already finished.")
        else:
            import_tensorflow()
            from after_tf.training.fine_tuning import complete_run

            complete_run(plan, progress)
        folder.drop_checkpoint_weights()
        _follow_min_precision(plan, progress)


def _follow_min_precision(plan: RunPlan, progress: "Progress") -> None:
    """A command that is repeated with another value changes the threshold, and nothing else."""
    if (wanted := plan.config.min_precision) is None:
        return
    records = plan.folder.read_config(), plan.folder.read_metrics()
    if any((each.get("acceptance") or {}).get("min_precision", 0) != wanted for each in records):
        from after_tf.training.thresholding import set_threshold

        progress.say("Setting the threshold anew.")
        set_threshold(plan.folder, wanted)


def _with_other_workers(plan: RunPlan, progress: "Progress") -> bool:
    import_tensorflow()
    from after_tf.training.distribution import hardware
    from after_tf.training.distribution.workers import Workers

    progress.say("Waiting for the other workers.")
    workers = Workers(hardware.make_strategy("multi_worker"))
    with workers.failures():
        layout = plan.config.accumulation_steps, plan.config.static_shapes
        digest = digests.of_value([plan.identity, layout])
        if not workers.all_agree(workers.from_chief(digest) == digest):
            raise InputError("The workers' flags, data or backbones differ. Give all the same.")
        # The chief sends a precision if there is training to do, and None when it has finished.
        # No worker leaves before that, as TensorFlow would take it for a crash.
        if workers.is_chief:
            _lead(plan, progress)
            workers.from_chief(None)
        else:
            from after_tf.training import self_training
            from after_tf.training.trainer import Trainer

            while precision := workers.from_chief(None):
                progress.say("Training. The chief shows the progress and writes the run folder.")
                trainer = Trainer(plan, workers.strategy, precision)
                trainer.loop.follow()
                if plan.self_trains:
                    self_training.follow(plan, trainer, workers)
    return workers.is_chief
