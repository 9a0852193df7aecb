"""The tokenizer files of a Hugging Face checkpoint, read with Transformers' order of precedence."""

import contextlib
import dataclasses
import json
from collections.abc import Collection, Iterator, Mapping
from pathlib import Path
from typing import Any

from after_tf.errors import InputError
from after_tf.tokenizers.added_tokens import AddedToken

_MEND = "Use a checkpoint with a standard tokenizer, as `save_pretrained` writes it."
# By `model_type`, where the files name no class and the vocabulary would be taken for another's.
_CLASSES: dict[str | None, str] = {
    "xlm-roberta": "XLMRobertaTokenizer",
    "mpnet": "MPNetTokenizer",
    "modernbert": "PreTrainedTokenizer",
}


@dataclasses.dataclass(frozen=True)
class TokenizerFiles:
    """`settings` is tokenizer_config.json. `pipeline` is tokenizer.json, or empty without one."""

    folder: Path
    class_name: str
    settings: Mapping[str, Any]
    pipeline: Mapping[str, Any]

    def text(self, name: str) -> str:
        if not (self.folder / name).is_file():
            raise InputError(f"There is neither tokenizer.json nor {name}. {_MEND}")
        return _read(self.folder / name)

    def require(self, part: str, **allowed: Collection[Any]) -> None:
        """Refuses a part of tokenizer.json if one of its fields has another value."""
        if self.pipeline:
            _require(f"the {part} of tokenizer.json", self.pipeline.get(part) or {}, allowed)

    def require_settings(self, **allowed: Collection[Any]) -> None:
        _require("tokenizer_config.json", self.settings, allowed)

    def require_pipeline(self) -> None:
        if not self.pipeline:
            raise InputError("It needs the tokenizer.json that `save_pretrained` writes.")

    def character_map(self) -> str:
        """SentencePiece's own normalisation in base 64, or nothing."""
        self.require_pipeline()
        normalizer = self.pipeline["normalizer"] or {}
        steps = normalizer.get("normalizers", [normalizer])
        return "".join(step.get("precompiled_charsmap") or "" for step in steps)

    def setting(self, name: str, default: Any, *, part: str, field: str) -> Any:
        """A setting that tokenizer.json repeats.

        Transformers ignores the repeat even where the setting is absent, and so would lower-case
        the input of a cased model. That case is refused.
        """
        if name in self.settings:
            return self.settings[name]
        repeat = (self.pipeline.get(part) or {}).get(field)
        if repeat not in (None, default):
            raise InputError(
                f"tokenizer.json has {field}={json.dumps(repeat)}, but tokenizer_config.json lacks "
                f"{name}, so Transformers would use {json.dumps(default)}. Set {name} there."
            )
        return default

    def token_names(self) -> dict[str, str]:
        """Those of the special tokens that the checkpoint names."""
        keys = ("cls_token", "sep_token", "pad_token", "unk_token", "mask_token")
        return {
            key: _entry(self.settings[key])["content"] for key in keys if self.settings.get(key)
        }

    def added_tokens(self, ids: Mapping[str, int]) -> list[AddedToken]:
        """The added and the special tokens, given the ids of the vocabulary proper."""
        special = {entry["content"]: entry for entry in self._special_entries()}
        numbered = self._numbered_entries(special)
        entries: dict[str, dict[str, Any]] = {
            entry["content"]: entry | {"id": id} for id, entry in sorted(numbered.items())
        }
        entries |= {content: entry for content, entry in special.items() if content not in entries}
        tokens = []
        free_id = len(ids)
        for content, entry in entries.items():
            _require(f"the added token {content}", entry, {"single_word": [None, False]})
            expected = ids.get(content, free_id)
            if content not in ids:
                free_id += 1
            if entry.get("id", ids.get(content)) != expected:
                raise InputError(f"The token {content} should have the id {expected}. {_MEND}")
            normalized = entry.get("normalized", not entry.get("special"))
            sides = entry.get("lstrip", False), entry.get("rstrip", False)
            tokens.append(AddedToken(content, expected, normalized, *sides))
        return tokens

    def _special_entries(self) -> list[dict[str, Any]]:
        values = [value for key, value in self.settings.items() if key.endswith("_token")]
        for key in ("additional_special_tokens", "extra_special_tokens"):
            extra = self.settings.get(key) or []
            values += extra.values() if isinstance(extra, dict) else extra
        return [_entry(value) for value in values if value and isinstance(value, str | dict)]

    def _numbered_entries(self, special: Collection[str]) -> dict[int, dict[str, Any]]:
        if "added_tokens_decoder" in self.settings:
            return {int(id): entry for id, entry in self.settings["added_tokens_decoder"].items()}
        entries = {
            id: {"content": content, "special": content in special}
            for content, id in _json(self.folder / "added_tokens.json").items()
        }
        return entries | {entry["id"]: entry for entry in self.pipeline.get("added_tokens", [])}


@contextlib.contextmanager
def reading(folder: Path, classes: Collection[str], lowercase: bool) -> Iterator[TokenizerFiles]:
    """The files of one of Transformers' tokenizer `classes`. Any fault in them names the folder."""
    try:
        settings = _json(folder / "tokenizer_config.json")
        if "added_tokens_decoder" not in settings:
            settings |= _json(folder / "special_tokens_map.json")
        if lowercase:
            settings["do_lower_case"] = True
        allowed: dict[str, Collection[Any]] = {
            "split_special_tokens": [None, False],
            "truncation_side": [None, "right"],
        }
        _require("tokenizer_config.json", settings, allowed)
        config = _json(folder / "config.json")
        class_name = settings.get("tokenizer_class") or config.get("tokenizer_class") or ""
        class_name = class_name.removesuffix("Fast") or _CLASSES.get(config.get("model_type"), "")
        if class_name and class_name not in classes:
            raise InputError(f"It is a {class_name}, which is not supported. {_MEND}")
        files = TokenizerFiles(folder, class_name, settings, _json(folder / "tokenizer.json"))
        files.require("truncation", direction=[None, "Right"])
        yield files
    except InputError as error:
        raise InputError(f"Cannot use the tokenizer in {folder}. {error}") from error
    except (AttributeError, KeyError, TypeError, ValueError) as error:
        raise InputError(
            f"The tokenizer files in {folder} are malformed ({error!r}). {_MEND}"
        ) from error


def _require(where: str, values: Mapping[str, Any], allowed: Mapping[str, Collection[Any]]) -> None:
    for key, choices in allowed.items():
        if values.get(key) not in choices:
            value = json.dumps(values.get(key))
            raise InputError(f"In {where}, {key} is {value}, which is not supported. {_MEND}")


def _entry(token: str | dict[str, Any]) -> dict[str, Any]:
    return ({"content": token} if isinstance(token, str) else token) | {"special": True}


def _read(path: Path) -> str:
    try:
        return path.read_bytes().decode("utf-8-sig")
    except (OSError, UnicodeDecodeError) as error:
        raise InputError(f"{path.name} is not readable as UTF-8 ({error}). {_MEND}") from error


def _json(path: Path) -> dict[str, Any]:
    try:
        return json.loads(_read(path)) if path.exists() else {}
    except json.JSONDecodeError as error:
        raise InputError(f"{path.name} is not JSON ({error}). {_MEND}") from error
