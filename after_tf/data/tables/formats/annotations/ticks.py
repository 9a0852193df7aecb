"""Labels given as a yes or a no for each name."""

from collections.abc import Iterable, Mapping

from after_tf.data.findings import about_rows, counted
from after_tf.data.tables.formats.annotations.annotated import Answer, Labels, has_several
from after_tf.data.tables.table import Table


def ticked_labels(table: Table, rows: Iterable[Mapping[str, bool]], width: int) -> Labels:
    """From what each row says of up to `width` labels.

    What a row leaves unsaid is a no where that is the commoner way to say no, or where no row has
    two labels. Otherwise it is unknown, and so are the row's labels.
    """
    ticked: list[Answer] = []
    said: list[int] = []
    for row in rows:
        ticked.append(tuple(sorted(name for name, yes in row.items() if yes)))
        said.append(len(row))
    noes = sum(said) - sum(map(len, ticked))
    unsaid_is_no = sum(width - count for count in said if count) > noes or not has_several(ticked)
    answers = [
        answer if count == width or (answer and unsaid_is_no) else None
        for answer, count in zip(ticked, said, strict=True)
    ]
    unknown = [table.row_numbers[i] for i, count in enumerate(said) if count and answers[i] is None]
    if not unknown:
        return Labels(answers)
    count = counted(len(unknown), "row has", "rows have")
    statement = f"{count} neither yes nor no for some of the labels, which counts as unlabelled"
    return Labels(answers, (about_rows("partly_labelled", statement, table.source, unknown),))
