"""Unlabelled text from other domains: the named corpora, and uniform samples of any corpus."""

import dataclasses
import random
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from after_tf.config.in_memory import InMemory
from after_tf.data.catalogue.hub_source import HubSource
from after_tf.data.catalogue.lines import read_lines
from after_tf.data.catalogue.named_tasks import DEMO_FOLDER
from after_tf.data.findings import Finding, reading_note
from after_tf.errors import InputError


@dataclasses.dataclass(frozen=True)
class Corpus:
    """A named corpus.

    Attributes:
        file: One text a line, relative to the data folder unless shipped with the package.
        download: Where it comes from without a data folder. None if shipped with the package.
    """

    file: Path
    download: HubSource | None = None


_DOWNLOADS: Mapping[str, HubSource] = {
    "news": HubSource("fancyzhx/ag_news", ("data/train-00000-of-00001.parquet",), "text"),
    "reviews": HubSource(
        "fancyzhx/amazon_polarity", ("amazon_polarity/test-00000-of-00001.parquet",), "content"
    ),
    "legal": HubSource(
        "Helsinki-NLP/europarl", ("en-sv/train-00000-of-00002.parquet",), "translation.en"
    ),
    "medical": HubSource(
        "ccdv/pubmed-summarization",
        ("document/validation-00000-of-00001.parquet", "document/test-00000-of-00001.parquet"),
        "abstract",
    ),
    "math": HubSource("deepmind/aqua_rat", ("raw/train-00000-of-00001.parquet",), "question"),
    "wiki": HubSource(
        "Salesforce/wikitext", ("wikitext-2-raw-v1/train-00000-of-00001.parquet",), "text", "= .* ="
    ),
}

CORPORA: Mapping[str, Corpus] = {
    **{name: Corpus(Path(f"auxiliary/{name}.txt.gz"), each) for name, each in _DOWNLOADS.items()},
    "demo": Corpus(DEMO_FOLDER / "auxiliary.txt"),
}

_FORMAT = "gzipped UTF-8, one text a line"


@dataclasses.dataclass(frozen=True, eq=False)
class AuxiliarySample:
    """Texts in random order, each with the position of its corpus among the sources (int32)."""

    texts: list[str]
    corpus_ids: np.ndarray
    findings: tuple[Finding, ...] = ()


def sample_auxiliary(
    sources: Sequence[str],
    count: int,
    seed: int,
    data_dir: Path | None,
    flag: str = "--auxiliary",
    **reading: Any,
) -> AuxiliarySample:
    """Draws `count` texts without replacement, or all of them if there are fewer.

    The sources share `count` equally, and one that is too small leaves the rest of its share to
    the others. Each is read once, and at most `2 * count` texts are held at any time.
    """
    if repeated := [source for source in sources if sources.count(source) > 1]:
        raise InputError(f"{flag} names {repeated[0]!r} more than once. Name each corpus once.")
    findings: list[Finding] = []
    corpora = [iter_corpus(source, data_dir, flag, findings, **reading) for source in sources]
    rng = random.Random(seed)
    samples: list[list[str]] = []
    for corpus in corpora:
        samples.append(_reservoir_sample(corpus, count, rng))
        # The samples are shuffled, so what is left of one is still uniform.
        for _ in range(sum(map(len, samples)) - count):
            max(reversed(samples), key=len).pop()
    rows = [(text, corpus_id) for corpus_id, sample in enumerate(samples) for text in sample]
    rng.shuffle(rows)
    corpus_ids = np.array([row[1] for row in rows], np.int32)
    return AuxiliarySample([row[0] for row in rows], corpus_ids, tuple(findings))


def _reservoir_sample(texts: Iterable[str], count: int, rng: random.Random) -> list[str]:
    """A uniform sample of a stream (Vitter's algorithm R), in random order."""
    kept: list[str] = []
    for seen, text in enumerate(texts, start=1):
        if seen <= count:
            kept.append(text)
        elif (slot := rng.randrange(seen)) < count:
            kept[slot] = text
    rng.shuffle(kept)
    return kept


def iter_corpus(
    source: str,
    data_dir: Path | None,
    flag: str = "--auxiliary",
    findings: list[Finding] | None = None,
    **reading: Any,
) -> Iterator[str]:
    """Streams the non-blank texts of a named corpus or a file.

    A wrong name or a missing file is refused at once. Reading and downloading wait for the first
    text to be asked for. A file is read with the `reading` options, and its notes join `findings`.
    """
    if source not in CORPORA:
        notes = [] if findings is None else findings
        return _non_blank(_user_texts(source, flag, notes, reading), source)
    corpus = CORPORA[source]
    way_out = " --auxiliary=none trains without a corpus." if flag == "--auxiliary" else ""
    if corpus.download is None:
        path = corpus.file
    elif data_dir is None:
        texts = corpus.download.iter_texts(f"{corpus.file} ({_FORMAT})", way_out)
        return _non_blank(texts, source)
    else:
        path = data_dir / corpus.file
    if not path.is_file():
        raise InputError(
            f"The auxiliary corpus {source} needs {path} ({_FORMAT}). Put it "
            "there, leave out --data_dir and AFTER_TF_DATA_DIR to download the corpus, or choose "
            f"another {flag}.{way_out}"
        )
    return _non_blank((line for _, line in read_lines(path)), str(path))


def _user_texts(
    source: str, flag: str, findings: list[Finding], reading: dict[str, Any]
) -> Iterator[str]:
    path = source if isinstance(source, InMemory) else Path(source).expanduser()
    if isinstance(path, Path) and not path.exists():
        raise InputError(
            f"{flag} names {source!r}, which is neither a file nor a corpus. Give the path "
            f"of a file, or choose from {', '.join(CORPORA)}."
        )
    from after_tf.data.tables import iter_texts  # Slow to import, and named corpora do without.

    return iter_texts(path, on_note=lambda n: findings.append(reading_note(source, n)), **reading)


def _non_blank(texts: Iterable[str], origin: str) -> Iterator[str]:
    empty = True
    for text in texts:
        if text := text.strip():
            empty = False
            yield text
    if empty:
        raise InputError(f"{origin} holds no text. Fill it, or choose another corpus.")
