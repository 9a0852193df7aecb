import pandas as pd
import pytest

from after_tf.config.run_config import RunConfig
from after_tf.data import unlabelled
from after_tf.data.run_data import load_run_data
from after_tf.errors import InputError

TEXTS = ["Where has my parcel got to?", "The lid arrived cracked, sadly", "Do you ship to Peru?"]


def load(**flags):
    return load_run_data(RunConfig(**{"task": "demo", "auxiliary": "none"} | flags))


def counts(data):
    return {each.check: each.count for each in data.labelled.findings}


@pytest.mark.parametrize("kind", ["txt", "csv", "frame", "list"])
def test_every_text_is_read_once_whatever_holds_it(kind, tmp_path):
    texts = [*TEXTS[:2], " ", TEXTS[0].upper(), TEXTS[2]]
    frame = pd.DataFrame({"id": range(5), "message": texts, "label": "unheard of"})
    frame.to_csv(tmp_path / "rows.csv", index=False)
    (tmp_path / "rows.txt").write_text("\n".join(texts))
    data = load(unlabelled={"frame": frame, "list": texts}.get(kind, tmp_path / f"rows.{kind}"))
    assert data.unlabelled == (TEXTS,)
    assert counts(data)["unlabelled_repeats"] == 1


def test_a_file_that_is_empty_or_too_long_is_refused(monkeypatch):
    with pytest.raises(InputError, match="holds no text"):
        load(unlabelled=[" ", ""])
    monkeypatch.setattr(unlabelled, "MOST_ROWS", 2)
    with pytest.raises(InputError, match="more than 2 unlabelled rows"):
        load(unlabelled=TEXTS)
