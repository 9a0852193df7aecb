"""Corpora that download as Parquet files from the Hugging Face hub."""

import dataclasses
import re
from collections.abc import Iterator

from after_tf.data.catalogue.download_failure import CONNECT_SECONDS, reported_as_input_error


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

    def iter_texts(self, local_copy: str) -> Iterator[str]:
        """Streams the texts, with white space collapsed."""
        import pyarrow as pa
        import pyarrow.parquet as pq

        with reported_as_input_error(f"{self.repository} from Hugging Face", local_copy):
            for path in [download(self.repository, file) for file in self.files]:
                with pq.ParquetFile(path) as parquet:
                    for batch in parquet.iter_batches(1024, columns=[self.column]):
                        for cell in pa.table(batch).flatten()[self.column].to_pylist():
                            text = " ".join((cell or "").split())
                            if not (self.skip and re.fullmatch(self.skip, text)):
                                yield text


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
