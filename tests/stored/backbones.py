"""backbones.py FOLDER TEXTS: saves a random checkpoint of each family in FOLDER.

Their vocabularies are learnt from the lines of TEXTS. It needs the PyTorch environment.
"""

import json
import sys
from pathlib import Path

import tokenizers
import torch
import transformers

WIDTH = 16

folder, texts = Path(sys.argv[1]), sys.argv[2]


def save(name, tokenizer, model_class, **sizes):
    torch.manual_seed(0)
    model = model_class(model_class.config_class(vocab_size=len(tokenizer), **sizes))
    with torch.no_grad():
        for parameter in model.parameters():  # At their usual scale, the text would hardly count.
            parameter += 0.2 * torch.randn_like(parameter)
    model.save_pretrained(folder / name)
    tokenizer.save_pretrained(folder / name)


def learn_word_pieces():
    tokenizer = tokenizers.BertWordPieceTokenizer()
    tokenizer.train([texts], vocab_size=160, show_progress=False)
    return tokenizer.get_vocab()


def learn_byte_pairs():
    tokenizer = tokenizers.ByteLevelBPETokenizer()
    special = ["<s>", "<pad>", "</s>", "<unk>", "<mask>"]
    tokenizer.train([texts], vocab_size=300, special_tokens=special, show_progress=False)
    model = json.loads(tokenizer.to_str())["model"]
    return {"vocab": model["vocab"], "merges": list(map(tuple, model["merges"]))}


def learn_unigrams():
    tokenizer = tokenizers.SentencePieceUnigramTokenizer()
    special = ["<unk>", "<s>", "</s>", "<cls>", "<sep>", "<pad>", "<mask>", "<eod>", "<eop>"]
    tokenizer.train(
        [texts], vocab_size=160, special_tokens=special, unk_token="<unk>", show_progress=False
    )
    return list(map(tuple, json.loads(tokenizer.to_str())["model"]["vocab"]))


word_pieces = learn_word_pieces()
bert_sizes = {
    "hidden_size": WIDTH,
    "intermediate_size": WIDTH + 8,
    "num_hidden_layers": 2,
    "num_attention_heads": 2,
}
save(
    "bert",
    transformers.BertTokenizer(vocab=word_pieces),
    transformers.BertForPreTraining,
    max_position_embeddings=32,
    **bert_sizes,
)
save(
    "distilbert",
    transformers.DistilBertTokenizer(vocab=word_pieces),
    transformers.DistilBertForMaskedLM,
    max_position_embeddings=32,
    dim=WIDTH,
    hidden_dim=WIDTH + 8,
    n_layers=2,
    n_heads=2,
)
save(
    "roberta",
    transformers.RobertaTokenizer(**learn_byte_pairs()),
    transformers.RobertaForMaskedLM,
    max_position_embeddings=34,
    type_vocab_size=1,
    **bert_sizes,
)
save(
    "xlnet",
    transformers.XLNetTokenizer(vocab=learn_unigrams()),
    transformers.XLNetForSequenceClassification,
    d_model=WIDTH,
    d_inner=WIDTH + 8,
    n_layer=2,
    n_head=2,
)
