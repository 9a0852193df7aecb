"""The real hub client against a local server. It reads HF_ENDPOINT on import, so in a process."""

import csv
import io
import json
import os
import subprocess
import sys

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

SCRIPT = """
import json, sys
from after_tf.data.auxiliary import iter_corpus
from after_tf.errors import InputError
try:
    print(json.dumps({name: list(iter_corpus(name, None)) for name in sys.argv[1:]}))
except InputError as error:
    print(json.dumps(str(error)))
"""

FILES = {
    ("fancyzhx/ag_news", "data/train-00000-of-00001"): {
        "text": ["Oil up  Prices rose, again."],
        "label": [2],
    },
    ("fancyzhx/amazon_polarity", "amazon_polarity/test-00000-of-00001"): {
        "label": [1, 0],
        "title": ["Good", "Blank"],
        "content": ["It works.", None],
    },
    ("Helsinki-NLP/europarl", "en-sv/train-00000-of-00002"): {
        "translation": [{"en": "The vote is closed.", "sv": "Omröstningen är avslutad."}]
    },
    ("ccdv/pubmed-summarization", "document/validation-00000-of-00001"): {
        "article": ["long"],
        "abstract": ["we gave a dose . \n it helped ."],
    },
    ("ccdv/pubmed-summarization", "document/test-00000-of-00001"): {
        "article": ["long"],
        "abstract": ["no effect was seen ."],
    },
    ("deepmind/aqua_rat", "raw/train-00000-of-00001"): {
        "question": ["What is half of 8?"],
        "correct": ["A"],
    },
    ("Salesforce/wikitext", "wikitext-2-raw-v1/train-00000-of-00001"): {
        "text": ["", " = Rivers = \n", " = = Course = = \n", " It flows north . \n"]
    },
}


@pytest.fixture
def hub(server):
    for (repository, stem), columns in FILES.items():
        content = io.BytesIO()
        pq.write_table(pa.table(columns), content)
        server.files[f"/datasets/{repository}/resolve/main/{stem}.parquet"] = content.getvalue()
    return server


def fetch(endpoint, *names, script=SCRIPT):
    done = subprocess.run(
        [sys.executable, "-c", script, *names],
        env={**os.environ, "HF_ENDPOINT": endpoint},
        capture_output=True,
        text=True,
        timeout=120,
    )
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout), done.stderr


def test_each_corpus_yields_its_running_english_text(hub):
    assert fetch(hub.url, "news", "reviews", "legal", "medical", "math", "wiki")[0] == {
        "news": ["Oil up Prices rose, again."],
        "reviews": ["It works."],
        "legal": ["The vote is closed."],
        "medical": ["we gave a dose . it helped .", "no effect was seen ."],
        "math": ["What is half of 8?"],
        "wiki": ["It flows north ."],
    }


def test_both_routes_give_the_same_rows_of_mrpc(data_dir, server):
    for split, file in (("train", "train"), ("validation", "dev")):
        rows = pd.read_csv(data_dir / f"glue/MRPC/{file}.tsv", sep="\t", quoting=csv.QUOTE_NONE)
        rows.columns = ["label", "first_id", "second_id", "sentence1", "sentence2"]
        address = f"/datasets/nyu-mll/glue/resolve/main/mrpc/{split}-00000-of-00001.parquet"
        server.files[address] = rows[["sentence1", "sentence2", "label"]].to_parquet()
    script = """
import json, pathlib, sys
from after_tf.data.catalogue.named_tasks import load_task
print(json.dumps([
    {name: [s.texts, s.labels.tolist(), s.row_numbers.tolist()] for name, s in data.splits.items()}
    for data in (load_task("mrpc", None), load_task("mrpc", pathlib.Path(sys.argv[1])))
]))
"""
    (downloaded, local), _ = fetch(server.url, data_dir, script=script)
    assert downloaded == local and len(local["dev"][1]) == 408


def test_a_downloaded_corpus_needs_no_network(hub, refusing_url):
    fetch(hub.url, "wiki")
    assert fetch(refusing_url, "wiki") == ({"wiki": ["It flows north ."]}, "")


@pytest.mark.parametrize(
    "fault", ["refused", pytest.param("silent", marks=pytest.mark.slow), "missing"]
)
def test_a_failed_download_says_what_to_put_in_the_data_folder(
    fault, server, refusing_url, silent_url
):
    host = {"refused": refusing_url, "silent": silent_url}.get(fault, server.url)
    message, log = fetch(host, "wiki")
    assert "--data_dir a folder that holds auxiliary/wiki.txt.gz" in message
    assert "--auxiliary=none" in message
    assert "\n" not in message
    assert log == ""  # Each retry would log a warning.
