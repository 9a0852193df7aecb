"""Tasks that come as one file, and users' own rows about entities."""

import json

import numpy as np
import pandas as pd
import pytest

from after_tf import RunConfig
from after_tf.data.catalogue.named_tasks import load_task
from after_tf.data.checks import check_data
from after_tf.data.run_data import load_labelled
from after_tf.errors import InputError
from after_tf.tokenizers.tweets import normalize_tweet

PREFIX = "20160301\n" + "0" * 32 + "\n"


def apart(data):
    read = normalize_tweet if data.task.normalize_tweets else str
    texts = [set(map(read, split.texts[0])) for split in data.splits.values()]
    return sum(map(len, texts)) == len(set.union(*texts))


@pytest.mark.slow
def test_hate_speech_is_split_as_in_the_thesis_and_stratified(data_dir):
    data = load_task("hate_speech", data_dir)
    assert [len(split) for split in data.splits.values()] == [18_783, 3000, 3000] and apart(data)
    assert data.label_counts == {"hate": 1430, "offensive": 19190, "neither": 4163}
    shares = np.array([1430, 19190, 4163]) / 24_783
    np.testing.assert_allclose(data.splits["test"].class_counts(3), 3000 * shares, atol=4)


@pytest.mark.slow
def test_sentfin_has_a_row_for_each_entity_and_keeps_a_headline_whole(data_dir):
    data = load_task("sentfin", data_dir)
    rows = {row for split in data.splits.values() for row in zip(*split.texts, strict=True)}
    assert len({number for s in data.splits.values() for number in s.row_numbers}) == 10_753
    assert 14_371 + 13 <= data.rows_read < 14_371 + 13 * 3 and apart(data)
    assert "Moody's" in {entity for _, entity in rows}


@pytest.mark.parametrize("write", [repr, json.dumps])
def test_business_news_is_read_from_its_offsets(tmp_path, write):
    def article(number):
        spans = [{"start": 58, "end": 63}, {"start": 42, "end": 47}, {"start": 42, "end": 51}]
        entities = [
            {"entityId": 1, "name": "Aetna", "polarity": 0.7, "offsets": spans},
            {"entityId": 2, "name": "Cigna", "polarity": "contradiction", "offsets": []},
            {"entityId": 3, "name": "Humana", "polarity": 0.0, "offsets": []},
        ]
        return {"content": f"{PREFIX}Aetna Inc rises\nAETNA 🙂 {number}", "entities": entities}

    (file := tmp_path / "business_news/polarity_data.js").parent.mkdir()
    file.write_text(write(list(map(article, range(8)))), encoding="utf-8-sig")
    data = load_task("business_news", tmp_path)
    test = data.splits["test"]
    assert data.rows_read == 16 and apart(data) and test.labels.tolist() == [3, 0, 3, 0]
    assert test.texts[0][0].startswith("Aetna Inc rises\nAETNA 🙂")
    assert test.texts[1][:2] == ["Aetna Inc|AETNA|Aetna", "Humana"]
    for content, message in (("[{'content': 'x'}]", "article 1"), ("[open('x')]", "list of")):
        file.write_text(content)
        with pytest.raises(InputError, match=message):
            load_task("business_news", tmp_path)
    with pytest.raises(InputError, match=r"polarity_data\.tar\.gz"):
        load_task("business_news", None)


def test_the_rows_about_one_text_share_a_split(tmp_path):
    rows = [
        (name, f"Firm{n} gains on Rival{n} in quarter {n}", label)
        for n in range(100)
        for name, label in ((f"Firm{n}", "up"), (f"Rival{n}" if n else "Nobody", "down"))
    ]
    pd.DataFrame(rows, columns=["who", "story", "mood"]).to_csv(tmp_path / "a.csv", index=False)
    data = load_labelled(RunConfig(train_file=tmp_path / "a.csv", entity_column="who"))
    assert (data.task.text_columns, data.task.inputs) == (("story", "who"), ("text", "entity"))
    assert apart(data) and set(np.bincount(data.splits["test"].groups)) == {2}
    assert [f.rows for f in check_data(data) if f.check == "unnamed_entity"] == [(3,)]
    with pytest.raises(InputError, match="one other column of text"):
        load_labelled(RunConfig(train_file=tmp_path / "a.csv", entity_column=0, text_columns="0"))


def test_a_held_out_file_about_the_same_texts_is_refused(tmp_path):
    for name in ("Firm", "Rival"):
        rows = [(f"Firm{n} gains on Rival{n}", f"{name}{n}", "ab"[n % 2]) for n in range(50)]
        pd.DataFrame(rows, columns=["text", "entity", "label"]).to_csv(tmp_path / f"{name}.csv")
    files = {"train_file": tmp_path / "Firm.csv", "dev_file": tmp_path / "Rival.csv"}
    with pytest.raises(InputError, match="would measure memory"):
        check_data(load_labelled(RunConfig(**files, entity_column="entity")))


def test_tweets_that_differ_in_names_alone_share_a_split(tmp_path):
    rows = [(f"@user{n} tweet number {n // 5}", "ab"[n // 5 % 2]) for n in range(500)]
    pd.DataFrame(rows, columns=["text", "label"]).to_csv(tmp_path / "a.csv", index=False)
    data = load_labelled(RunConfig(train_file=tmp_path / "a.csv", normalize_tweets=True))
    assert data.task.normalize_tweets and apart(data)
