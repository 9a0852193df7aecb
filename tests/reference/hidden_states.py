"""hidden_states.py OUT_FOLDER MODEL...: Transformers' outputs on a padded batch of pairs.

They are computed in float64: its own float32 rounding exceeds 1e-4 in RoBERTa's largest dimensions.
"""

import sys
from pathlib import Path

import numpy as np
import torch
import transformers

FIRST = ["A naïve plot, but the cast carries it.", "No.", "The committee met twice in May. " * 9]
SECOND = ["The acting is good.", "Was the parcel delivered to the right door?", "It met."]

for index, name in enumerate(sys.argv[2:]):
    batch = transformers.AutoTokenizer.from_pretrained(name)(
        FIRST, SECOND, padding=True, return_tensors="pt"
    )
    model = transformers.AutoModel.from_pretrained(name, dtype=torch.float64).eval()
    with torch.no_grad():
        output = model(**batch)
    np.savez(
        Path(sys.argv[1], f"{index}.npz"),
        token_ids=batch["input_ids"],
        padding_mask=batch["attention_mask"],
        segment_ids=batch.get("token_type_ids", 0 * batch["input_ids"]),
        hidden=output.last_hidden_state,
        pooled=output.get("pooler_output", []),
    )
