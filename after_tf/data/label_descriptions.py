"""What labels mean, for those whose names say little."""

from after_tf.config.option import PathLike
from after_tf.data.findings import list_values
from after_tf.data.own_files.label_cells import label_key
from after_tf.data.own_files.scoring_files import open_table
from after_tf.data.task import Task
from after_tf.errors import InputError

_COLUMNS = ("label", "description")


def read_descriptions(path: PathLike, task: Task, encoding: str | None) -> dict[str, str]:
    """By the task's own spelling of each label. A label may be left out."""
    if not task.label_names or len(task.text_columns) > 1:
        raise InputError("--label_descriptions does nothing without classes of single texts.")
    table = open_table(path, _COLUMNS, header=True, encoding=encoding)
    names = {label_key(name): name for name in task.label_names}
    found: dict[str, str] = {}
    for label, text in zip(*(table.column(table.resolve(c)) for c in _COLUMNS), strict=True):
        if (name := names.get(label_key(label))) is None:
            raise InputError(
                f"{table.source} describes {label!r}, but the labels are "
                f"{list_values(task.label_names, 30)}."
            )
        if found.setdefault(name, text.strip()) != text.strip():
            raise InputError(f"{table.source} describes {label!r} twice. Keep one description.")
    return found
