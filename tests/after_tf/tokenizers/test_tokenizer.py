import json
import subprocess
import sys

import keras
import pytest
import tensorflow as tf

import after_tf.tokenizers.migration  # noqa: F401
from after_tf.errors import InputError
from after_tf.serving.allowed_ops import forbidden_ops
from after_tf.tokenizers.added_tokens import AddedToken
from after_tf.tokenizers.kinds import bert, read_tokenizer, roberta
from after_tf.tokenizers.models.wordpiece import WordPiece
from after_tf.tokenizers.template import Template
from after_tf.tokenizers.tokenizer import Tokenizer

WORDS = ["[CLS]", "[PAD]", "[SEP]", "[UNK]", "ab", "##c", "e"]
BYTES = [chr(point) for point in range(0x21, 0x144)]
PIECES = ["<s>", "<pad>", "</s>", "<mask>", "ab", "c", "Ġe", "class_name", "config"]
PAIRS = {token: id for id, token in enumerate(dict.fromkeys(PIECES + BYTES))}
STRINGS = tf.TensorSpec([None], tf.string)
SERVE = """
import json, sys
import tensorflow.compat.v1 as tf, tensorflow_text
with tf.Session(graph=tf.Graph()) as session:
    serve = tf.saved_model.loader.load(session, ["serve"], sys.argv[1]).signature_def["serve"]
    ids = session.run(serve.outputs["token_ids"].name, {serve.inputs["text"].name: sys.argv[2:]})
print(json.dumps(ids.tolist()))
"""


@pytest.fixture(params=["wordpiece", "byte_pair"])
def tokenizer(request):
    """Either way the start is 0, padding 1, the end 2, "abc e" 4 5 6 and "né" 900."""
    options = {"max_length": 8, "added_tokens": [AddedToken("né", 900)]}
    if request.param == "wordpiece":
        return bert.build(WORDS, **options)
    return roberta.build(PAIRS, ["a b", "Ġ e"], **options)


@keras.saving.register_keras_serializable(package="test_tokenizer")
class Holder(keras.Model):
    def __init__(self, tokenizer, **kwargs):
        super().__init__(**kwargs)
        self.tokenizer = tokenizer
        self.built = True

    def get_config(self):
        return {"tokenizer": keras.saving.serialize_keras_object(self.tokenizer)}

    @classmethod
    def from_config(cls, config):
        return cls(keras.saving.deserialize_keras_object(config["tokenizer"]))


def lists(outputs):
    assert all(tensor.dtype == tf.int32 for tensor in outputs.values())
    return {name: tensor.numpy().tolist() for name, tensor in outputs.items()}


def test_rows_are_padded_to_the_longest_eagerly_in_a_function_and_in_a_dataset(tokenizer):
    text = tf.constant(["abc e", ""])
    expected = {
        "token_ids": [[0, 4, 5, 6, 2], [0, 2, 1, 1, 1]],
        "segment_ids": [[0] * 5] * 2,
        "padding_mask": [[1, 1, 1, 1, 1], [1, 1, 0, 0, 0]],
    }
    dataset = tf.data.Dataset.from_tensor_slices(text).batch(2).map(tokenizer)
    assert lists(tokenizer(text)) == expected
    assert lists(tf.function(tokenizer, input_signature=[STRINGS])(text)) == expected
    assert lists(dataset.get_single_element()) == expected


def test_an_empty_batch_gives_no_rows(tokenizer):
    nothing = tf.constant([], tf.string)
    outputs = tf.function(tokenizer, input_signature=[STRINGS] * 2)(nothing, nothing)
    assert lists(outputs) == {"token_ids": [], "segment_ids": [], "padding_mask": []}


def test_one_empty_text_is_its_special_tokens(tokenizer):
    assert lists(tokenizer(tf.constant([""])))["token_ids"] == [[0, 2]]


def test_tokens_are_counted_before_truncation(tokenizer):
    text = tf.constant(["ab" + " e" * 20, ""])
    specials = 3 if isinstance(tokenizer.model, WordPiece) else 4
    assert tokenizer.encode(text)[0].to_list() == [[0, 4, 6, 6, 6, 6, 6, 2], [0, 2]]
    assert tokenizer.count_tokens(text).numpy().tolist() == [23, 2]
    assert tokenizer.count_tokens(text, text).numpy().tolist() == [42 + specials, specials]


def test_invalid_bytes_are_read_as_python_reads_them(tokenizer):
    broken = [b"\xff", b"ab\xffc", b"ab\xe4\xb8", b"\xc0\xaf e", b"\xed\xa0\x80ab", b"\xf4\x90\x80"]
    decoded = tf.constant([text.decode(errors="replace") for text in broken])
    assert lists(tokenizer(tf.constant(broken))) == lists(tokenizer(decoded))


def test_a_keras_file_holds_the_whole_tokenizer(tokenizer, tmp_path):
    Holder(tokenizer).save(tmp_path / "model.keras")
    loaded = keras.saving.load_model(tmp_path / "model.keras", custom_objects={"ab": Holder})
    assert (loaded.tokenizer.max_length, loaded.tokenizer.vocabulary_size) == (8, 901)
    assert loaded.tokenizer.encode(tf.constant(["abc ené"]))[0].to_list() == [[0, 4, 5, 6, 900, 2]]


@pytest.mark.slow
def test_an_export_runs_in_a_fresh_session_on_the_servers_ops(tokenizer, tmp_path):
    archive = keras.export.ExportArchive()
    archive.track(Holder(tokenizer))
    archive.add_endpoint("serve", lambda text: tokenizer(text), [STRINGS])
    archive.write_out(str(tmp_path), verbose=False)
    command = [sys.executable, "-c", SERVE, tmp_path, "abc ené", ""]
    served = subprocess.run(command, capture_output=True, text=True, timeout=300)
    assert served.returncode == 0, served.stderr
    assert json.loads(served.stdout) == [[0, 4, 5, 6, 900, 2], [0, 2, 1, 1, 1, 1]]
    assert forbidden_ops(tmp_path) == []


def test_the_last_of_a_repeated_word_counts_and_blank_lines_keep_their_place():
    tokenizer = bert.build([*WORDS, "", "ab", ""], max_length=8)
    assert tokenizer.encode(tf.constant(["abc"]))[0].to_list() == [[0, 8, 5, 2]]


def test_a_word_is_limited_to_100_characters_whatever_their_bytes():
    tokenizer = bert.build([*WORDS, "𐌰", "##𐌰"], max_length=200)
    ids, _ = tokenizer.encode(tf.constant(["𐌰" * 100, "𐌰" * 101]))
    assert ids.to_list() == [[0, 7, *[8] * 99, 2], [0, 3, 2]]


def test_a_max_length_without_room_for_text_is_refused():
    with pytest.raises(InputError, match="at least 5"):
        bert.build(WORDS, max_length=4)


@pytest.mark.parametrize(
    ("vocabulary", "merges", "message"),
    [
        (PAIRS, ["a b", "x y"], "Row 2 of the merges"),
        (PAIRS | {"abc": 500}, ["ab c", "a b"], "Merge 2 makes a token"),
        ({token: id for token, id in PAIRS.items() if token != "x"}, [], "byte 0x78"),
        ({token: id for token, id in PAIRS.items() if token != "<s>"}, [], "special token <s>"),
    ],
)
def test_a_byte_pair_vocabulary_that_cannot_work_is_refused(vocabulary, merges, message):
    with pytest.raises(InputError, match=message):
        roberta.build(vocabulary, merges, max_length=8)


def pipeline(**normalizer):
    return {
        "normalizer": {"type": "BertNormalizer", "clean_text": True} | normalizer,
        "pre_tokenizer": {"type": "BertPreTokenizer"},
        "model": {
            "continuing_subword_prefix": "##",
            "max_input_chars_per_word": 100,
            "vocab": {token: id for id, token in enumerate(WORDS)},
        },
    }


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("tokenizer_config.json", {"tokenizer_class": "BertJapaneseTokenizer"}, "BertJapanese"),
        ("config.json", {"tokenizer_class": "PhobertTokenizer"}, "Phobert"),
        ("tokenizer_config.json", {"truncation_side": "left"}, "truncation_side"),
        ("tokenizer_config.json", {"cls_token": "<cls>"}, "<cls>"),
        ("special_tokens_map.json", {"x_token": {"content": "e", "single_word": True}}, "single_w"),
        ("added_tokens.json", {"new": 50}, "should have the id 7"),
        ("tokenizer.json", pipeline(type="NFKC"), "NFKC"),
        ("tokenizer.json", pipeline(lowercase=False), "Set do_lower_case"),
        ("tokenizer.json", b"{", "tokenizer.json is not JSON"),
        ("tokenizer.json", b"[1]", "malformed"),
        ("vocab.txt", b"\xff", "vocab.txt is not readable"),
        ("vocab.txt", b"", "lacks the special token"),
    ],
)
def test_files_that_cannot_be_matched_are_refused(tmp_path, name, content, message):
    (tmp_path / "vocab.txt").write_text("\n".join(WORDS))
    encoded = content if isinstance(content, bytes) else json.dumps(content).encode()
    (tmp_path / name).write_bytes(encoded)
    with pytest.raises(InputError, match=message) as refusal:
        read_tokenizer(tmp_path, 8)
    assert str(tmp_path) in str(refusal.value)


def generic_pipeline(*single):
    def steps(*names):
        return [{"Token": {"id": name, "type_id": 0}} for name in names]

    pieces = ["<s>", "<pad>", "</s>", "<unk>", "▁ab", "c"]
    return {
        "normalizer": {"type": "Precompiled"},
        "pre_tokenizer": {
            "type": "Sequence",
            "pretokenizers": [{"type": "WhitespaceSplit"}, {"type": "Metaspace"}],
        },
        "model": {"unk_id": 3, "vocab": [[piece, -1.0] for piece in pieces]},
        "post_processor": {
            "type": "TemplateProcessing",
            "single": steps(*single),
            "pair": steps("<s>", "A", "</s>", "</s>", "B", "</s>"),
            "special_tokens": {"<s>": {"ids": [0]}, "</s>": {"ids": [2]}},
        },
    }


def test_a_tokenizer_of_no_class_is_read_only_if_its_frame_is_known(tmp_path):
    (tmp_path / "tokenizer_config.json").write_text('{"tokenizer_class": "TokenizersBackend"}')
    (tmp_path / "tokenizer.json").write_text(json.dumps(generic_pipeline("<s>", "A", "</s>")))
    assert lists(read_tokenizer(tmp_path, 8)(tf.constant(["abc"])))["token_ids"] == [[0, 4, 5, 2]]
    (tmp_path / "tokenizer.json").write_text(json.dumps(generic_pipeline("A", "</s>")))
    with pytest.raises(InputError, match="post_processor"):
        read_tokenizer(tmp_path, 8)


def test_a_folder_without_a_vocabulary_is_refused(tmp_path):
    with pytest.raises(InputError, match=r"neither tokenizer\.json nor vocab\.txt"):
        read_tokenizer(tmp_path, 8)


def test_a_vocabulary_saved_on_windows_reads_the_same(tmp_path):
    (tmp_path / "vocab.txt").write_bytes("\r\n".join([*WORDS, ""]).encode("utf-8-sig"))
    tokenizer = read_tokenizer(tmp_path, 8)
    assert tokenizer.vocabulary_size == len(WORDS)
    assert tokenizer.encode(tf.constant(["ABC É"]))[0].to_list() == [[0, 4, 5, 6, 2]]


def test_the_files_choose_the_tokenizer_whatever_the_architecture(tmp_path):
    (tmp_path / "config.json").write_text(json.dumps({"model_type": "bert"}))
    (tmp_path / "vocab.json").write_text(json.dumps(PAIRS))
    (tmp_path / "merges.txt").write_text("a b\nĠ e\n")
    ids, _ = read_tokenizer(tmp_path, 9).encode(tf.constant(["abc"]), tf.constant([" e"]))
    assert ids.to_list() == [[0, 4, 5, 2, 2, 6, 2]]


def test_any_model_goes_with_any_template_and_is_saved_with_it():
    template = Template([0, 6], [2, 2], [2, 0], pad_id=1, last_segment=2, pads_left=True)
    tokenizer = Tokenizer(None, WordPiece(WORDS, "[UNK]"), template, max_length=9)
    tokenizer = Tokenizer.from_config(json.loads(json.dumps(tokenizer.get_config())))
    assert lists(tokenizer(tf.constant(["abc e", "AB"]), tf.constant(["ab", ""]))) == {
        "token_ids": [[0, 6, 4, 5, 2, 2, 4, 2, 0], [1, 1, 0, 6, 3, 2, 2, 2, 0]],
        "segment_ids": [[0, 0, 0, 0, 0, 0, 1, 1, 2], [0, 0, 0, 0, 0, 0, 0, 1, 2]],
        "padding_mask": [[1] * 9, [0, 0] + [1] * 7],
    }


def special(*names):
    keys = ("cls_token", "sep_token", "pad_token", "unk_token", "mask_token")
    return dict(zip(keys, names, strict=True))


# The arguments of each class that version 0.4 saved, and its ids for "abc E @bo né".
EARLIER = {
    "WordPieceTokenizer": (
        {"vocabulary": [*WORDS, "mention"], "lowercase": True, "strip_accents": True}
        | {"split_ideographs": True, **special("[CLS]", "[SEP]", "[PAD]", "[UNK]", "[MASK]")},
        [0, 4, 5, 6, 7, 900, 2],
    ),
    "BytePairTokenizer": (
        {"vocabulary": PAIRS, "merges": ["a b", "Ġ e"], "add_prefix_space": False}
        | special("<s>", "</s>", "<pad>", "<unk>", "<mask>"),
        [0, 4, 5, *map(PAIRS.get, "ĠEĠMENTIONĠ"), 900, 2],
    ),
    "UnigramTokenizer": (
        {
            "vocabulary": [
                [p, -1] for p in ["<unk>", "<cls>", "<sep>", "<pad>", "▁abc", "▁e", "▁mention"]
            ]
        }
        | {"unknown_id": 0, "character_map": "", "lowercase": True},
        [4, 5, 6, 900, 2, 1],
    ),
}


@pytest.mark.parametrize("name", EARLIER)
def test_the_tokenizer_of_an_earlier_keras_file_opens(name):
    arguments, expected = EARLIER[name]
    added = {"content": "né", "id": 900, "normalized": False, "lstrip": False, "rstrip": False}
    config = {"name": "tokenizer", "max_length": 32, "normalize_tweets": True}
    config["arguments"] = json.dumps(arguments | {"added_tokens": [added]})
    saved = {"module": "after_tf.backbones.gone", "class_name": name, "config": config}
    tokenizer = keras.saving.deserialize_keras_object(
        saved | {"registered_name": f"after_tf>{name}"}
    )
    assert tokenizer.encode(tf.constant(["abc E @bo né"]))[0].to_list() == [expected]
