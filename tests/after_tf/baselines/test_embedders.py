"""Each embedder against its reference."""

import dataclasses
import functools
import http.server
import json
import pickle
import shutil
import threading
from pathlib import Path

import gensim
import h5py
import numpy as np
import pytest
import sentencepiece

from after_tf.baselines.embeddings import downloads
from after_tf.baselines.embeddings.cache import EmbeddingCache
from after_tf.baselines.embeddings.pieces import join_pieces
from after_tf.baselines.embeddings.sources import find_source
from after_tf.baselines.embeddings.words import split_words
from after_tf.data.catalogue.named_tasks import DEMO_FOLDER, load_task
from after_tf.errors import InputError

ROWS = [["The", "unbelievably", "naïve", "parcel", "didn't", "come", "!"], ["ok"]]


def embedder(request):
    return find_source(request, None).load("float32")


@pytest.mark.slow
def test_gpt_and_a_backbone_give_the_states_that_transformers_gives(reference, tmp_path):
    minilm = find_source("frozen:minilm", None)
    (tmp_path / "rows.json").write_text(json.dumps(ROWS))
    reference("word_states.py", tmp_path, minilm.path)
    sources = [find_source(f"frozen:{tmp_path / 'gpt'}", None), minilm]
    for index, source in enumerate(sources):
        ours = np.concatenate(source.load("float32")(ROWS))
        np.testing.assert_allclose(ours, np.load(tmp_path / f"{index}.npy"), atol=1e-4)


@pytest.mark.slow
def test_elmo_gives_the_published_outputs_and_by_default_carries_no_state(data_dir):
    elmo, states = embedder(f"frozen:{data_dir / 'elmo'}"), {}
    lists = json.loads((data_dir / "elmo/sentences.json").read_bytes())
    batches = [[sentence.split() for sentence in batch] for batch in zip(*lists, strict=True)]
    for position, batch in enumerate(batches):
        for index, ours in enumerate(elmo(batch, states)):
            with h5py.File(data_dir / f"elmo/lm_embeddings_{index}.hdf5") as file:
                expected = np.hstack(file[str(position)][()])
            np.testing.assert_allclose(ours[:, -32:], expected, atol=1e-5)
    np.testing.assert_allclose(elmo(batches[3])[0], elmo(batches[3][:1])[0], atol=1e-5)


def test_flair_gives_what_its_library_gave():
    folder = Path(__file__).parent / "flair"
    expected = json.loads((folder / "expected.json").read_bytes())
    ours = embedder(f"frozen:{folder}")(expected["rows"])
    np.testing.assert_allclose(np.vstack(ours), np.vstack(expected["vectors"]), atol=1e-5)


@pytest.mark.parametrize("header", ["", "2 2\r\n"])
def test_text_vectors_are_read_with_or_without_a_header(tmp_path, header):
    (tmp_path / "a.txt").write_bytes(f"\ufeff{header}the 1 2 \r\nnaïve 3 4 \r\n\r\n".encode())
    found = embedder(f"vectors:{tmp_path / 'a.txt'}")([["The", "naïve", "other"]])
    assert found[0].tolist() == [[1, 2], [3, 4], [0, 0]]


def test_binary_word2vec_and_the_subwords_of_fasttext(tmp_path):
    model = gensim.models.FastText(ROWS * 5, vector_size=4, bucket=50, workers=1)
    gensim.models.fasttext.save_facebook_model(model, str(tmp_path / "fast.bin"))
    model.wv.save_word2vec_format(tmp_path / "plain.bin.gz", binary=True)
    fast, plain = (
        embedder(f"vectors:{tmp_path / name}")([["parcel", "parcels"]])[0]
        for name in ("fast.bin", "plain.bin.gz")
    )
    np.testing.assert_allclose(fast, model.wv[["parcel", "parcels"]], atol=1e-7)
    assert (plain[0] == fast[0]).all() and fast[1].any() and not plain[1].any()
    (tmp_path / "cut.bin").write_bytes((tmp_path / "fast.bin").read_bytes()[:100])
    with pytest.raises(InputError, match="cut short"):
        embedder(f"vectors:{tmp_path / 'cut.bin'}")


def test_a_word_of_byte_pairs_is_its_first_and_last_piece(tmp_path):
    sentencepiece.SentencePieceTrainer.train(
        input=DEMO_FOLDER / "auxiliary.txt",
        model_prefix=tmp_path / "en",
        vocab_size=120,
        model_type="bpe",
        minloglevel=2,
    )
    model = sentencepiece.SentencePieceProcessor(str(tmp_path / "en.model"))
    lines = (f"{model.id_to_piece(id)} {id}\n" for id in range(120))
    (tmp_path / "en.d1.w2v.txt").write_text("120 1\n" + "".join(lines))
    first, *middle, last = model.encode("unbelievably")
    found = embedder(f"vectors:{tmp_path / 'en.d1.w2v.txt'}")([["Unbelievably"]])
    assert middle and found[0].tolist() == [[first, last]]


@pytest.mark.parametrize(
    "content",
    [
        pickle.dumps({"a": 1}),
        b"",
        b"a 1 2 3\nb 4 5\n",
        b"word\nlist\n",
        b"a\t1 2\nb\t3 4\n",
        b"a 1 nan\nb 1 2\n",
    ],
)
def test_what_is_no_table_of_vectors_is_refused(tmp_path, content):
    (tmp_path / "a.kv").write_bytes(content)
    with pytest.raises(InputError, match="could not be read as word vectors"):
        embedder(f"vectors:{tmp_path / 'a.kv'}")


def test_a_named_set_is_downloaded_and_unpacked_once(tmp_path, monkeypatch):
    (tmp_path / "inside").mkdir()
    (tmp_path / "inside/glove.6B.100d.txt").write_text("the 1 2\nof 3 4\n")
    shutil.make_archive(tmp_path / "glove.6B", "zip", tmp_path / "inside")
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=tmp_path)
    with http.server.HTTPServer(("127.0.0.1", 0), handler) as server:
        address = f"http://127.0.0.1:{server.server_port}/glove.6B.zip"
        monkeypatch.setitem(downloads.NAMED["vectors:glove"], "vectors/glove.6B.100d.txt", address)
        threading.Thread(target=server.handle_request, daemon=True).start()
        first = find_source("vectors:glove", None)
    assert first == find_source("vectors:glove", None)
    assert embedder("vectors:glove")([["the"]])[0].tolist() == [[1, 2]]
    with pytest.raises(InputError, match=r"needs .*glove\.6B\.100d\.txt"):
        find_source("vectors:glove", tmp_path)


def test_the_cache_computes_each_row_once(tmp_path):
    def embed(rows):
        seen.extend(rows)
        return [np.array([[len(word)] for word in row], np.float32) for row in rows]

    seen, cache = [], EmbeddingCache(tmp_path)
    for rows in (ROWS[:1], ROWS * 2):
        cache.add(cache.missing(rows), embed)
    assert seen == ROWS and not cache.missing(ROWS)
    found = EmbeddingCache(tmp_path).read(ROWS[::-1])
    assert [row.ravel().tolist() for row in found.rows] == [[2], [3, 12, 5, 6, 6, 4, 1]]


def test_every_word_keeps_a_piece_when_room_is_short():
    ids, firsts = join_pieces([[1, 2, 3, 4], [5], [6, 7, 8]], room=6)
    assert (ids, firsts.tolist()) == ([1, 2, 5, 6, 7], [0, 2, 3])


def test_words_are_split_prepared_and_limited():
    task, texts = load_task("demo", None).task, ["@bo didn't\u00a0see:東京 now", "\u200b"]
    words = split_words(dataclasses.replace(task, normalize_tweets=True), [texts], limit=6)
    assert words == [["MENTION", "didn't", "see", ":", "東", "京"], ["_"]]
