"""Times a training step of after_tf and of stock KerasNLP on the same real batches.

python benchmarks/step_speed.py [--backbone=bert-base-uncased] [--task=sst2] [--steps=6]

A batch is 14 task rows and 14 of news, read from AFTER_TF_DATA_DIR. Each contender has a process
of its own, and meets every shape once before the timed pass, so that compiling is left out.
"""

import argparse
import contextlib
import json
import resource
import statistics
import subprocess
import sys
import time

from after_tf.config import RunConfig
from after_tf.runtime import import_tensorflow

CONTENDERS = ("stock", "float32", "auto")


def stock_step(model):
    """The KerasNLP backbone padded to 128, in float32, with Keras's AdamW and `train_on_batch`."""
    import keras
    import tensorflow as tf

    backbone = model.encoder.backbone
    pooled = backbone(backbone.input)["pooled_output"]
    task = model.task_head(keras.layers.Dropout(0.1)(pooled))
    domain = model.domain_head(model.reversal(keras.layers.Dropout(0.1)(pooled)))
    stock = keras.Model(backbone.input, [task, domain])
    loss = keras.losses.SparseCategoricalCrossentropy(from_logits=True)
    stock.compile(keras.optimizers.AdamW(2e-5, global_clipnorm=1.0), [loss, loss])

    def step(inputs, targets):
        padded = {k: tf.pad(v, [[0, 0], [0, 128 - v.shape[1]]]) for k, v in inputs.items()}
        main = tf.cast(targets["domain"] == 0, tf.float32)
        stock.train_on_batch(padded, [targets["task"], targets["domain"]], [2 * main, main * 0 + 1])

    return step


def measure(options):
    import_tensorflow()
    import tensorflow as tf

    from after_tf.backbones.families import load_encoder, load_tokenizer
    from after_tf.backbones.summation import fixed_summation_order
    from after_tf.data.batches import tokenize, training_batches
    from after_tf.models.after_model import AfterModel
    from after_tf.training.hardware import choose_precision
    from after_tf.training.optimizer import AdamW
    from after_tf.training.plan import plan_run
    from after_tf.training.step import TrainStep

    plan = plan_run(RunConfig(task=options.task, backbone=options.backbone, recipe="paper"))
    encode, train = load_tokenizer(plan.checkpoint, 128).encode, plan.data.splits["train"]
    main, auxiliary = tokenize(encode, train.texts), tokenize(encode, [plan.auxiliary])
    dataset = training_batches(main, train.labels, auxiliary, batch_size=14, seed=0)
    batches = list(dataset.take(options.steps))
    model = AfterModel(load_encoder(plan.checkpoint), plan.data.task.num_outputs)
    if options.contender == "stock":
        name, step, warm_up = "stock KerasNLP, float32", stock_step(model), batches[:1]
    else:
        model.encoder.dtype_policy = precision = choose_precision(options.contender)
        optimizer = AdamW(model.trainable_variables, plan.settings)
        strategy = tf.distribute.get_strategy()
        update = TrainStep(
            model, optimizer, strategy, dataset.element_spec, adversarial=True, seed=0
        )
        name, step, warm_up = f"after_tf, {precision}", lambda *b: update(*b, 0, 2e-5), batches
    seconds = []
    with contextlib.nullcontext() if options.contender == "stock" else fixed_summation_order():
        for batch in [*warm_up, *batches]:
            start = time.perf_counter()
            step(*batch)
            seconds.append(time.perf_counter() - start)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 / 1e9
    print(json.dumps([name, statistics.median(seconds[len(warm_up) :]), peak]))


def compare():
    print("| step | median seconds | speed-up | peak memory, GB |\n| --- | --- | --- | --- |")
    baseline = None
    for contender in CONTENDERS:
        command = [sys.executable, *sys.argv, f"--contender={contender}"]
        name, seconds, peak = json.loads(subprocess.check_output(command))
        baseline = baseline or seconds
        print(f"| {name} | {seconds:.2f} | {baseline / seconds:.1f}x | {peak:.1f} |", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--backbone", default="bert-base-uncased")
    parser.add_argument("--task", default="sst2")
    parser.add_argument("--steps", type=int, default=6)
    parser.add_argument("--contender", choices=CONTENDERS)
    arguments = parser.parse_args()
    measure(arguments) if arguments.contender else compare()
