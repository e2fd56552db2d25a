"""Rows of an exported corpus, and their spans as BIO tags."""

import json
from pathlib import Path
from typing import Any

Sentence = dict[str, Any]


def read(path: str | Path) -> list[Sentence]:
    return [json.loads(line) for line in Path(path).read_text().rstrip("\n").split("\n")]


def tags_of(sentence: Sentence) -> list[str]:
    tags = ["O"] * len(sentence["tokens"])
    for span in sentence["spans"]:
        for position in range(span["start"], span["end"]):
            tags[position] = f"{'B' if position == span['start'] else 'I'}-{span['label']}"
    return tags


def spans_of(tags: list[str]) -> set[tuple[int, int, str]]:
    spans: list[tuple[int, int, str]] = []
    for position, tag in enumerate(tags):
        if tag[0] == "I" and spans and spans[-1][1:] == (position, tag[2:]):
            spans[-1] = (spans[-1][0], position + 1, tag[2:])
        elif tag != "O":
            spans.append((position, position + 1, tag[2:]))
    return set(spans)
