"""Label Studio's JSON export: a task's `data`, and each annotator's `result` for it."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from after_tf.data.findings import about_file
from after_tf.data.tables.formats.annotations.annotated import (
    Answer,
    Labels,
    has_several,
    not_labels,
    with_labels,
)
from after_tf.data.tables.formats.annotations.votes import vote
from after_tf.data.tables.nested import nested
from after_tf.data.tables.table import Table
from after_tf.data.tables.values import plain_text

CONTROLS = ("choices", "taxonomy", "rating", "number")
"""The keys under which a result's `value` holds an answer."""


def from_label_studio(table: Table) -> Table | None:
    """Each control of the project becomes a column. Predictions and drafts are not read."""
    column = "completions" if "completions" in table.columns else "annotations"  # Before 1.0.
    if not {"data", column} <= set(table.columns):
        return None
    data = [nested(cell) for cell in table.column("data")]
    tasks = [_records(nested(cell)) for cell in table.column(column)]
    if not all(isinstance(each, dict) for each in data) or not all(
        "result" in annotation for task in tasks for annotation in task
    ):
        return None
    numbered = zip(table.row_numbers, tasks, strict=True)
    withdrawn = [row for row, task in numbered for each in task if _is_withdrawn(each)]
    passed_over = not_labels(table.source, withdrawn, "skipped or rejected")

    results = [[_values(each) for each in _counted(task)] for task in tasks]
    labels = {}
    for name in dict.fromkeys(name for task in results for each in task for name in each):
        values = [[each.get(name, []) for each in task] for task in results]
        found = control_labels(values, table.source, table.row_numbers)
        labels[name] = Labels(found.answers, (*passed_over, *found.findings))
    if not labels:
        statement = f"only {', '.join(CONTROLS)} about a whole text are read as labels"
        findings = (*passed_over, about_file("missing_label", statement, table.source))
        labels[column] = Labels([None] * len(table), findings)
    return with_labels(_with_data(table, data), labels)


def control_labels(
    tasks: Sequence[Sequence[Sequence[Mapping[str, Any]]]], source: str, rows: Sequence[int]
) -> Labels:
    """From the values that one control has in each annotation of each task."""
    answers = [[_answer(values) for values in task] for task in tasks]
    # Where several labels may be chosen, an annotation without any says that none applies.
    several = any(map(has_several, answers))
    ballots = [[answer for answer in task if answer or several] for task in answers]
    numbers = (value.get("number") for task in tasks for values in task for value in values)
    average = not several and all(type(number) in (int, float) for number in numbers)
    return vote(ballots, source, rows, average=average)


def is_answer(value: Any) -> bool:
    """Whether a result's value is a label of the whole text, and not of a span in it."""
    return isinstance(value, dict) and "start" not in value and any(k in value for k in CONTROLS)


def _answer(values: Iterable[Mapping[str, Any]]) -> Answer:
    labels = set()
    for given in (value[key] for value in values for key in CONTROLS if key in value):
        for each in given if isinstance(given, list) else [given]:
            labels.add(" > ".join(map(plain_text, each if isinstance(each, list) else [each])))
    return tuple(sorted(labels - {""}))


def _values(annotation: Mapping[str, Any]) -> dict[str, list[Any]]:
    found: dict[str, list[Any]] = {}
    for result in _records(annotation["result"]):
        if is_answer(result.get("value")):
            found.setdefault(plain_text(result.get("from_name", "label")), []).append(
                result["value"]
            )
    return found


def _counted(task: list[dict[str, Any]]) -> list[dict[str, Any]]:
    """Those marked as ground truth, or else each annotator's latest."""
    standing = sorted((each for each in task if not _is_withdrawn(each)), key=_time)
    latest = {plain_text(each.get("completed_by")) or i: each for i, each in enumerate(standing)}
    return [each for each in standing if each.get("ground_truth")] or list(latest.values())


def _is_withdrawn(annotation: Mapping[str, Any]) -> bool:
    if annotation.get("was_cancelled") or annotation.get("skipped"):
        return True
    if action := annotation.get("last_action"):
        return action in ("rejected", "skipped")
    reviews = sorted(_records(annotation.get("reviews")), key=_time)
    return bool(reviews) and reviews[-1].get("accepted") is False


def _time(record: Mapping[str, Any]) -> str:
    return plain_text(record.get("updated_at") or record.get("created_at"))


def _records(value: Any) -> list[dict[str, Any]]:
    return [each for each in value if isinstance(each, dict)] if isinstance(value, list) else []


def _with_data(table: Table, data: list[dict[str, Any]]) -> Table:
    """The tasks' own fields, in place of Label Studio's bookkeeping."""
    kept = [name for name in ("id", "created_at", "data") if name in table.columns]
    columns: dict[str, list[Any]] = {name: table.values(name) for name in kept}
    for key in dict.fromkeys(key for each in data for key in each):
        columns[key] = [each.get(key) for each in data]
    names, values, rows = list(columns), list(columns.values()), table.row_numbers
    return Table.from_values(
        table.source, names, values, rows, notes=table.notes, layout=table.layout
    )
