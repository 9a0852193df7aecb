"""How a sentence encoder was trained to be used: its pooling, and a prefix for every text."""

import dataclasses
import json
import re
from pathlib import Path

from after_tf.backbones.pooling import POOLINGS

_MODULES, _PROMPTS = "modules.json", "config_sentence_transformers.json"
USAGE_FILES = [_MODULES, "*_Pooling/config.json", _PROMPTS]


@dataclasses.dataclass(frozen=True)
class Usage:
    pooling: str | None = None
    prefix: str = ""


# By the name without its owner. Only the model cards of e5 name its prefix. The others are here so
# that a copy that lacks the files of sentence-transformers is used as a whole one is.
_PUBLISHED = {
    r"(multilingual-)?e5-(small|base|large)(-v2|-unsupervised)?": Usage("mean", "query: "),
    r"all-MiniLM-L6-v2|all-mpnet-base-v2|paraphrase-multilingual-MiniLM-L12-v2": Usage("mean"),
}


def published_usage(name: str) -> Usage | None:
    """Of a hub id or a folder's name, if it is a model that is known without its files."""
    model = re.split("/|--", name)[-1]
    return next((usage for key, usage in _PUBLISHED.items() if re.fullmatch(key, model)), None)


def read_usage(folder: Path) -> Usage:
    """What the files of sentence-transformers say, or else what the folder's name tells."""
    folder = folder.resolve()
    in_hub_cache = folder.parent.name == "snapshots"
    known = published_usage(folder.parents[1].name if in_hub_cache else folder.name) or Usage()
    prompt = _default_prompt(folder)
    pooling = _pooling(folder) or known.pooling or _classifier_pooling(folder)
    return Usage(pooling, known.prefix if prompt is None else prompt)


def write_usage(usage: Usage, folder: Path, width: int) -> None:
    files: dict[str, object] = {}
    if usage.prefix:
        files[_PROMPTS] = {"prompts": {"query": usage.prefix}, "default_prompt_name": "query"}
    if usage.pooling:
        modules = [("", "Transformer"), ("1_Pooling", "Pooling")]
        files[_MODULES] = [
            {"idx": i, "name": str(i), "path": path, "type": f"sentence_transformers.models.{kind}"}
            for i, (path, kind) in enumerate(modules)
        ]
        flags = {each.modes[1]: name == usage.pooling for name, each in POOLINGS.items()}
        files["1_Pooling/config.json"] = {"word_embedding_dimension": width, **flags}
    for name, content in files.items():
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).write_text(json.dumps(content, indent=2))


def _pooling(folder: Path) -> str | None:
    try:
        modules = json.loads((folder / _MODULES).read_bytes())
        (path,) = (module["path"] for module in modules if module["type"].endswith(".Pooling"))
        config = json.loads((folder / path / "config.json").read_bytes())
        flags = [key for key in config if key.startswith("pooling_mode_") and config[key]]
        (mode,) = [config["pooling_mode"]] if "pooling_mode" in config else flags
    except (OSError, ValueError, LookupError, TypeError, AttributeError):
        return None
    return _named(mode)


def _classifier_pooling(folder: Path) -> str | None:
    """ModernBERT's config.json names the pooling that its authors fine-tune with."""
    config = json.loads((folder / "config.json").read_bytes())
    return _named(config.get("classifier_pooling"))


def _named(mode: str | None) -> str | None:
    return next((name for name, pooling in POOLINGS.items() if mode in pooling.modes), None)


def _default_prompt(folder: Path) -> str | None:
    try:
        config = json.loads((folder / _PROMPTS).read_bytes())
        prompt = config["prompts"][config["default_prompt_name"]]
    except (OSError, ValueError, LookupError, TypeError):
        return None
    return prompt if isinstance(prompt, str) else None
