"""Asks TF Serving for predictions over REST, with the standard library alone.

python rest_client.py --model=tickets --text="I was charged twice" --text="Where is my parcel?"
"""

import argparse
import json
import sys
import urllib.error
import urllib.parse
import urllib.request
from collections.abc import Sequence
from typing import Any


def build_request(
    url: str,
    model: str,
    texts: Sequence[str],
    text_pairs: Sequence[str] | None = None,
    entities: Sequence[str] | None = None,
) -> urllib.request.Request:
    given = {"text": texts, "text_pair": text_pairs, "entity": entities}
    inputs = {name: values for name, values in given.items() if values is not None}
    return urllib.request.Request(
        f"{url.rstrip('/')}/v1/models/{urllib.parse.quote(model, safe='')}:predict",
        json.dumps({"signature_name": "serving_default", "inputs": inputs}).encode(),
        {"Content-Type": "application/json"},
    )


def read_response(body: bytes) -> dict[str, list[Any]]:
    """Each output by name, with an entry for each text."""
    outputs = json.loads(body)["outputs"]
    # The server leaves out the name of a lone output, which is what a regression model has.
    return outputs if isinstance(outputs, dict) else {"score": outputs}


def predict(
    url: str,
    model: str,
    texts: Sequence[str],
    text_pairs: Sequence[str] | None = None,
    entities: Sequence[str] | None = None,
) -> dict[str, list[Any]]:
    request = build_request(url, model, texts, text_pairs, entities)
    with urllib.request.urlopen(request, timeout=30) as response:
        return read_response(response.read())


def main() -> None:
    parser = argparse.ArgumentParser(description="Asks TF Serving for predictions over REST.")
    parser.add_argument("--url", default="http://127.0.0.1:8501")
    parser.add_argument("--model", required=True, help="the name of the serving folder")
    parser.add_argument("--text", required=True, action="append")
    parser.add_argument("--text_pair", action="append", help="one for each --text, in a pair task")
    parser.add_argument("--entity", action="append", help="one for each --text, in an entity task")
    flags = parser.parse_args()
    try:
        print(
            json.dumps(predict(flags.url, flags.model, flags.text, flags.text_pair, flags.entity))
        )
    except urllib.error.HTTPError as error:
        sys.exit(f"{flags.url} answered {error.code}: {error.read().decode(errors='replace')}")
    except OSError as error:
        sys.exit(f"{flags.url} did not answer: {error}")


if __name__ == "__main__":
    main()
