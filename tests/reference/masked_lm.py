"""masked_lm.py FOLDER MODEL...: Transformers' loss on each masked token of FOLDER/<index>.npz."""

import sys
from pathlib import Path

import numpy as np
import torch
import transformers

for index, name in enumerate(sys.argv[2:]):
    batch = {k: torch.tensor(v) for k, v in np.load(Path(sys.argv[1], f"{index}.npz")).items()}
    ids, chosen = batch["token_ids"].long(), batch["chosen"]
    mask_id = transformers.AutoTokenizer.from_pretrained(name).mask_token_id
    model = transformers.AutoModelForMaskedLM.from_pretrained(name).eval()
    segments = {"token_type_ids": batch["segment_ids"]} if model.config.model_type == "bert" else {}
    with torch.no_grad():
        logits = model(ids.masked_fill(chosen, mask_id), batch["padding_mask"], **segments).logits
    losses = torch.nn.functional.cross_entropy(logits[chosen], ids[chosen], reduction="none")
    np.save(Path(sys.argv[1], f"{index}.npy"), losses)
