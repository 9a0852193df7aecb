"""token_ids.py REQUEST.json...: Transformers' token ids, written beside each as REQUEST.npz.

A request holds `folder`, `text`, `text_pair` (or null) and `max_length`. An answer holds each row's
`lengths`, and the `token_ids` and `segment_ids` of all rows end to end.
"""

import functools
import json
import os
import sys
from itertools import chain
from pathlib import Path

import numpy as np

# Tokenizers need no PyTorch, whose import takes longer than most requests.
sys.modules["torch"] = None
os.environ["HF_HUB_OFFLINE"] = "1"
BATCH = 4096


@functools.cache
def load(folder):
    from transformers import AutoTokenizer

    return AutoTokenizer.from_pretrained(folder)


def main(path):
    request = json.loads(path.read_bytes())
    tokenizer = load(request["folder"])
    text, text_pair = request["text"], request["text_pair"]
    answer = {"lengths": [], "token_ids": [], "segment_ids": []}
    for start in range(0, len(text), BATCH):
        batch = tokenizer(
            text[start : start + BATCH],
            text_pair and text_pair[start : start + BATCH],
            truncation="longest_first",
            max_length=request["max_length"],
            return_token_type_ids=True,
            return_attention_mask=False,
        )
        answer["lengths"].append(np.fromiter(map(len, batch["input_ids"]), np.int32))
        answer["token_ids"].append(np.fromiter(chain(*batch["input_ids"]), np.int32))
        answer["segment_ids"].append(np.fromiter(chain(*batch["token_type_ids"]), np.int32))
    np.savez(
        path.with_suffix(".npz"), **{name: np.concatenate(parts) for name, parts in answer.items()}
    )


if __name__ == "__main__":
    for name in sys.argv[1:]:
        main(Path(name))
