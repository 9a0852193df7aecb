import json
import subprocess
import sys

import numpy as np

# Logical devices can be set only before TensorFlow starts, hence a process of its own. The demo's
# 300 rows in batches of 299 end each epoch on a batch of one row, which leaves a replica empty.
SCRIPT = """
import sys
import numpy as np
import tensorflow as tf
cpu, = tf.config.list_physical_devices("CPU")
tf.config.set_logical_device_configuration(cpu, [tf.config.LogicalDeviceConfiguration()] * 2)
from after_tf import RunConfig, fine_tune
from after_tf.training.hardware import make_strategy
from after_tf.training.plan import plan_run
from after_tf.training.progress import Progress
from after_tf.training.trainer import Trainer

assert make_strategy("mirrored").num_replicas_in_sync == 2
for auxiliary, batch_size in (("demo", 7), ("none", 299)):
    flags = dict(task="demo", backbone="bert-tiny", recipe="paper", dropout=0, max_steps=4,
                 learning_rate=1e-4, auxiliary=auxiliary, batch_size=batch_size,
                 precision="float32")
    for count in (1, 2):
        name = f"{sys.argv[1]}/{auxiliary}-{count}"
        config = RunConfig(**flags, strategy="mirrored", output_dir=name)
        if (auxiliary, count) == ("demo", 2):
            model = fine_tune(config).load_model()
        else:
            strategy = tf.distribute.MirroredStrategy(["CPU:0", "CPU:1"][:count])
            model = Trainer(plan_run(config), strategy, "float32", Progress()).fit()
        np.save(name + ".npy", np.concatenate([w.numpy() for w in model.weights], axis=None))
"""


def test_one_and_two_devices_give_the_same_weights(tmp_path):
    done = subprocess.run([sys.executable, "-c", SCRIPT, tmp_path], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert "2 devices" in done.stderr
    for name in ("demo", "none"):
        one, two = (np.load(tmp_path / f"{name}-{count}.npy") for count in (1, 2))
        np.testing.assert_allclose(one, two, atol=5e-6, equal_nan=False)
        state = json.loads((tmp_path / f"{name}-2/checkpoints/state.json").read_text())
        assert state["best_step"] > 2
