"""xlnet.py FOLDER: saves a small random XLNet there, with its outputs and gradients.

FOLDER/request.json holds `vocabulary`, `character_map` in base 64, `text` and `text_pair`.
"""

import base64
import json
import sys
from pathlib import Path

import numpy as np
import torch
import transformers

folder = Path(sys.argv[1])
request = json.loads((folder / "request.json").read_bytes())
tokenizer = transformers.XLNetTokenizer(
    vocab=[tuple(entry) for entry in request["vocabulary"]],
    _spm_precompiled_charsmap=base64.b64decode(request["character_map"]),
)
tokenizer.save_pretrained(folder)

torch.manual_seed(0)
config = transformers.XLNetConfig(
    vocab_size=len(tokenizer), d_model=32, n_layer=2, n_head=4, d_inner=64
)
model = transformers.XLNetForSequenceClassification(config).eval()
with torch.no_grad():
    for parameter in model.parameters():  # At their usual scale, positions would hardly count.
        parameter += 0.2 * torch.randn_like(parameter)
model.save_pretrained(folder)


def summarize(batch):
    return model.sequence_summary(model.transformer(**batch).last_hidden_state)


pairs = request["text"], request["text_pair"]
batch = tokenizer(*pairs, padding=True, return_token_type_ids=True, return_tensors="pt")
summary = summarize(batch)
(summary * torch.linspace(-1, 1, summary.numel()).view_as(summary)).sum().backward()
with torch.no_grad():
    hidden = model.transformer(**batch).last_hidden_state
    alone = [
        summarize(tokenizer(text, return_token_type_ids=True, return_tensors="pt"))
        for text in request["text"]
    ]
np.savez(
    folder / "expected.npz",
    token_ids=batch["input_ids"],
    padding_mask=batch["attention_mask"],
    segment_ids=batch["token_type_ids"],
    summary=summary.detach(),
    hidden=hidden,
    alone=torch.cat(alone),
    **{name: value.grad for name, value in model.named_parameters() if value.grad is not None},
)
