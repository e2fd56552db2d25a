"""A termflow stage: each labelled term of a corpus, with the words around it."""

import os
from collections.abc import Iterator
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

# With a fixed schema, documents that have no term still give these columns and types.
SCHEMA = pa.schema([(name, pa.string()) for name in ("doc", "label", "before", "term", "after")])


def lines(sentence: dict[str, Any], width: int) -> Iterator[dict[str, str]]:
    tokens = sentence["tokens"]
    for span in sentence["spans"]:
        start, end = span["start"], span["end"]
        yield {
            "doc": sentence["doc"],
            "label": span["label"],
            "before": " ".join(tokens[max(0, start - width) : start]),
            "term": " ".join(tokens[start:end]),
            "after": " ".join(tokens[end : end + width]),
        }


def main() -> None:
    # Inputs, outputs and `with` values are environment variables of their own names.
    sentences = pq.read_table(os.environ["corpus"]).to_pylist()
    width = int(os.environ["width"])
    rows = [line for sentence in sentences for line in lines(sentence, width)]
    pq.write_table(pa.Table.from_pylist(rows, schema=SCHEMA), os.environ["lines"])


if __name__ == "__main__":
    main()
