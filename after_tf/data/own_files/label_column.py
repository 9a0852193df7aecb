"""Which column holds the label. A doubt is an error, since a wrong guess trains without one."""

from collections.abc import Collection, Sequence

from after_tf.config.option import as_list
from after_tf.data.own_files.column_kinds import Column, describe_columns, is_positional
from after_tf.data.own_files.label_cells import label_key
from after_tf.data.own_files.label_sets import are_related, one_hot_columns
from after_tf.data.own_files.text_columns import same_name
from after_tf.data.tables.formats.annotations.annotated import AnnotatedTable
from after_tf.data.tables.names import name_parts
from after_tf.data.tables.table import Table, list_columns
from after_tf.data.task import Task
from after_tf.errors import InputError


def _words(words: str) -> frozenset[str]:
    return frozenset(words.split())


_SURE_NAMES = _words("label labels gold_label class classes target")
_LIKELY = _words(
    "label class target category categories sentiment polarity intent topic tag emotion stance "
    "score rating star quality similarity duplicate"
)
_IDS = _words("id idx index key uuid guid no nr number row unnamed qid")
_NEVER = _words(
    "count vote num n total like retweet view word length len date time timestamp year month day "
    "week hour created updated confidence prediction predicted pred probability prob weight"
)
_METADATA = _words(
    "source file filename url author user username name annotator split fold set genre lang "
    "language channel batch version note remark"
)
_NO_ONE_HOT = _words("split fold train test is_train is_test is_valid prediction predicted pred")
_FLAGS = _words(
    "is has was verified favorited retweeted truncated edited deleted checked reviewed unclear "
    "rater coder judge"
)
_FEW_CLASSES = 10


def sure_labels(columns: Sequence[Column]) -> list[str]:
    """The columns whose name says that they are the label."""
    return [
        column.name
        for column in columns
        if "_".join(column.name_parts) in _SURE_NAMES
        # `target` is also the entity of a sentiment, or the other side of a translation.
        and not (
            column.name_parts == ("target",)
            and column.kind == "words"
            and (column.distinct > _FEW_CLASSES or not column.repeats)
        )
    ]


def named_label_columns(table: Table, named: str | int | Sequence[str | int]) -> list[str]:
    """The table's names for the columns of --label_column. A name may itself hold commas."""
    if isinstance(named, str) and same_name(table, named):
        return [table.resolve(named)]
    return list(dict.fromkeys(map(table.resolve, as_list(named) or [""])))


def choose_label_columns(
    table: Table, columns: Sequence[Column], taken: Collection[str]
) -> list[str]:
    """The column named as the label, the only one that could be it, or one-hot columns."""
    free = [column for column in columns if column.name not in taken]
    candidates = sure_labels(free)
    if isinstance(table, AnnotatedTable):  # A `label` that was imported with the text is not sure.
        free = [column for column in free if column.name in table.label_findings]
        candidates = [column.name for column in free] if len(free) == 1 else []
    if len(candidates) == 1:
        return candidates
    possible = [column for column in free if _could_be_label(column, len(free) == 1)]
    if not candidates and len(possible) == 1 and _is_convincing(possible[0]):
        return [possible[0].name]
    among = [column.name for column in free if "_".join(column.name_parts) not in _NO_ONE_HOT]
    one_hot = [] if candidates else one_hot_columns(table, among)
    candidates = candidates or [column.name for column in possible]
    if one_hot and set(one_hot).issuperset(candidates) and _are_one_scheme(table, one_hot):
        return one_hot
    mend = (
        f"Its columns are {list_columns(table.columns)}; pass --label_column with a name or "
        "0-based position."
    )
    if one_hot:
        mend += f" If each of several stands for a label, pass --label_column={','.join(one_hot)}."
    if len(candidates) > 1:
        raise InputError(
            f"{table.source} has more than one column that could be the label: "
            f"{list_columns(candidates)}. {mend}"
        )
    nested = "".join(
        f" Column {column.name!r} holds nested values, such as a label for each entity; give "
        "each of those a row of its own."
        for column in free
        if column.kind == "structured"
    )
    raise InputError(
        f"{table.source} has no obvious label column. {mend}{nested} A file without labels can "
        "only be given to `predict`."
    )


def find_label_columns(table: Table, task: Task, text_columns: Sequence[str]) -> list[str]:
    """The label columns of a further file: by their trained names, by values, or as obvious."""
    name = same_name(table, task.label_column)
    if name and (not isinstance(table, AnnotatedTable) or name in table.label_findings):
        return [name]
    parts = task.label_column.split(",")
    if len(parts) > 1 and (
        table.columns == task.file_columns or all(same_name(table, part) for part in parts)
    ):
        return named_label_columns(table, parts)
    columns = [column for column in describe_columns(table) if column.name not in text_columns]
    if isinstance(table, AnnotatedTable):
        columns = [column for column in columns if column.name in table.label_findings]
    elif table.columns == task.file_columns and tuple(text_columns) == task.text_columns:
        trained = next(column for column in columns if column.name == task.label_column)
        if task.task_type.several_labels_a_row or _has_known_labels(trained, task):
            return [trained.name]
        if not task.task_type.has_classes and trained.kind in ("whole", "fraction"):
            return [trained.name]
    matching = [
        column.name
        for column in columns
        if _has_known_labels(column, task) and not column.is_named(_NEVER | _IDS | _METADATA)
    ]
    if len(matching) == 1 and not sure_labels(columns):
        return matching
    if name and any(table.column(name)):
        return [name]
    return choose_label_columns(table, columns, ())


def _are_one_scheme(table: Table, names: Sequence[str]) -> bool:
    """Whether yes-or-no columns are surely labels, and not flags, votes or a label among flags."""
    parts = [set(name_parts(name)) for name in names]
    shared = set.intersection(*parts)  # As in `topic_sport` and `topic_travel`.
    doubtful = _FLAGS | {"annotator"} | (_LIKELY - shared)
    return all(map(doubtful.isdisjoint, parts)) and are_related(table, names)


def _has_known_labels(column: Column, task: Task) -> bool:
    known = set(map(label_key, task.label_names + task.label_codes))
    return sum(value in known for value in column.values) > 0.8 * len(column.values)


def _could_be_label(column: Column, only: bool) -> bool:
    """A label that is still mostly to be filled in counts, or another column would be taken."""
    if column.kind in ("date", "structured") or column.is_named(_NEVER):
        return False
    if column.is_named(_LIKELY):
        return column.repeats or not (column.is_named(_IDS) or column.is_prose)
    # An author or a language is the label if there is nothing else beside the text.
    if column.is_named(_IDS) or (column.is_named(_METADATA) and not only):
        return False
    if column.distinct <= 1 or (column.filled < 0.2 and is_positional(column.name)):
        return False
    if column.kind in ("fraction", "list"):
        return True
    return column.repeats or (column.kind == "words" and _is_tiny(column) and not column.is_prose)


def _is_tiny(column: Column) -> bool:
    return column.distinct < len(column.values) < 20


def _is_convincing(column: Column) -> bool:
    """Under a name that says nothing, many different numbers or codes are counts or ids."""
    if column.is_named(_LIKELY) or column.kind not in ("whole", "code"):
        return True
    years_or_ids = column.kind == "whole" and all(len(value) >= 4 for value in column.values)
    return column.distinct <= _FEW_CLASSES and not years_or_ids
