"""What the graph makes of requests that are large, or that the server's batcher has padded."""

import numpy as np
import pytest
import tensorflow as tf

from after_tf.serving.parts import in_parts
from after_tf.serving.saved_model import _servers_padding
from after_tf.tokenizers.template import Template

BERT = Template([1], [2], [2], pad_id=0)
XLNET = Template([], [2], [2, 1], pad_id=0, pads_left=True)


@pytest.fixture(scope="module")
def bert(export):
    model, _, path = export("bert")
    return model, tf.saved_model.load(str(path))


def as_the_batcher_pads(rows, width):
    """With `pad_variable_length_inputs`, TF Serving pads a tensor with its first element."""
    rows = np.asarray(rows, np.int32)
    return np.pad(rows, [(0, 0), (0, width - rows.shape[1])], constant_values=rows.flat[0])


def test_parts_fit_the_budget_and_answers_keep_their_order():
    def answer(tokens):
        rows = tf.size(tokens)
        padded = tf.fill([rows], rows * tf.reduce_max(tokens))
        return {"tokens": tokens, "rows": tf.fill([rows], rows), "padded": padded}

    @tf.function(input_signature=[tf.TensorSpec([None], tf.int32)], autograph=False)
    def serve(tokens):
        return in_parts(answer, [tokens], tokens)

    tokens = np.random.default_rng(0).permutation([*range(600), *[0] * 1000, 5000])
    found = {name: x.numpy() for name, x in serve(tokens).items()}
    assert found["tokens"].tolist() == tokens.tolist()
    assert found["padded"][tokens < 5000].max() <= 4096 and found["rows"][tokens == 5000] == [1]
    assert found["rows"].max() == 256
    assert serve([128] * 32)["rows"].numpy().tolist() == [32] * 32


@pytest.mark.slow
def test_a_request_of_many_parts_gets_each_rows_own_answer(bert):
    model, loaded = bert
    texts = tf.constant([f"ticket {row} " * (row % 9) for row in range(400)])
    expected = tf.nn.softmax(model(model.tokenizer(texts, texts[::-1]))["task"])
    found = loaded.signatures["serving_default"](text=texts, text_pair=texts[::-1])
    np.testing.assert_allclose(found["probabilities"], expected, atol=1e-5)


@pytest.mark.slow
def test_a_text_is_read_to_its_millionth_byte(bert):
    model, _ = bert
    texts = tf.constant([" " * 999_995 + "hello", " " * 1_000_000 + "hello"])
    assert model.tokenizer.count_tokens(texts).numpy().tolist() == [3, 2]


@pytest.mark.slow
def test_requests_past_the_limits_are_refused(bert):
    signatures = bert[1].signatures
    many, wide = tf.fill([100_001], ""), tf.ones([1, 513], tf.int32)
    with pytest.raises(tf.errors.InvalidArgumentError, match="at most 100,000 rows"):
        signatures["serving_default"](text=many, text_pair=many)
    with pytest.raises(tf.errors.InvalidArgumentError, match="differ in shape"):
        signatures["serving_default"](text=many[:1], text_pair=many[:2])
    with pytest.raises(tf.errors.InvalidArgumentError, match="at most 512 tokens"):
        signatures["serving_tokens"](token_ids=wide, padding_mask=wide, segment_ids=wide)


@pytest.mark.slow
def test_the_batchers_padding_changes_no_answer(bert):
    model, loaded = bert
    texts = tf.constant(["where is my parcel", "", "[CLS] in a text [SEP] and [CLS]"])
    inputs, serve = model.tokenizer(texts, texts[::-1]), loaded.signatures["serving_tokens"]
    padded = {name: tf.constant(as_the_batcher_pads(x, 32)) for name, x in inputs.items()}
    expected = tf.nn.softmax(model(inputs)["task"])
    assert np.abs(tf.nn.softmax(model(padded)["task"]) - expected).max() > 1e-3
    np.testing.assert_allclose(serve(**padded)["probabilities"], expected, atol=1e-5)


@pytest.mark.parametrize(
    ("template", "rows"),
    [
        (BERT, [[1, 5, 2, 0, 0], [1, 1, 2, 1, 2], [1, 2, 2, 0, 0]]),
        (BERT, [[1, 5, 2, 6, 7]]),  # Cut by a client that did not close it.
        (XLNET, [[5, 6, 7, 2, 1], [0, 0, 0, 2, 1]]),
        (XLNET, [[1, 6, 1, 2, 1]]),
    ],
)
def test_the_batchers_padding_is_told_from_the_rows_own_tokens(template, rows):
    found = _servers_padding(tf.constant(as_the_batcher_pads(rows, 8)), template)
    assert found.numpy().tolist() == [[False] * 5 + [True] * 3] * len(rows)
