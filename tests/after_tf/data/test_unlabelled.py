import pandas as pd
import pytest

from after_tf.config.run_config import RunConfig
from after_tf.data import unlabelled
from after_tf.data.run_data import load_run_data
from after_tf.data.tables import limits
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


@pytest.mark.parametrize("flag", ["unlabelled", "deployment_file"])
def test_a_list_of_texts_is_not_read_by_the_layout_of_the_labelled_table(flag, tmp_path):
    rows = "".join(f"Note number {n} of many;{'ab'[n % 2]}\n" for n in range(40))
    (tmp_path / "train.csv").write_text(f"Exported today\ntext;label\n{rows}")
    (tmp_path / "inbox.txt").write_text("\n".join(texts := [*TEXTS, "Late; and wet"]))
    files = {"train_file": tmp_path / "train.csv", flag: tmp_path / "inbox.txt"}
    data = load_run_data(RunConfig(**files, separator=";", skip_rows=1, header=True))
    assert sorted((data.unlabelled or data.auxiliary)[0]) == sorted(texts)


def test_a_file_that_is_unclear_empty_or_too_long_is_refused(monkeypatch):
    with pytest.raises(InputError, match="Name its columns as in the labelled rows"):
        load(unlabelled=pd.DataFrame({"this": TEXTS, "that": TEXTS[::-1]}))
    with pytest.raises(InputError, match="holds no text"):
        load(unlabelled=[" ", ""])
    monkeypatch.setattr(unlabelled, "MOST_ROWS", 2)
    with pytest.raises(InputError, match="more than 2 unlabelled rows"):
        load(unlabelled=TEXTS)


@pytest.mark.parametrize("flag", ["unlabelled", "deployment_file"])
@pytest.mark.parametrize("limit", ["TABLE_ROWS", "TABLE_BYTES"])
def test_the_limits_of_a_table_in_memory_hold(flag, limit, tmp_path, monkeypatch):
    (path := tmp_path / "rows.txt").write_text("\n".join(TEXTS))
    monkeypatch.setattr(limits, limit, 2)
    with pytest.raises(InputError, match="has more than 2 "):
        load(auxiliary=None, **{flag: path})


@pytest.fixture(scope="module")
def demo():
    return load().labelled.splits


@pytest.mark.parametrize("flag", ["unlabelled", "auxiliary", "deployment_file"])
def test_dev_texts_and_their_near_copies_are_taken_out_and_counted(flag, demo, tmp_path):
    *_, one, two, three = sorted(demo["dev"].texts[0], key=len)
    leaks = [one.upper(), f"{two}!!", f"Dear team, {three} " + "Many thanks again. " * 30]
    (tmp_path / "rows.txt").write_text("\n".join([*leaks, *TEXTS]))
    data = load(
        **{"auxiliary": None if flag == "deployment_file" else "none", flag: tmp_path / "rows.txt"}
    )
    assert sorted((data.unlabelled or data.auxiliary)[0]) == sorted(TEXTS)
    assert counts(data)["held_out_left_out"] == 3


def test_a_source_of_nothing_but_dev_texts_is_refused(demo):
    with pytest.raises(InputError, match="is a dev or test text"):
        load(auxiliary=None, deployment_file=demo["dev"].texts[0])


def test_a_partly_labelled_file_can_be_its_own_unlabelled_text(demo, tmp_path):
    train = demo["train"]
    rows = pd.DataFrame({"text": [*train.texts[0], *TEXTS], "label": [*"ab" * 150, "", "", ""]})
    rows.to_csv(file := tmp_path / "all.csv", index=False)
    data = load(task=None, train_file=file, unlabelled=file)
    assert data.unlabelled == (TEXTS,)
    assert counts(data)["unlabelled_repeats"] == len(data.labelled.splits["train"])
    spent = load(task=None, train_file=file, unlabelled=train.texts[0])
    assert spent.unlabelled == () and "unlabelled_unused" in counts(spent)


def test_a_held_out_pair_is_taken_out_in_either_order_and_as_a_single_text():
    def pairs(*rows):
        return pd.DataFrame(rows, columns=["premise", "hypothesis", "label"])

    files = {
        "task": None,
        "train_file": pairs(*((f"it is {n}", f"so {n} it is", "ab"[n % 2]) for n in range(20))),
        "dev_file": pairs(("a cat sat", "a pet sat", "a"), ("a dog ran", "no one ran", "b")),
    }
    others = pairs(("A pet sat.", "a cat sat", ""), ("a cat sat", "no one sat", ""))
    assert load(**files, unlabelled=others).unlabelled == (["a cat sat"], ["no one sat"])
    corpus = pd.DataFrame({"text": ["no one ran", "all ran"]})
    assert load(**files, auxiliary=corpus).auxiliary == (["all ran"],)


@pytest.mark.parametrize("flag", ["unlabelled", "deployment_file"])
@pytest.mark.parametrize("dev_is_given", [False, True])
def test_the_other_texts_of_a_scored_group_are_not_learnt_from(flag, dev_is_given, demo):
    texts = demo["train"].texts[0]
    rows = pd.DataFrame({"text": texts, "label": [*"ab" * 150], "customer": [*range(60)] * 5})
    files = {"train_file": rows, "task": None, "auxiliary": None, "group_column": "customer"}
    if dev_is_given:  # Customer 49 is on both sides.
        files |= {"train_file": rows.query("customer < 50"), "dev_file": rows[-11:]}
        files["train_file"] = files["train_file"].drop(rows.index[-11])
    inbox = pd.DataFrame({"text": [f"zz {n} qq" for n in range(62)], "Customer": [*range(61), ""]})
    data = load(**files, **{flag: inbox})

    customers = dict(zip(texts, rows["customer"], strict=True))
    trained = {customers[text] for text in data.labelled.splits["train"].texts[0]}
    assert 40 < len(trained) < 60
    kept = {int(text.split()[1]) for text in (data.unlabelled or data.auxiliary)[0]}
    assert kept == trained | {60, 61}
    assert counts(data)["held_out_groups"] == 60 - len(trained)
    with pytest.raises(InputError, match="is of a dev or test group"):
        load(**files, **{flag: inbox.drop(list(kept))})
