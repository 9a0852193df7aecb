"""Prodigy's `db-out`: a row for each question, whose `answer` is accept, reject or ignore."""

from collections import defaultdict
from collections.abc import Mapping

from after_tf.data.findings import Finding, about_rows, counted
from after_tf.data.tables.formats.annotations.annotated import (
    Answer,
    Labels,
    cells_or_blanks,
    has_several,
    not_labels,
    with_labels,
)
from after_tf.data.tables.formats.annotations.votes import vote
from after_tf.data.tables.nested import nested
from after_tf.data.tables.table import Table
from after_tf.data.tables.values import plain_text

_ACCEPT, _REJECT = "accept", "reject"
_ANSWERS = {_ACCEPT, _REJECT, "ignore"}
_CHOICE = None
"""In place of a label, for the question that offers them all."""

Verdicts = dict[str | None, Answer | None]
"""The settled answer for each label that a text was asked about."""
Ballots = dict[tuple[int, str | None], dict[object, Answer | None]]
"""For a text's first row and a label that was asked about, each annotator's last answer."""


def from_prodigy(table: Table) -> Table | None:
    """Reads choices among `options`, and yes-or-no questions about a `label`."""
    columns = set(table.columns)
    if "answer" not in columns:
        return None
    verdicts = [cell.strip().lower() for cell in table.column("answer")]
    if sum(each in _ANSWERS for each in verdicts) <= sum(map(bool, verdicts)) / 2:
        return None
    if not ("_input_hash" in columns or ("text" in columns and columns & {"label", _ACCEPT})):
        return None
    if not columns & {"label", _ACCEPT} and columns & {"spans", "relations"}:
        return with_labels(table, {"answer": Labels([None] * len(table))})  # It judges those.

    ballots = _ballots(table, verdicts)
    votes = [
        [answer for answer in each.values() if answer is not None] for each in ballots.values()
    ]
    settled = vote(votes, table.source, [table.row_numbers[row] for row, _ in ballots])
    texts: dict[int, Verdicts] = defaultdict(dict)
    for (row, label), answer in zip(ballots, settled.answers, strict=True):
        texts[row][label] = answer
    asked = {label for _, label in ballots}
    if len(asked) == 1 and _CHOICE not in asked:
        name, answers = "answer", [each[next(iter(asked))] for each in texts.values()]
    else:
        name = _ACCEPT if _CHOICE in asked else "label"
        answers = _accepted(list(texts.values()), len(asked))

    taken = ("", _ACCEPT, _REJECT) if name == "answer" else ("", _ACCEPT)
    numbered = zip(table.row_numbers, verdicts, strict=True)
    rows = [number for number, verdict in numbered if verdict not in taken]
    why = "ignored" if name == "answer" else "rejected or ignored"
    findings = (*not_labels(table.source, rows, why), *settled.findings)
    if has_several(answers):
        findings += _unasked(table, texts, answers, len(asked - {_CHOICE}))
    return with_labels(
        table,
        {name: Labels(answers, findings)},
        rows=list(texts),
        without={"answer", "label", "options"} - {name},
        none_is_an_answer=any('"multiple"' in cell for cell in cells_or_blanks(table, "config")),
    )


def _ballots(table: Table, verdicts: list[str]) -> Ballots:
    names = ("_input_hash", "text", "label", _ACCEPT, "options")
    annotators = list(
        zip(
            cells_or_blanks(table, "_annotator_id"),
            cells_or_blanks(table, "_session_id"),
            strict=True,
        )
    )
    rows = zip(*(cells_or_blanks(table, name) for name in names), verdicts, strict=True)
    first_rows: dict[tuple[str, str], int] = {}
    ballots: Ballots = defaultdict(dict)
    for row, (input_hash, text, label, chosen, options, verdict) in enumerate(rows):
        first = first_rows.setdefault((input_hash, text), row)
        annotator = annotators[row][0] or annotators[row][1] or row
        if chosen or options:
            answer = _chosen(chosen, options) if verdict == _ACCEPT else None
            ballots[first, _CHOICE][annotator] = answer
        else:
            ballots[first, label][annotator] = (verdict,) if verdict in (_ACCEPT, _REJECT) else None
    return ballots


def _chosen(chosen: str, options: str) -> Answer:
    """An option goes by its id, or by its text if the id is a number."""
    ids = nested(chosen) or []
    names = {}
    if any(isinstance(each, int) for each in ids):
        offered = [each for each in nested(options) or [] if isinstance(each, dict)]
        names = {plain_text(each.get("id")): plain_text(each.get("text")) for each in offered}
    return tuple(sorted({names.get(each) or each for each in map(plain_text, ids)}))


def _accepted(texts: list[Verdicts], asked: int) -> list[Answer | None]:
    """A rejection does not say which label is right, unless they may all be wrong and all were."""
    answers = [
        each.get(_CHOICE)
        if each.get(_CHOICE) is not None
        else tuple(sorted(name for name in each if name and each[name] == (_ACCEPT,))) or None
        for each in texts
    ]
    if not has_several(answers):
        return answers
    rejected = [sum(each[name] == (_REJECT,) for name in each if name) for each in texts]
    return [() if count == asked else x for x, count in zip(answers, rejected, strict=True)]


def _unasked(
    table: Table, texts: Mapping[int, Verdicts], answers: list[Answer | None], asked: int
) -> tuple[Finding, ...]:
    rows = [
        table.row_numbers[row]
        for (row, each), answer in zip(texts.items(), answers, strict=True)
        if answer and _CHOICE not in each and sum(map(bool, each.values())) < asked
    ]
    statement = (
        f"{counted(len(rows), 'text has', 'texts have')} no answer for some of the labels, which "
        "are taken not to apply"
    )
    return (about_rows("partly_labelled", statement, table.source, rows),) if rows else ()
