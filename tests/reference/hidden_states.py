"""hidden_states.py FOLDER MODEL...: Transformers' outputs on the batch in FOLDER/inputs.npz.

They are computed in float64: its own float32 rounding exceeds 1e-4 in RoBERTa's largest dimensions.
"""

import sys
from pathlib import Path

import numpy as np
import torch
import transformers

batch = {k: torch.tensor(v).long() for k, v in np.load(Path(sys.argv[1], "inputs.npz")).items()}
for index, name in enumerate(sys.argv[2:]):
    model = transformers.AutoModel.from_pretrained(name, dtype=torch.float64).eval()
    segments = {"token_type_ids": batch["segment_ids"]} if model.config.model_type == "bert" else {}
    with torch.no_grad():
        output = model(batch["token_ids"], batch["padding_mask"], **segments)
    np.savez(
        Path(sys.argv[1], f"{index}.npz"),
        hidden=output.last_hidden_state,
        pooled=output.get("pooler_output", []),
    )
