"""Folders that look like a checkpoint and are not one, each with what to do about it."""

import json
from pathlib import Path

from after_tf.errors import InputError

ADAPTER_FILE = "adapter_config.json"
MERGE_ADAPTER = (
    "Merge it into its base model with PEFT's merge_and_unload, save that and its tokenizer with "
    "save_pretrained, and pass that folder as --backbone."
)


def refuse_adapter(name: str, folder: Path) -> None:
    """For a folder that lacks a configuration or weights."""
    if (folder / ADAPTER_FILE).exists():
        base = _entry(folder / ADAPTER_FILE, "base_model_name_or_path") or "another model"
        raise InputError(
            f"The backbone {name} is a LoRA or other PEFT adapter for {base}, not a whole model. "
            f"{MERGE_ADAPTER}"
        )


def refuse_trainer_output(name: str, folder: Path) -> None:
    """For a folder that lacks a configuration or weights."""
    steps = (path.name.removeprefix("checkpoint-") for path in folder.glob("checkpoint-*/"))
    if not (latest := max(filter(str.isdecimal, steps), key=int, default=None)):
        return
    chosen, which = folder / f"checkpoint-{latest}", "latest"
    best = Path(_entry(chosen / "trainer_state.json", "best_model_checkpoint")).name
    if best and (folder / best).is_dir():
        chosen, which = folder / best, "best"
    raise InputError(
        f"The backbone {name} is the output folder of a Transformers Trainer, whose models are in "
        f"its checkpoint folders. For the {which} of them, give --backbone={chosen}"
    )


def no_weights(name: str) -> InputError:
    return InputError(
        f"The backbone {name} has no model.safetensors. Pickled weights are never loaded: save the "
        "model again with Transformers' save_pretrained and pass that folder as --backbone."
    )


def no_tokenizer(name: str, folder: Path) -> InputError:
    by_trainer = any((folder / f).exists() for f in ("trainer_state.json", "training_args.bin"))
    why = " A Transformers Trainer saves one only if it was given one." if by_trainer else ""
    return InputError(
        f"The backbone {name} has no tokenizer: neither tokenizer.json nor a vocabulary.{why} Save "
        "the model's tokenizer into the same folder with save_pretrained."
    )


def _entry(file: Path, key: str) -> str:
    try:
        return str(json.loads(file.read_bytes())[key] or "")
    except (OSError, ValueError, LookupError, TypeError):
        return ""
