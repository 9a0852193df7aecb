import collections
import gzip
import tracemalloc

import numpy as np
import pytest
from scipy import stats

from after_tf.data.auxiliary import iter_corpus, sample_auxiliary
from after_tf.errors import InputError


def write_corpus(folder, name, text):
    path = folder / f"auxiliary/{name}.txt.gz"
    path.parent.mkdir(exist_ok=True)
    path.write_bytes(gzip.compress(text.encode(), compresslevel=1))
    return path


def write_corpora(folder, sizes):
    for name, size in sizes.items():
        write_corpus(folder, name, "".join(f"{name} text {i}\n" for i in range(size)))
    return list(sizes)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "size"), [("news", 31661), ("medical", 10372), ("wiki", 16634), ("demo", 440)]
)
def test_every_line_of_a_corpus_is_a_text(data_dir, name, size):
    assert sum(1 for _ in iter_corpus(name, data_dir)) == size


def test_every_text_is_equally_likely_to_be_drawn(tmp_path):
    sources = write_corpora(tmp_path, {"news": 12, "wiki": 12})
    drawn = collections.Counter()
    for seed in range(1500):
        drawn.update(sample_auxiliary(sources, 6, seed, tmp_path).texts)
    assert len(drawn) == 24
    assert stats.chisquare(list(drawn.values())).pvalue > 0.01


@pytest.mark.parametrize(
    ("sizes", "count", "shares"),
    [
        ((100, 100, 100), 30, [10, 10, 10]),
        ((100, 100, 100), 32, [11, 11, 10]),
        ((4, 100, 100), 30, [4, 13, 13]),
        ((100, 11, 4), 30, [15, 11, 4]),
        ((3, 2, 1), 30, [3, 2, 1]),
        ((5, 5, 5), 1, [1, 0, 0]),
        ((5, 5, 5), 0, [0, 0, 0]),
    ],
)
def test_corpora_share_the_count_as_equally_as_their_sizes_allow(tmp_path, sizes, count, shares):
    sources = write_corpora(tmp_path, dict(zip(["news", "wiki", "math"], sizes, strict=True)))
    sample = sample_auxiliary(sources, count, 0, tmp_path)
    assert np.bincount(sample.corpus_ids, minlength=3).tolist() == shares
    assert len(set(sample.texts)) == sum(shares)
    assert [text.split()[0] for text in sample.texts] == [sources[i] for i in sample.corpus_ids]


def test_the_seed_alone_decides_the_sample():
    first, again, other = (sample_auxiliary(["demo"], 20, seed, None).texts for seed in (1, 1, 2))
    assert first == again
    assert set(first) != set(other)


def test_a_large_corpus_is_not_held_in_memory(tmp_path):
    write_corpus(tmp_path, "news", ("word " * 100 + "\n") * 40_000)  # 20 MB
    tracemalloc.start()
    try:
        sample = sample_auxiliary(["news"], 100, 0, tmp_path)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert len(sample.texts) == 100
    assert peak < 1_000_000


def test_blank_lines_are_skipped(tmp_path):
    write_corpus(tmp_path, "news", "\ufeffone\r\n\r\n \u00a0\t\r\n two \r\n")
    assert list(iter_corpus("news", tmp_path)) == ["one", "two"]


def test_a_users_file_is_sampled_beside_a_named_corpus(tmp_path):
    path = tmp_path / "mine.csv"
    path.write_text('id,text\n1,"first, with a comma"\n2,\n3,the second text\n')
    sample = sample_auxiliary(["demo", str(path)], 10, 0, None)
    mine = {text for text, i in zip(sample.texts, sample.corpus_ids, strict=True) if i == 1}
    assert mine == {"first, with a comma", "the second text"}
    assert len(sample.texts) == 10


def test_an_empty_corpus_is_refused(tmp_path):
    write_corpus(tmp_path, "news", "\n \n")
    with pytest.raises(InputError, match=r"news\.txt\.gz holds no text"):
        sample_auxiliary(["demo", "news"], 10, 0, tmp_path)


def test_a_cut_off_corpus_is_refused(tmp_path):
    path = write_corpus(tmp_path, "news", "".join(f"text {i}\n" for i in range(5000)))
    path.write_bytes(path.read_bytes()[:-100])
    with pytest.raises(InputError, match=r"Cannot read .*news\.txt\.gz"):
        sample_auxiliary(["news"], 10, 0, tmp_path)


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("newz", "'newz', which is neither a file nor a corpus.*news, reviews"),
        ("legal", r"needs .*auxiliary/legal\.txt\.gz"),
        ("news", "'news' more than once"),
    ],
)
def test_a_wrong_source_is_refused_before_any_is_read(tmp_path, source, message):
    write_corpus(tmp_path, "news", "")
    with pytest.raises(InputError, match=message):
        sample_auxiliary(["news", source], 10, 0, tmp_path)
