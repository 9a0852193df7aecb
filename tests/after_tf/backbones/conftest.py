import json
import shutil

import numpy as np
import pytest
import safetensors.numpy

from after_tf.backbones.checkpoint import find_checkpoint

# How each architecture's names differ from BERT's, in the order in which they are replaced.
RENAMED = {
    "bert": {},
    "distilbert": {
        "bert.encoder.": "bert.transformer.",
        "bert.": "distilbert.",
        "self.query": "q_lin",
        "self.key": "k_lin",
        "self.value": "v_lin",
        "attention.output.dense": "attention.out_lin",
        "attention.output.LayerNorm": "sa_layer_norm",
        "intermediate.dense": "ffn.lin1",
        "output.dense": "ffn.lin2",
        "output.LayerNorm": "output_layer_norm",
        "cls.predictions.transform.dense": "vocab_transform",
        "cls.predictions.transform.LayerNorm": "vocab_layer_norm",
        "cls.predictions": "vocab_projector",
    },
    "roberta": {
        "bert.": "roberta.",
        "transform.dense": "dense",
        "transform.LayerNorm": "layer_norm",
        "cls.predictions": "lm_head",
    },
}
DISTILBERT_KEYS = {
    "hidden_size": "dim",
    "num_hidden_layers": "n_layers",
    "num_attention_heads": "n_heads",
    "intermediate_size": "hidden_dim",
}


def write_as(family, bert, folder):
    """The tiny BERT in another architecture's layout, with no weight left at 0 or 1."""
    shutil.copytree(bert, folder)
    generator, tensors = np.random.default_rng(0), {}
    for name, value in safetensors.numpy.load_file(bert / "model.safetensors").items():
        for old, new in RENAMED[family].items():
            name = name.replace(old, new)
        if not (family == "distilbert" and ("pooler" in name or "token_type" in name)):
            tensors[name] = value + generator.normal(0, 0.1, value.shape).astype("float32")
    safetensors.numpy.save_file(tensors, folder / "model.safetensors", {"format": "pt"})
    config = json.loads((bert / "config.json").read_text()) | {"model_type": family}
    if family == "distilbert":
        config = {DISTILBERT_KEYS.get(key, key): value for key, value in config.items()}
    (folder / "config.json").write_text(json.dumps(config))
    return find_checkpoint(str(folder))


@pytest.fixture(scope="session")
def tiny_checkpoints(tiny_bert, tmp_path_factory):
    """A random BERT, DistilBERT and RoBERTa with masked-LM heads, by family."""
    folder = tmp_path_factory.mktemp("families")
    return {family: write_as(family, tiny_bert, folder / family) for family in RENAMED}
