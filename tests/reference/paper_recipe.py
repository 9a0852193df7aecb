"""paper_recipe.py MODEL FOLDER LAMBDA RATE: the published recipe in PyTorch, with dropout off.

Reads `heads.npz` and `batch-*.npz` from FOLDER, and writes `trained/` and `trained-heads.npz`. The
adversary is stated without a reversal layer: the two losses are differentiated apart and combined.
"""

import sys
from pathlib import Path

import numpy as np
import torch
import transformers
from torch.nn import functional

name, folder, weight, peak = sys.argv[1], Path(sys.argv[2]), float(sys.argv[3]), float(sys.argv[4])
bert = transformers.BertModel.from_pretrained(name).eval()
heads = {k: torch.tensor(v, requires_grad=True) for k, v in np.load(folder / "heads.npz").items()}
parameters = {**dict(bert.named_parameters()), **heads}
moments = {k: (torch.zeros_like(p), torch.zeros_like(p)) for k, p in parameters.items()}
batches = sorted(folder.glob("batch-*.npz"))
schedule = transformers.get_linear_schedule_with_warmup(
    torch.optim.SGD([torch.zeros(1)], lr=peak), len(batches) // 10, len(batches)
)

for path in batches:
    batch = {k: torch.tensor(v).long() for k, v in np.load(path).items()}
    ids, mask, segments = (
        functional.pad(batch[k], (0, 128 - batch[k].shape[1]))
        for k in ("token_ids", "padding_mask", "segment_ids")
    )
    pooled = bert(input_ids=ids, attention_mask=mask, token_type_ids=segments).pooler_output
    main = batch["domain"] == 0
    task_loss = functional.cross_entropy(
        pooled[main] @ heads["task.kernel"] + heads["task.bias"], batch["task"][main]
    )
    domain_loss = functional.cross_entropy(
        pooled @ heads["domain.kernel"] + heads["domain.bias"], batch["domain"]
    )
    from_task, from_domain = (
        torch.autograd.grad(loss, parameters, retain_graph=True, materialize_grads=True)
        for loss in (task_loss, domain_loss)
    )
    for key, p in parameters.items():
        p.grad = from_task[key] + from_domain[key] * (1 if key in heads else -weight)
    torch.nn.utils.clip_grad_norm_(parameters.values(), 1.0)

    rate = schedule.get_last_lr()[0]
    with torch.no_grad():
        for key, p in parameters.items():
            mean, square = moments[key]
            mean.lerp_(p.grad, 0.1)
            square.lerp_(p.grad**2, 0.001)
            decay = 0 if key.endswith("bias") or "LayerNorm" in key else 0.01
            p -= rate * (mean / (square.sqrt() + 1e-6) + decay * p)
    schedule.step()

bert.save_pretrained(folder / "trained")
np.savez(folder / "trained-heads.npz", **{k: v.detach() for k, v in heads.items()})
