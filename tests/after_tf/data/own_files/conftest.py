import csv

import pytest

from after_tf.data.own_files import FileOptions, load_files


@pytest.fixture
def write(tmp_path):
    """Writes columns, given by name, as a CSV file. `text` is made up unless given, or None."""

    def write(name="tickets.csv", /, *, names=True, **columns):
        rows = len(next(column for column in columns.values() if column))
        made_up = [f"This is the message that came in as number {i}." for i in range(rows)]
        columns = {name: column for name, column in ({"text": made_up} | columns).items() if column}
        with (tmp_path / name).open("w", newline="", encoding="utf-8") as file:
            writer = csv.writer(file)
            if names:
                writer.writerow(columns)
            writer.writerows(zip(*columns.values(), strict=True))
        return tmp_path / name

    return write


@pytest.fixture
def load():
    return lambda path, **options: load_files(FileOptions(train_file=path, **options))


@pytest.fixture
def found():
    """The one finding of a check."""

    def found(findings, check):
        (finding,) = [finding for finding in findings if finding.check == check]
        return finding

    return found


@pytest.fixture
def labels_by_row():
    """Every row's label, over all splits, in the order of the file."""

    def labels_by_row(data):
        rows = [zip(s.row_numbers, s.labels.tolist(), strict=True) for s in data.splits.values()]
        return [label for _, label in sorted(pair for split in rows for pair in split)]

    return labels_by_row
