"""word_states.py FOLDER MODEL...: Transformers' vectors for the words of FOLDER/rows.json."""

import json
import sys
from pathlib import Path

import numpy as np
import torch
import transformers

rows = json.loads(Path(sys.argv[1], "rows.json").read_text())
for index, name in enumerate(sys.argv[2:]):
    tokenizer = transformers.AutoTokenizer.from_pretrained(name, add_prefix_space=True)
    model, found = transformers.AutoModel.from_pretrained(name).eval(), []
    for row in rows:
        encoded = tokenizer(row, is_split_into_words=True, return_tensors="pt")
        with torch.no_grad():
            layers = model(encoded["input_ids"], output_hidden_states=True).hidden_states
        for span in map(encoded.word_to_tokens, range(len(row))):
            if model.config.model_type == "openai-gpt":
                found.append(layers[-1][0, [span.start, span.end - 1]].flatten())
            else:
                found.append(torch.cat([layer[0, span.start] for layer in layers[1:][-4:]]))
    np.save(Path(sys.argv[1], f"{index}.npy"), torch.stack(found))
