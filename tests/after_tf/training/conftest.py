import pytest
import tensorflow as tf

from after_tf import RunConfig
from after_tf.training.plan import plan_run
from after_tf.training.trainer import Trainer


@pytest.fixture(scope="session")
def make_trainer(tiny_bert):
    """From `train`'s flags, on one device. The task is the demo, unless a file is given."""

    def make(precision="float32", backbone=tiny_bert, **flags):
        task = None if "train_file" in flags else "demo"
        plan = plan_run(RunConfig(task=task, backbone=backbone, **flags))
        return Trainer(plan, tf.distribute.get_strategy(), precision)

    return make
