"""Files that another program may be appending rows to as they are read."""

import contextlib
import dataclasses
import os
import re
import time
from collections.abc import Iterable
from pathlib import Path

from after_tf.config.run_config import RunConfig
from after_tf.data.findings import about_file
from after_tf.data.own_files.label_cells import label_key
from after_tf.data.run_data import RunData, add_texts, load_labelled
from after_tf.data.subsets import with_test_split
from after_tf.errors import InputError

_QUIET_SECONDS = 1.0
_LONGEST_CELL = 2**16
_OPEN_CELL = re.compile(rb'(?<![^\n\t,;|])"(?:[^"]|"")*+\Z')


def drop_row_in_progress(source: Path, copy: Path) -> None:
    """Cuts the copy back to whole rows, if it ends within a line and the source goes on growing."""
    if _ends_a_line(copy):
        return
    age = max(time.time() - source.stat().st_mtime, 0)
    time.sleep(max(_QUIET_SECONDS - age, 0))
    if source.stat().st_size > copy.stat().st_size:
        os.truncate(copy, _end_of_whole_rows(copy.read_bytes()))


def load_whole_rows(config: RunConfig, copies: Iterable[Path]) -> RunData:
    """The data with a test split, less a last row that its writer left half done.

    That is cut from its copy. Many whole files lack the last line end too. So such a row stays,
    unless it makes the file unreadable or has a label that no other row has.
    """
    try:
        whole = _load(config)
    except InputError:
        if data := _without_half_row(config, copies, None):
            return data
        raise
    if 1 in whole.labelled.label_counts.values():
        return _without_half_row(config, copies, whole) or whole
    return whole


def _load(config: RunConfig) -> RunData:
    """The splits come first, as their held-out texts are to be kept out of the unlabelled ones."""
    return add_texts(with_test_split(load_labelled(config)), config)


def _without_half_row(
    config: RunConfig, copies: Iterable[Path], whole: RunData | None
) -> RunData | None:
    for copy in copies:
        if _ends_a_line(copy):
            continue
        content = copy.read_bytes()
        os.truncate(copy, end := _end_of_whole_rows(content))
        with contextlib.suppress(InputError):
            data = _load(config)
            if whole is None or _labels(data) < _labels(whole):
                line = content.count(b"\n", 0, end) + 1
                statement = f"the last row, from line {line:,} on, is left out as half written"
                note = about_file("half_written_row", statement, str(copy), "warning", 1)
                labelled = data.labelled
                labelled = dataclasses.replace(labelled, findings=(*labelled.findings, note))
                return dataclasses.replace(data, labelled=labelled)
        copy.write_bytes(content)
    return None


def _labels(data: RunData) -> set[str]:
    return set(map(label_key, data.labelled.task.label_names))


def _ends_a_line(path: Path) -> bool:
    with path.open("rb") as file:
        file.seek(max(path.stat().st_size - 1, 0))
        return file.read() in (b"", b"\n", b"\r")


def _end_of_whole_rows(content: bytes) -> int:
    """After the last line end or, if that is within a quoted cell, the last one that is not."""
    end = content.rfind(b"\n") + 1
    # A quote that begins no cell, as in 27" screen, is text.
    while content.count(b'"', 0, end) % 2 and (
        cell := _OPEN_CELL.search(content, max(end - _LONGEST_CELL, 0), end)
    ):
        end = content.rfind(b"\n", 0, cell.start()) + 1
    return end
