"""Transformers' tokenizer classes, each as a choice of normaliser, model and template."""

from pathlib import Path

from after_tf.tokenizers import tokenizer_files
from after_tf.tokenizers.kinds import bert, generic, mpnet, roberta, xlm_roberta, xlnet
from after_tf.tokenizers.tokenizer import Tokenizer

KINDS = {
    "BertTokenizer": bert.read,
    "DistilBertTokenizer": bert.read,
    "ElectraTokenizer": bert.read,
    "RobertaTokenizer": roberta.read,
    "XLNetTokenizer": xlnet.read,
    "XLMRobertaTokenizer": xlm_roberta.read,
    "MPNetTokenizer": mpnet.read,
    "PreTrainedTokenizer": generic.read,
    "TokenizersBackend": generic.read,
}


def read_tokenizer(folder: Path, max_length: int, lowercase: bool = False) -> Tokenizer:
    """The tokenizer of a Hugging Face folder. `lowercase` turns its `do_lower_case` on."""
    with tokenizer_files.reading(folder, KINDS, lowercase) as files:
        return KINDS[files.class_name or _by_vocabulary(files)](files, max_length)


def _by_vocabulary(files: tokenizer_files.TokenizerFiles) -> str:
    """The older checkpoints name no class."""
    model = files.pipeline.get("model", {})
    if "unk_id" in model:
        return "XLNetTokenizer"
    if "merges" in model or (not model and (files.folder / "merges.txt").exists()):
        return "RobertaTokenizer"
    return "BertTokenizer"
