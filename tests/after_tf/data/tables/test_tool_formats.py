"""fastText, Rasa, Hugging Face, folders of classes, and nested fields."""

import json

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from after_tf.config.run_config import RunConfig
from after_tf.data.own_files.scoring_files import files_in
from after_tf.data.run_data import load_labelled
from after_tf.data.tables import iter_texts, read_table, stream_table
from after_tf.errors import InputError


def test_fasttext_labels_are_found_anywhere_in_a_line(save):
    text = "__label__a First, text\n\nSecond text __label__b\n__label__1 , third\nNo label\n"
    table = read_table(save(text, "cooking.train"))
    assert table.column("text") == ["First, text", "Second text", "third", "No label"]
    assert (table.column("label"), table.row_numbers) == (["a", "b", "1", ""], [1, 3, 4, 5])


def test_one_fasttext_line_with_two_labels_makes_lists_of_all(save):
    table = read_table(save("__label__a One\n__label__a __label__b\tTwo\n", "a.txt"))
    assert table.values("label") == [["a"], ["a", "b"]]


@pytest.mark.parametrize("separator", [",", "\t"])
@pytest.mark.parametrize("name", ["a.csv", "a.txt"])
def test_a_table_whose_labels_have_fasttexts_prefix_stays_a_table(save, separator, name):
    text = f"label{separator}text\n" + f"__label__a{separator}Some words here\n" * 3
    assert read_table(save(text, name)).column("text") == ["Some words here"] * 3


@pytest.mark.parametrize("name", ["a.csv", "a.txt"])
def test_a_cell_of_several_fasttext_labels_leaves_a_table_a_table(save, name):
    text = "id,text,label\n" + "1,Some words here,__label__a __label__b\n" * 3
    assert read_table(save(text, name)).column("text") == ["Some words here"] * 3


def test_fasttext_lines_that_pandas_quoted_keep_their_labels(save):
    table = read_table(save('"__label__a One, ""two"""\n__label__b Three\n', "a.txt"))
    assert (table.column("text"), table.column("label")) == (['One, "two"', "Three"], ["a", "b"])


RASA = """\
version: "3.1"
nlu:
- intent: no
  examples: |
    - not to [Oslo](city), thanks: #1
    - pay [ten]{"entity": "sum", "value": "10"} [sic]
- synonym: money
  examples: |
    - cash
- intent: faq/hours
  examples:
  - text: |
      open on [Monday][{"entity": "day"}, {"entity": "date"}]?
    metadata: {mood: calm}
stories:
- story: one
  steps:
  - intent: no
"""


@pytest.mark.parametrize("name", ["nlu.yml", "nlu"])
def test_rasa_examples_lose_their_entity_marks_and_keep_their_lines(save, name):
    table = read_table(save(RASA, name))
    assert table.column("text") == ["not to Oslo, thanks: #1", "pay ten [sic]", "open on Monday?"]
    assert (table.column("intent"), table.row_numbers) == (["no", "no", "faq/hours"], [5, 6, 12])


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (RASA.replace("- pay", "pay"), "line 6: an example must start"),
        (RASA.replace("- synonym", "  synonym"), "repeats the key 'examples'"),
        ("intents: [a, b]\n", "no examples of intents"),
        ("nlu: [\n", "not valid YAML"),
    ],
)
def test_yaml_that_would_lose_examples_is_refused(save, text, cause):
    with pytest.raises(InputError, match=cause):
        read_table(save(text, "nlu.yml"))


def test_rasas_json_is_read_from_its_examples(save):
    data = {"common_examples": [{"text": "hi", "intent": "a"}], "regex_features": [{"name": "x"}]}
    assert read_table(save(json.dumps({"rasa_nlu_data": data}))).cells == (["hi"], ["a"])


def dataset(labels=(1, -1, 0)):
    classes = {"names": ["neg", "pos"], "_type": "ClassLabel"}
    features = {"label": classes, "tags": {"feature": classes, "_type": "List"}}
    metadata = {"huggingface": json.dumps({"info": {"features": features}})}
    columns = {"text": ["a", "b", "c"], "label": list(labels), "tags": [[0, 1], [], None]}
    return pa.table(columns, metadata=metadata)


def write_arrow(data, path, opener=pa.ipc.new_stream):
    with opener(str(path), data.schema) as writer:
        writer.write_table(data, 2)


@pytest.mark.parametrize(
    "write", [pq.write_table, write_arrow, lambda *given: write_arrow(*given, pa.ipc.new_file)]
)
def test_class_numbers_are_read_as_their_names_and_minus_one_as_none(tmp_path, write):
    write(dataset(), tmp_path / "data")
    table = read_table(tmp_path / "data")
    assert table.cells[1:] == (["pos", "", "neg"], ['["neg", "pos"]', "[]", ""])
    assert table.values("label") == [1, -1, 0]
    chunks = stream_table(tmp_path / "data", chunk_rows=1)
    assert [chunk.column("label") for chunk in chunks] == [["pos"], [""], ["neg"]]


def test_a_class_without_a_name_is_refused():
    with pytest.raises(InputError, match="class 2, but names for only 2"):
        read_table(dataset(labels=(0, 1, 2)))


def test_an_arrow_stream_that_is_cut_is_refused(tmp_path, save):
    write_arrow(dataset(), tmp_path / "whole")
    whole = (tmp_path / "whole").read_bytes()
    for length in range(8, len(whole), 8):
        with pytest.raises(InputError, match="truncated or damaged"):
            read_table(save(whole[:length]))


def test_a_saved_dataset_is_read_shard_by_shard_and_one_of_splits_names_them(tmp_path):
    (folder := tmp_path / "train").mkdir()
    write_arrow(dataset()[:2], folder / "b.arrow")
    write_arrow(dataset()[2:], folder / "a.arrow")
    write_arrow(dataset(), folder / "cache-1.arrow")
    state = {"_data_files": [{"filename": "b.arrow"}, {"filename": "a.arrow"}]}
    (folder / "state.json").write_text(json.dumps(state))
    (folder / "dataset_info.json").write_text("{}")
    assert read_table(folder).column("label") == ["pos", "", "neg"]
    assert files_in([folder]) == [folder]
    (tmp_path / "dataset_dict.json").write_text('{"splits": ["train", "test"]}')
    with pytest.raises(InputError, match=r"several splits \('train', 'test'\)"):
        read_table(tmp_path)


def make_folder(folder, files):
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content)
    return folder


def test_a_folder_for_each_class_gives_a_row_for_each_file(tmp_path):
    files = {
        "pos/1.txt": b"Two\r\nlines\r\n",
        "neg/2": "Un café".encode("cp1252"),
        "neg/.DS_Store": b"\0\1",
        "unsup/3.txt": b"Unknown",
        "README": b"About",
    }
    table = read_table(make_folder(tmp_path, files))
    assert table.cells[:2] == (["Un café", "Two\nlines", "Unknown"], ["neg", "pos", ""])
    assert table.column("file") == ["neg/2", "pos/1.txt", "unsup/3.txt"]
    assert "'README'" in table.notes[-1]
    assert files_in([tmp_path]) == [tmp_path]


@pytest.mark.parametrize(
    ("names", "cause"),
    [
        (["train/a.txt", "test/b.txt"], "folder of splits"),
        (["pos/old/a.txt", "neg/b.txt"], "holds pos/old"),
        (["pos/a.csv", "neg/b.csv"], "holds neg/b.csv"),
    ],
)
def test_other_folders_are_not_taken_for_classes(tmp_path, names, cause):
    with pytest.raises(InputError, match=cause):
        read_table(make_folder(tmp_path, dict.fromkeys(names, b"Some text")))


RECORDS = [
    {"data": {"text": "The first text", "a.b": 1}, "tags": [{"name": "x"}, {"name": "y"}]},
    {"data": None, "tags": []},
]


def test_nested_fields_are_named_with_dots(save):
    as_csv = 'data,label\n"{""text"": ""The first text""}",1\n,0\n'
    for source in (
        save(json.dumps(RECORDS), "a.json"),
        pa.Table.from_pylist(RECORDS),
        save(as_csv),
    ):
        assert read_table(source).column("data.text") == ["The first text", ""]
    table = read_table(RECORDS)
    assert table.values("tags.name") == [["x", "y"], []]
    assert (table.values("tags.1.name"), table.values("data.a.b")) == (["y", None], [1, None])
    with pytest.raises(InputError, match=r"no column 'data\.body'.*'data\.text'"):
        table.resolve("data.body")


def test_a_corpus_finds_its_text_within_an_object(save):
    assert list(iter_texts(save(json.dumps(RECORDS)))) == ["The first text"]


def test_nested_fields_are_found_in_the_test_file_too(save):
    def file(name, start):
        rows = (
            {"d": {"body": f"Text {i} here", "y": "ab"[i % 2]}} for i in range(start, start + 40)
        )
        return save("\n".join(map(json.dumps, rows)), name)

    files = {"train_file": file("a.jsonl", 0), "test_file": file("b.jsonl", 40)}
    data = load_labelled(RunConfig(**files, text_columns="d.body", label_column="d.y"))
    assert data.label_counts == {"a": 40, "b": 40}
    assert data.splits["test"].texts[0][0] == "Text 40 here"
