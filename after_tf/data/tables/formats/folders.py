"""Folders: a saved Hugging Face dataset, or a folder of text files for each class."""

from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

from after_tf.data.tables import limits
from after_tf.data.tables.content import inspect_content
from after_tf.data.tables.decoding import decode
from after_tf.data.tables.formats.hugging_face import saved_shards
from after_tf.data.tables.notes import Tally, bad_rows, notes_of
from after_tf.data.tables.request import Request, extension
from after_tf.data.tables.table import Layout, Table, list_columns
from after_tf.errors import InputError

_CLUTTER = ("thumbs.db", "desktop.ini", "__macosx")
_TABLES = ("csv", "tsv", "json", "jsonl", "parquet", "arrow", "xlsx", "xls", "ods")
_SPLITS = frozenset({"train", "test", "dev", "val", "valid", "validation"})
_UNLABELLED = ("unsup", "unlabelled", "unlabeled")


def is_one_table(folder: Path) -> bool:
    """Whether a folder is read as a whole, rather than being a collection of tables."""
    entries = _entries(folder)
    if saved_shards(folder):
        return True
    tables = [entry for entry in entries if extension(entry.name) in _TABLES]
    return not tables and sum(entry.is_dir() for entry in entries) > 1


def read_folder(folder: Path, request: Request) -> Iterable[Table]:
    if shards := saved_shards(folder):
        from after_tf.data.tables.formats.arrow import read_shards

        contents = [inspect_content(replace(request, source=str(shard))) for shard in shards]
        return read_shards(contents, request)
    return [_read_classes(folder, request)]


def _read_classes(folder: Path, request: Request) -> Table:
    """The columns `text`, `label` and `file`, with a row for each file."""
    files = _class_files(folder, request.source)
    guessed, bad = Tally("Read in a guessed code page (if wrong, pass --encoding)"), bad_rows()
    texts, labels, names, numbers, size = [], [], [], [], 0
    for number, path in enumerate(files, 1):
        content = inspect_content(replace(request, source=str(path)))
        size += content.size
        limits.check(request.source, size, limits.TABLE_BYTES, "bytes")
        try:
            text = decode(content, request.encoding)
            texts.append("".join(text.lines()).replace("\r\n", "\n").strip())
        except InputError:
            if not request.skip_bad_rows:
                raise
            bad.add(number)
            continue
        if text.notes:
            guessed.add(number)
        labels.append("" if path.parent.name.lower() in _UNLABELLED else path.parent.name)
        names.append(path.relative_to(folder).as_posix())
        numbers.append(number)
    notes = notes_of(guessed, bad)
    if beside := [entry.name for entry in _entries(folder) if not entry.is_dir()]:
        notes += (f"Skipped {list_columns(beside)}, beside the folders of the classes.",)
    columns, layout = ("text", "label", "file"), Layout("folder")
    values = (texts, labels, names)
    return Table.from_values(request.source, columns, values, numbers, notes=notes, layout=layout)


def _class_files(folder: Path, source: str) -> list[Path]:
    classes = [entry for entry in _entries(folder) if entry.is_dir()]
    files = [file for each in classes for file in _entries(each)]
    odd = next((file for file in files if file.is_dir() or extension(file.name) in _TABLES), None)
    if classes and {each.name.lower() for each in classes} <= _SPLITS:
        found = f"of splits ({list_columns([each.name for each in classes])})"
    elif odd is not None:
        found = f"that holds {odd.relative_to(folder)}"
    elif not files:
        found = "with no folders of texts in it"
    else:
        return files
    raise InputError(
        f"{source} is a folder {found}. Give a file, a folder that save_to_disk wrote, or one "
        "with a folder for each class and in those a file for each text."
    )


def _entries(folder: Path) -> list[Path]:
    visible = (entry for entry in folder.iterdir() if not entry.name.startswith("."))
    return sorted(entry for entry in visible if entry.name.lower() not in _CLUTTER)
