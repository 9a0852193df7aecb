"""word_states.py FOLDER MODEL...: Transformers' vectors for the words of FOLDER/rows.json.

The first model is a small random GPT, which is saved to FOLDER/gpt.
"""

import json
import string
import sys
from pathlib import Path

import numpy as np
import torch
import transformers

rows = json.loads(Path(sys.argv[1], "rows.json").read_text())
gpt = Path(sys.argv[1], "gpt")
signs = [*string.ascii_lowercase, *"'!"]
pieces = ["<unk>", *signs, *(f"{sign}</w>" for sign in signs), "th", "the</w>"]
transformers.OpenAIGPTTokenizer(
    vocab={piece: id for id, piece in enumerate(pieces)}, merges=[("t", "h"), ("th", "e</w>")]
).save_pretrained(gpt)
torch.manual_seed(0)
config = transformers.OpenAIGPTConfig(vocab_size=len(pieces), n_embd=32, n_layer=2, n_head=4)
model = transformers.OpenAIGPTLMHeadModel(config)
with torch.no_grad():
    for parameter in model.parameters():
        parameter += 0.2 * torch.randn_like(parameter)
model.save_pretrained(gpt)

for index, name in enumerate([gpt, *sys.argv[2:]]):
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
