"""Corpora and tasks that download as Parquet files from the Hugging Face hub."""

import dataclasses
import re
from collections.abc import Iterator

import numpy as np

from after_tf.data.catalogue.download_failure import CONNECT_SECONDS, reported_as_input_error
from after_tf.data.task import Split


@dataclasses.dataclass(frozen=True)
class HubSource:
    """Parquet files of a data set repository.

    Attributes:
        column: The column of texts; `a.b` is the field `b` of the column `a`.
        skip: A regular expression for the rows that are not running text.
    """

    repository: str
    files: tuple[str, ...]
    column: str
    skip: str = ""

    def iter_texts(self, local_copy: str, way_out: str) -> Iterator[str]:
        """Streams the texts, with white space collapsed."""
        import pyarrow as pa
        import pyarrow.parquet as pq

        with reported_as_input_error(f"{self.repository} from Hugging Face", local_copy, way_out):
            for path in [download(self.repository, file) for file in self.files]:
                with pq.ParquetFile(path) as parquet:
                    for batch in parquet.iter_batches(1024, columns=[self.column]):
                        for cell in pa.table(batch).flatten()[self.column].to_pylist():
                            text = " ".join((cell or "").split())
                            if not (self.skip and re.fullmatch(self.skip, text)):
                                yield text


@dataclasses.dataclass(frozen=True)
class HubTask:
    """A classification task with one Parquet file for each split, in a repository's `folder`."""

    repository: str
    folder: str
    features: tuple[str, ...]

    def read_split(self, split: str, first_row: int, local_copy: str) -> Split:
        """Its rows are numbered from `first_row`, as in GLUE's own file."""
        import pyarrow.parquet as pq

        with reported_as_input_error(f"{self.repository} from Hugging Face", local_copy):
            path = download(self.repository, f"{self.folder}/{split}-00000-of-00001.parquet")
            table = pq.read_table(path, columns=[*self.features, "label"])
        texts = tuple(table[name].to_pylist() for name in self.features)
        labels = table["label"].to_numpy().astype(np.int32)
        source = f"{self.repository}/{self.folder} ({split})"
        return Split(texts, labels, source, np.arange(len(labels)) + first_row)


def download(repository: str, file: str) -> str:
    """The local path of a data set's file."""
    import huggingface_hub as hub

    cached = hub.try_to_load_from_cache(repository, file, repo_type="dataset")
    if isinstance(cached, str):
        return cached
    # `hf_hub_download` retries an unreachable hub for minutes, with a warning each time.
    url = hub.hf_hub_url(repository, file, repo_type="dataset")
    hub.get_hf_file_metadata(url, timeout=CONNECT_SECONDS)
    return hub.hf_hub_download(repository, file, repo_type="dataset")
