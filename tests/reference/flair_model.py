"""flair_model.py FOLDER: a small random Flair model, converted, with the library's own outputs.

It made tests/after_tf/baselines/flair, with flair 0.15.1. That library needs Transformers 4, and
so an environment of its own.
"""

import json
import subprocess
import sys
import tempfile
from pathlib import Path

import torch
from flair.data import Dictionary, Sentence
from flair.embeddings import FlairEmbeddings, StackedEmbeddings
from flair.models import LanguageModel

ROWS = [["The", "naïve", "parcel", "never", "came", "!"], ["ok"], ["東京", "is", "far", "away"]]

torch.manual_seed(0)
characters = Dictionary()
for character in "\n abcdefghijklmnopqrstuvwxyzT!ï":
    characters.add_item(character)
with tempfile.TemporaryDirectory() as scratch:
    files = [f"{scratch}/forward.pt", f"{scratch}/backward.pt"]
    for file, forward, layers, nout in zip(files, (True, False), (1, 2), (None, 5), strict=True):
        model = LanguageModel(characters, forward, 8, layers, embedding_size=6, nout=nout)
        for weight in model.parameters():
            torch.nn.init.normal_(weight, std=0.7)
        model.save(file)
    converter = Path(__file__).parents[2] / "tools/convert_flair.py"
    subprocess.run([sys.executable, converter, *files, sys.argv[1]], check=True)
    sentences = list(map(Sentence, ROWS))
    stack = StackedEmbeddings(list(map(FlairEmbeddings, files)))
    stack.embed(sentences)
names = stack.get_names()
vectors = [
    [[round(x, 6) for name in names for x in word.get_embedding([name]).tolist()] for word in row]
    for row in sentences
]
Path(sys.argv[1], "expected.json").write_text(json.dumps({"rows": ROWS, "vectors": vectors}))
