"""Which columns hold the text, or the two texts of a pair."""

from collections.abc import Collection, Sequence

from after_tf.data.own_files.column_kinds import Column, describe_columns, is_positional
from after_tf.data.tables.names import TEXT_WORDS
from after_tf.data.tables.table import Table, fold, list_columns
from after_tf.data.task import Task
from after_tf.errors import InputError

_TEXT_NAMES = TEXT_WORDS | {"question", "string", "sent", "phrase"}
_REPLY_NAMES = frozenset({"reply", "replies", "response", "resolution"})
_PAIR_MARKS = (("1", "2"), ("a", "b"), ("left", "right"), ("first", "second"))
_PAIR_NAMES = (
    ("premise", "hypothesis"),
    ("text", "hypothesis"),
    ("text", "text_pair"),
    ("question", "sentence"),
    ("question", "answer"),
    ("question", "passage"),
    ("question", "context"),
    ("query", "passage"),
    ("query", "document"),
    ("prompt", "response"),
    ("claim", "evidence"),
)


def find_text_columns(table: Table, task: Task, named: Sequence[str] | None) -> tuple[str, ...]:
    """The columns to give a trained model: `named`, those it was trained on, or obvious ones."""
    wanted, takes = len(task.text_columns), task.takes
    if named:
        if len(named) != wanted:
            raise InputError(
                f"--text_columns names {list_columns(named)}, but the model takes {takes}, as in "
                f"{list_columns(task.text_columns)}."
            )
        return resolve_text_columns(table, named)
    same = [same_name(table, name) for name in task.text_columns]
    if all(same):
        return tuple(map(str, same))
    columns = describe_columns(table)
    if _has_trained_layout(table, task, columns):
        return task.text_columns
    label = same_name(table, task.label_column)
    found = _obvious([column for column in columns if column.name != label])
    if task.has_entity:  # Nothing but its name shows which column is the entity.
        entity = same[1] or same_name(table, "entity")
        rest = _obvious([column for column in columns if column.name not in (label, entity)])
        found = (*rest, entity) if entity and len(rest) == 1 else ()
    elif not found and task.is_pair and not table.has_header:
        found = tuple(column.name for column in columns if column.is_prose)
    found = found or tuple(filter(None, (_nested(table, name) for name in task.text_columns)))
    if len(found) != wanted:
        raise InputError(
            f"The model takes {takes} and was trained on {list_columns(task.text_columns)}, but "
            f"{table.source} has no obvious match among its columns {list_columns(table.columns)}. "
            "Pass --text_columns with names or 0-based positions."
        )
    return found


def choose_text_columns(
    table: Table, columns: Sequence[Column], taken: Collection[str]
) -> tuple[str, ...]:
    """The obvious text or pair of a training file, apart from the columns `taken`."""
    free = [column for column in columns if column.name not in taken]
    if found := _obvious(free):
        # With no third column, a `question` and an `answer` of yes or no are a text and its label.
        texts = tuple(column.name for column in free if column.is_prose)
        return texts if len(found) == len(columns) and len(texts) == 1 else found
    prose = [column.name for column in free if column.is_prose]
    problem = f"text in {list_columns(prose)}" if len(prose) > 1 else "no obvious text column"
    raise InputError(
        f"{table.source} has {problem}. Its columns are {list_columns(table.columns)}; pass "
        "--text_columns with one name or 0-based position, or two for a pair."
    )


def resolve_text_columns(table: Table, named: Sequence[str]) -> tuple[str, ...]:
    """The table's names for the columns of --text_columns."""
    names = tuple(table.resolve(str(name)) for name in named)
    if len(names) > 2 or len(set(names)) < len(names):
        raise InputError(
            f"--text_columns names {list_columns(names)} of {table.source}. Name one column, or "
            "two different ones for a pair."
        )
    return names


def same_name(table: Table, name: str) -> str | None:
    """The column of that name, case and outer spaces aside. A position is not a name."""
    if is_positional(name):
        return None
    if table.has_field(name):
        return name
    alike = [column for column in table.columns if fold(column) == fold(name)]
    return name if name in alike else alike[0] if len(alike) == 1 else None


def _nested(table: Table, name: str) -> str | None:
    """The one field of that name within a column, as `data.text` is in a Label Studio task."""
    found = [field for field in table.fields() if field.endswith(f".{name}")]
    return found[0] if len(found) == 1 and found[0] not in table.columns else None


def _has_trained_layout(table: Table, task: Task, columns: Sequence[Column]) -> bool:
    if table.columns != task.file_columns:
        return False
    columns = [c for c in columns if not (task.has_entity and c.name == task.text_columns[1])]
    trained = [column for column in columns if column.name in task.text_columns]
    if all(column.is_prose for column in trained):
        return True
    moved = any(column.is_prose for column in columns if column not in trained)
    return not moved and all(column.kind == "words" for column in trained)


def _obvious(columns: Sequence[Column]) -> tuple[str, ...]:
    if len(columns) == 1 and columns[0].kind in ("code", "empty"):
        return (columns[0].name,)
    wordy = [column for column in columns if column.kind == "words"]
    exact = [column for column in columns if fold(column.name) == "text"]
    if pairs := _pairs([column for column in columns if column.kind in ("words", "empty")]):
        alone = len(pairs) == 1 and all(column.name in pairs[0] for column in exact)
        return pairs[0] if alone else ()
    wordy = _without_side_texts(wordy)
    prose = [column for column in wordy if column.is_prose]
    short = [c for c in wordy if fold(c.name) in TEXT_WORDS and not (c.is_prose or c.repeats)]
    if short and prose and not exact and not any(c.is_named(_TEXT_NAMES) for c in prose):
        return ()  # One has the name of a text and another its length.
    most = max((column.words * column.filled for column in wordy), default=0)
    named = [
        column
        for column in prose or wordy
        if column.is_named(_TEXT_NAMES) and column.words * column.filled >= most / 2
    ]
    varied = [column for column in wordy if not column.repeats]
    for candidates in (exact, named, prose, varied, wordy):
        if candidates:
            return (candidates[0].name,) if len(candidates) == 1 else ()
    return ()


def _without_side_texts(columns: Sequence[Column]) -> list[Column]:
    """Without a reply to the text, which a new row will lack, or a text that most rows lack."""
    texts = [c for c in columns if c.is_prose or c.is_named(_TEXT_NAMES)]
    own = [c for c in texts if not c.is_named(_REPLY_NAMES)]
    replies = (
        [c for c in texts if c not in own] if any(c.is_named(_TEXT_NAMES) for c in own) else []
    )
    filled = max((c.filled for c in texts if c not in replies), default=0)
    return [c for c in columns if c not in replies and not (c in texts and c.filled < filled / 2)]


def _pairs(columns: Sequence[Column]) -> list[tuple[str, ...]]:
    """Columns named as two of a kind. The plainest names win: `sentence1`, not its parse."""
    by_name = {fold(column.name): column.name for column in columns}
    by_parts = {column.name_parts: column for column in columns}
    found = [(0, by_name[a], by_name[b]) for a, b in _PAIR_NAMES if a in by_name and b in by_name]
    most = max((column.words for column in columns), default=0)
    for first in columns:
        if is_positional(first.name):
            continue
        if not (first.is_named(_TEXT_NAMES) or (first.is_prose and first.words >= most / 2)):
            continue
        for one, two in _PAIR_MARKS:
            parts = tuple(two if part == one else part for part in first.name_parts)
            if one in first.name_parts and parts in by_parts:
                found.append((len(parts), first.name, by_parts[parts].name))
    return [(a, b) for length, a, b in found if length == min(found)[0]]
