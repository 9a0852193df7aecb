"""Takes a plan to a finished folder, starting TensorFlow only if there is work left."""

from after_tf.runtime import import_tensorflow
from after_tf.training.plan import RunPlan


def launch(plan: RunPlan, *, quiet: bool = False) -> None:
    from after_tf.training.progress import Progress

    progress, folder = Progress(quiet), plan.folder
    with folder.claim(plan.identity):
        if folder.metrics.exists() and folder.saved_model.exists():
            progress.say(f"{folder.path} is already finished.")
        else:
            import_tensorflow()
            from after_tf.training.fine_tuning import complete_run

            complete_run(plan, progress)
        folder.drop_checkpoint_weights()
