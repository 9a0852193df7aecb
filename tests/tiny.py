"""A checkpoint with random weights that loads and trains in moments."""

import json
import re
import string

import numpy as np
import safetensors.numpy

from after_tf.data.catalogue.named_tasks import DEMO_FOLDER

WIDTH, LAYERS = 32, 2


def write_bert(folder, seed=0):
    """A BERT with a masked-LM head. It knows the demo's words, and spells out other ASCII ones."""
    text = " ".join(path.read_text() for path in DEMO_FOLDER.glob("*.t*")).lower()
    letters = string.ascii_lowercase + string.digits
    words = {*re.findall("[a-z]+", text), *letters, *string.punctuation}
    vocabulary = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *sorted(words)]
    vocabulary += [f"##{letter}" for letter in letters]

    matrices = {
        "bert.pooler.dense": (WIDTH, WIDTH),
        "cls.predictions.transform.dense": (WIDTH, WIDTH),
    }
    norms = ["bert.embeddings.LayerNorm", "cls.predictions.transform.LayerNorm"]
    for layer in (f"bert.encoder.layer.{index}" for index in range(LAYERS)):
        for name in ("self.query", "self.key", "self.value", "output.dense"):
            matrices[f"{layer}.attention.{name}"] = (WIDTH, WIDTH)
        matrices[f"{layer}.intermediate.dense"] = (2 * WIDTH, WIDTH)
        matrices[f"{layer}.output.dense"] = (WIDTH, 2 * WIDTH)
        norms += [f"{layer}.attention.output.LayerNorm", f"{layer}.output.LayerNorm"]

    generator = np.random.default_rng(seed)
    tensors = {"cls.predictions.bias": np.zeros(len(vocabulary))}
    for name, rows in {"word": len(vocabulary), "position": 512, "token_type": 2}.items():
        table = generator.normal(0, 0.02 if name == "word" else 0.005, (rows, WIDTH))
        tensors[f"bert.embeddings.{name}_embeddings.weight"] = table
    # The first token starts as little but a bag of words: it has no embedding of its own, attends
    # evenly, and the matrices on the way from the words to the pooler are close to the identity.
    tensors["bert.embeddings.word_embeddings.weight"][vocabulary.index("[CLS]")] = 0
    for name, shape in matrices.items():
        tensors[f"{name}.weight"] = generator.normal(0, 0.02, shape)
        if name.endswith(("value", "attention.output.dense", "pooler.dense")):
            tensors[f"{name}.weight"] += np.eye(WIDTH)
        tensors[f"{name}.bias"] = np.zeros(shape[0])
    for name in norms:
        tensors[f"{name}.weight"], tensors[f"{name}.bias"] = np.ones(WIDTH), np.zeros(WIDTH)

    config = {
        "model_type": "bert",
        "vocab_size": len(vocabulary),
        "hidden_size": WIDTH,
        "num_hidden_layers": LAYERS,
        "num_attention_heads": 2,
        "intermediate_size": 2 * WIDTH,
        "max_position_embeddings": 512,
        "hidden_act": "gelu",
    }
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "config.json").write_text(json.dumps(config))
    (folder / "vocab.txt").write_text("\n".join(vocabulary) + "\n")
    tensors = {name: value.astype("float32") for name, value in tensors.items()}
    safetensors.numpy.save_file(tensors, folder / "model.safetensors", {"format": "pt"})
    return folder
