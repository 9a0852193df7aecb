"""convert_flair.py FORWARD BACKWARD FOLDER: two Flair character models, for `frozen:FOLDER`.

For example: python tools/convert_flair.py news-forward news-backward flair-news

Run it where `flair` is installed, and on models that you trust: that library unpickles them.
"""

import json
import sys
from pathlib import Path

from flair.embeddings import FlairEmbeddings
from safetensors.torch import save_file


def convert(embeddings, file):
    model = embeddings.lm
    if type(model.rnn).__name__ != "LSTM":
        sys.exit("Only LSTM models can be converted.")
    settings = {
        "characters": model.dictionary.get_items(),
        "start": getattr(model, "document_delimiter", "\n"),
        "forward": model.is_forward_lm,
        "lowercase": embeddings.is_lower,
        "layers": model.rnn.num_layers,
    }
    weights = {k: v.cpu().clone() for k, v in model.state_dict().items() if "decoder" not in k}
    file.parent.mkdir(parents=True, exist_ok=True)
    save_file(weights, file, {"flair": json.dumps(settings)})


if __name__ == "__main__":
    if len(sys.argv) != 4:
        sys.exit(__doc__)
    for name, direction in zip(sys.argv[1:3], ("forward", "backward"), strict=True):
        convert(FlairEmbeddings(name), Path(sys.argv[3], f"{direction}.safetensors"))
