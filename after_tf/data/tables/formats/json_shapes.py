"""The ways a table is laid out in JSON: every `orient` of pandas, and records in a wrapper."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from after_tf.data.tables import limits
from after_tf.data.tables.formats.json_records import read_records
from after_tf.data.tables.names import count_names, is_expected
from after_tf.data.tables.request import Request
from after_tf.data.tables.table import Layout, Table, list_columns, unique_names
from after_tf.data.tables.values import plain_text
from after_tf.errors import InputError


def read_document(document: Any, request: Request) -> Table:
    """Finds the rows in a parsed JSON file."""
    if not isinstance(document, dict):
        return _read_list(document if isinstance(document, list) else [document], request)
    values = list(document.values())
    if isinstance(rasa := document.get("rasa_nlu_data"), dict) and "common_examples" in rasa:
        return read_document(rasa["common_examples"], request)
    if isinstance(document.get("columns"), list) and _is_list_of(document.get("data"), list):
        return _read_split(document, request)
    if values and all(isinstance(value, dict) for value in values) and not _wraps(document):
        if _is_by_column(document, request):
            return _read_list(_transpose(document, request.source), request)
        return _read_list(_with_ids(document), request)
    holders = [key for key, value in document.items() if value and _is_list_of(value, dict)]
    if holders and not _is_one_record(document, holders, request):
        return _read_wrapped(document, holders, request)
    lists = {key: value for key, value in document.items() if isinstance(value, list)}
    if lists and len(lists) == len(document):
        return _read_columns(lists, request)
    if _wraps(document):
        return read_document(values[0], request)
    if values and not count_names(list(document), request.expected_columns) and len(values) > 1:
        pairs = _read_list([{"0": key, "1": value} for key, value in document.items()], request)
        return replace(pairs, has_header=False, notes=("Each key and its value is read as a row.",))
    if "data" in lists:
        return _read_wrapped(document, ["data"], request)
    table = _read_list([document] if document else [], request)
    return replace(table, notes=("The file is one JSON object, read as one row.",))


def _read_list(items: Sequence[Any], request: Request) -> Table:
    whole = replace(request, chunk_rows=None)
    (table,) = read_records(lambda: enumerate(items, 1), Layout("json"), whole)
    return table


def _is_list_of(value: Any, kind: type) -> bool:
    return isinstance(value, list) and all(isinstance(item, kind | None) for item in value)


def _wraps(document: dict[str, Any]) -> bool:
    """Whether the document is only an envelope, such as {"response": {"rows": [...]}}."""
    if len(document) != 1:
        return False
    ((key, inner),) = document.items()
    return (
        isinstance(inner, dict)
        and key.lower() in ("data", "result", "results", "response", "dataset", "records")
        and any(isinstance(value, dict | list) for value in inner.values())
    )


def _is_one_record(document: dict[str, Any], holders: list[str], request: Request) -> bool:
    """Whether the columns asked for are beside the lists, as in {"text": ..., "spans": [...]}."""
    wanted = request.expected_columns or ("text", "sentence")
    return any(is_expected(key, wanted) for key in document if key not in holders) and not any(
        is_expected(key, wanted) for holder in holders for key in document[holder][0] or {}
    )


def _read_wrapped(document: dict[str, Any], holders: list[str], request: Request) -> Table:
    if len(holders) > 1:
        wanted = request.expected_columns
        having = [
            holder
            for holder in holders
            if any(is_expected(key, wanted) for key in document[holder][0] or {})
        ]
        if len(having) != 1:
            raise InputError(
                f"{request.source} holds several lists of records ({list_columns(holders)}). "
                "Save the one to read as a file of its own."
            )
        holders = having
    table = _read_list(document[holders[0]], request)
    others = [key for key in document if key != holders[0]]
    note = f"Rows are read from {holders[0]!r}; skipped {list_columns(others)}."
    return replace(table, notes=(note, *table.notes)) if others else table


def _read_split(document: dict[str, Any], request: Request) -> Table:
    names = unique_names([plain_text(name) for name in document["columns"]])
    for number, row in enumerate(document["data"], 1):
        if len(row or []) != len(names):
            raise InputError(
                f"{request.source}, row {number}: {len(row or [])} values for {len(names)} "
                "columns. Give every row one value for each column."
            )
    records = [dict(zip(names, row, strict=True)) for row in document["data"]]
    index = document.get("index")
    if isinstance(index, list) and len(index) == len(records) and not _is_default_index(index):
        records = [_with_id(key, record) for key, record in zip(index, records, strict=True)]
    return _read_list(records, replace(request, expected_columns=names))


def _read_columns(columns: dict[str, list[Any]], request: Request) -> Table:
    if len(columns) == 1 and _is_list_of(next(iter(columns.values())), list) and "data" in columns:
        return _read_list(columns["data"], request)
    if len({len(column) for column in columns.values()}) > 1:
        raise InputError(
            f"{request.source} holds lists of different lengths ({list_columns(list(columns))}), "
            "so they are not the columns of a table. Save it as a list of records."
        )
    rows = zip(*columns.values(), strict=True)
    records = [dict(zip(columns, row, strict=True)) for row in rows]
    return _read_list(records, replace(request, expected_columns=tuple(columns)))


def _is_by_column(document: dict[str, dict[str, Any]], request: Request) -> bool:
    """Tells {column: {id: value}} from {id: {column: value}}."""
    outer, inner = list(document), list(next(iter(document.values())))

    def claim(keys: list[str]) -> tuple[bool, bool, bool, int]:
        return (
            any(is_expected(key, request.expected_columns) for key in keys),
            not all(key.isdigit() for key in keys),
            any(count_names([key], ()) and not key[-1].isdigit() for key in keys[:100]),
            -len(keys),
        )

    same_keys = all(list(value) == inner for value in document.values())
    return claim(outer) > claim(inner) if same_keys else claim(outer)[:3] > claim(inner)[:3]


def _transpose(columns: dict[str, dict[str, Any]], source: str) -> list[dict[str, Any]]:
    ids = list(dict.fromkeys(key for column in columns.values() for key in column))
    limits.check(source, len(columns), limits.COLUMNS, "columns")
    limits.check(source, len(ids) * len(columns), limits.TABLE_CELLS, "cells")
    records = {key: {name: column.get(key) for name, column in columns.items()} for key in ids}
    return list(records.values()) if _is_default_index(ids) else _with_ids(records)


def _is_default_index(ids: Sequence[Any]) -> bool:
    return all(str(key) == str(position) for position, key in enumerate(ids))


def _with_ids(records: dict[str, dict[str, Any]]) -> list[dict[str, Any]]:
    name = "" if any("id" in record for record in records.values()) else "id"
    return [{name: key, **record} for key, record in records.items()]


def _with_id(key: Any, record: dict[str, Any]) -> dict[str, Any]:
    return {"" if "id" in record else "id": key, **record}
