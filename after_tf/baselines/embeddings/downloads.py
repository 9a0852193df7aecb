"""The embeddings that Nevalainen (2020) used and that their makers publish without pickles."""

import os
import shutil
import tempfile
import urllib.request
from collections.abc import Mapping
from pathlib import Path

from after_tf.data.catalogue.download_failure import SILENCE_SECONDS, reported_as_input_error
from after_tf.errors import InputError

_GLOVE = "https://nlp.stanford.edu/data/"
_FASTTEXT = "https://dl.fbaipublicfiles.com/fasttext/vectors-english/"
_BPEMB, _PIECES = "https://bpemb.h-its.org/en/", "en.wiki.bpe.vs100000"
_SIZE = "2x4096_512_2048cnn_2xhighway"
_ELMO = f"https://allennlp.s3.amazonaws.com/models/elmo/{_SIZE}/elmo_{_SIZE}_"

# Each file's place in the data folder, and the address of it or of an archive that holds it.
NAMED: Mapping[str, Mapping[str, str]] = {
    "vectors:glove": {"vectors/glove.6B.100d.txt": f"{_GLOVE}glove.6B.zip"},
    "vectors:twitter": {"vectors/glove.twitter.27B.100d.txt": f"{_GLOVE}glove.twitter.27B.zip"},
    "vectors:crawl": {"vectors/crawl-300d-2M.vec": f"{_FASTTEXT}crawl-300d-2M.vec.zip"},
    "vectors:news": {"vectors/wiki-news-300d-1M.vec": f"{_FASTTEXT}wiki-news-300d-1M.vec.zip"},
    "vectors:byte_pair": {
        f"vectors/{_PIECES}.d50.w2v.bin": f"{_BPEMB}{_PIECES}.d50.w2v.bin.tar.gz",
        f"vectors/{_PIECES}.model": f"{_BPEMB}{_PIECES}.model",
    },
    "frozen:elmo": {
        "elmo_original/options.json": f"{_ELMO}options.json",
        "elmo_original/weights.hdf5": f"{_ELMO}weights.hdf5",
    },
}


def fetch(name: str, data_dir: Path | None) -> Path:
    """The first of its files, which are in `data_dir` or, without one, are downloaded once."""
    cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "after_tf")
    for file, address in NAMED[name].items():
        if (path := (data_dir or cache) / file).is_file():
            continue
        if data_dir:
            raise InputError(
                f"{name} needs {path}, from {address}. Put it there, or leave out --data_dir and "
                "AFTER_TF_DATA_DIR to download it."
            )
        with reported_as_input_error(address, file):
            _download(address, path)
    return (data_dir or cache) / next(iter(NAMED[name]))


def _download(address: str, path: Path) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=path.parent) as scratch:
        got = Path(scratch, address.rpartition("/")[2])
        with urllib.request.urlopen(address, timeout=SILENCE_SECONDS) as reply:
            with got.open("wb") as file:
                shutil.copyfileobj(reply, file)
            if reply.length:
                raise OSError("the transfer broke off")
        if got.suffix in (".zip", ".gz"):
            options = {} if got.suffix == ".zip" else {"filter": "data"}
            shutil.unpack_archive(got, scratch, **options)  # type: ignore[arg-type]
            got = next(Path(scratch).rglob(path.name))
        got.replace(path)
