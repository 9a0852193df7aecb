"""Whether removing the words of `predict --explain` lowers an answer more than random ones do.

It takes a run that gives one text one class, and a CSV file with a column `text`.
"""

import argparse
import time

import measuring
import numpy as np
import pandas as pd

import after_tf
from after_tf.inference.words import find_words, without

DRAWS = 3


def probabilities(model, texts, labels):
    answers = model.answers(texts)
    return np.array([a[f"probability_{label}"] for a, label in zip(answers, labels, strict=True)])


def shorter(text, words, generator):
    """The text without these words, and then without as many others, drawn at random."""
    spans = find_words([text])
    top = [s for s in spans if any(0 <= s.start - w["start"] < len(w["word"]) for w in words)]
    draws = (sorted(generator.choice(len(spans), len(top), replace=False)) for _ in range(DRAWS))
    return [without((text,), each)[0] for each in (top, *([spans[i] for i in d] for d in draws))]


def measure(model, texts):
    model.answers(texts[:1], explain=True)
    start = time.process_time()
    answers = model.answers(texts, explain=True)
    seconds, generator = time.process_time() - start, np.random.default_rng(0)
    labels = [answer["prediction"] for answer in answers]
    start = time.process_time()
    whole = probabilities(model, texts, labels).mean()
    times = seconds / (time.process_time() - start)
    print(f"{len(texts)} rows: {seconds / len(texts):.3f} s of CPU each, {times:.0f} predictions")
    rows = []
    for count in (1, 3):
        each = zip(texts, answers, strict=True)
        cut = [
            x for text, answer in each for x in shorter(text, answer["words"][:count], generator)
        ]
        left = probabilities(model, cut, np.repeat(labels, 1 + DRAWS)).reshape(len(texts), -1)
        top, random = left[:, 0], left[:, 1:].mean(1)
        means = (f"{value:.3f}" for value in (whole, top.mean(), random.mean()))
        rows.append([str(count), *means, f"{(top < random).mean():.0%}"])
    measuring.print_table(["words", "whole", "without the top", "without random", "lower"], rows)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("run_dir")
    parser.add_argument("file")
    parser.add_argument("--rows", type=int, default=200)
    parser.add_argument("--least_words", type=int, default=1)
    flags = parser.parse_args()
    texts = pd.read_csv(flags.file, keep_default_na=False).text
    texts = [text for text in texts if len(find_words([text])) >= flags.least_words]
    measure(after_tf.load(flags.run_dir), texts[: flags.rows])
