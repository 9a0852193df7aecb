"""families.py FOLDER: small random checkpoints, with their answers to FOLDER/inputs.npz.

FOLDER/<type> is a checkpoint, and holds expected.npz. FOLDER/<type>/<pooling> is laid out as one
too, but in place of each weight has its gradient.
"""

import copy
import sys
from pathlib import Path

import numpy as np
import torch
import transformers

SIZES = {
    "vocab_size": 60,
    "hidden_size": 16,
    "intermediate_size": 24,
    "num_hidden_layers": 3,
    "num_attention_heads": 2,
    "max_position_embeddings": 202,
}
SPECIAL = {f"{name}_token_id": 1 for name in ("pad", "bos", "eos", "cls", "sep")}
CONFIGS = [
    transformers.MPNetConfig(**SIZES),
    transformers.ModernBertConfig(
        **SIZES, **SPECIAL, local_attention=8, global_attn_every_n_layers=2
    ),
    transformers.XLMRobertaConfig(**SIZES, type_vocab_size=1),
    transformers.XLNetConfig(vocab_size=60, d_model=16, d_inner=24, n_layer=2, n_head=2),
]

root = Path(sys.argv[1])
batch = {name: torch.tensor(value).long() for name, value in np.load(root / "inputs.npz").items()}
ids, mask = batch["token_ids"], batch["padding_mask"]
for config in CONFIGS:
    folder, is_xlnet = root / config.model_type, config.model_type == "xlnet"
    torch.manual_seed(0)
    kind = transformers.AutoModel if is_xlnet else transformers.AutoModelForMaskedLM
    model = kind.from_config(config).eval()
    with torch.no_grad():
        for parameter in model.parameters():  # At their usual scale, positions would hardly count.
            parameter += 0.3 * torch.randn_like(parameter)
    model.save_pretrained(folder)

    rows, summary, more = torch.arange(len(ids)), 0, {}
    if is_xlnet:
        summary = (mask * torch.arange(mask.shape[1])).argmax(1)
        more["token_type_ids"] = batch["segment_ids"].index_put((rows, summary), torch.tensor(2))
    hidden = model.base_model(input_ids=ids, attention_mask=mask, **more).last_hidden_state
    pooled = {
        "first": hidden[rows, summary],
        "mean": (hidden * mask[..., None]).sum(1) / mask.sum(1, keepdim=True),
    }
    for pooling, output in pooled.items():
        loss = (output.flatten() * torch.linspace(-1, 1, output.numel())).sum()
        found = torch.autograd.grad(
            loss, list(model.parameters()), retain_graph=True, materialize_grads=True
        )
        holder = copy.deepcopy(model)
        for (name, parameter), gradient in zip(holder.named_parameters(), found, strict=True):
            # RoBERTa's one segment has no weight of its own in after_tf.
            parameter.data = torch.zeros_like(gradient) if "token_type" in name else gradient
        holder.save_pretrained(folder / pooling)

    expected = {"hidden": hidden[mask > 0], **pooled}
    if not is_xlnet:
        logits = model(input_ids=ids, attention_mask=mask).logits[mask > 0]
        losses = torch.nn.functional.cross_entropy(logits, ids[mask > 0], reduction="none")
        expected["losses"] = losses
    np.savez(folder / "expected.npz", **{name: x.detach() for name, x in expected.items()})
