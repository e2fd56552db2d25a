"""Times training and prediction beside Hugging Face transformers, from process start to exit.

A training job loads the encoder, fine-tunes it, saves it, and scores a test set. A prediction job
loads that model and scores a test set. Every termflow job starts with an empty cache.
"""

import argparse
import json
import random
import shutil
import sys
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from huggingface_hub import snapshot_download
from sentences import read, tags_of
from timing import measured, parse_arguments, timed, write

BENCHES = Path(__file__).resolve().parent
MODEL_FILES = ["config.json", "model.safetensors", "tokenizer.json", "tokenizer_config.json"]
SMALL_TRAIN, SMALL_TEST = 640, 200


@dataclass(frozen=True)
class Case:
    data: str
    encoder: str
    batch_size: int
    learning_rate: float
    # The width that the paper's code pads every sentence to.
    paper_width: int
    small: bool = True

    @property
    def epochs(self) -> int:
        return 1 if self.small else 3


REVIEWS = Case("reviews", "google-bert/bert-base-uncased", 8, 5e-5, 64)
ACTER = Case("acter", "FacebookAI/xlm-roberta-base", 32, 5e-5, 128)
CASES = {
    "reviews-small": REVIEWS,
    "acter-small": ACTER,
    "reviews-large": replace(REVIEWS, small=False),
    "acter-large": replace(ACTER, learning_rate=2e-5, small=False),
}


@dataclass(frozen=True)
class Result:
    seconds: float | None
    peak_mb: float
    f1: float


def sample(data: Path, folder: Path, name: str, size: int | None) -> None:
    """The same seeded sample for both sides: JSON Lines for the peer and BIO for termflow."""
    sentences = random.Random(1).sample(read(data), size) if size else read(data)
    lines = "\n".join(map(json.dumps, sentences))
    tagged = (zip(one["tokens"], tags_of(one), strict=True) for one in sentences)
    blocks = "\n".join("".join(f"{word}\t{tag}\n" for word, tag in pairs) for pairs in tagged)
    write(folder, [(f"{name}.jsonl", lines), (f"{name}.txt", blocks)])


def ours(folder: Path, test: str, train: dict[str, Any] | None, worker: str) -> Result:
    def corpus(name: str) -> dict[str, Any]:
        return {"uses": "read.bio", "inputs": {"files": {"path": f"{name}.txt"}}}

    model = "model" if train else {"path": "ours"}
    stages = {
        "test": corpus(test),
        "tagged": {"uses": "predict", "inputs": {"model": model, "corpus": "test"}},
        "scores": {"uses": "score.spans", "inputs": {"corpus": "tagged"}},
    }
    if train:
        stages["train"] = corpus("train")
        stages["model"] = {"uses": "train", "inputs": {"train": "train"}, "with": train}
    outputs = {"scores.json": "scores"} | ({"ours": "model"} if train else {})
    write(folder, [("p.yaml", json.dumps({"stages": stages, "outputs": outputs}))])
    for leftover in ["cache", *outputs]:
        shutil.rmtree(folder / leftover, ignore_errors=True)
    command = ["env", f"TERMFLOW_WORKER={worker}", "termflow", "run", "p.yaml", "--cache", "cache"]
    timing = measured(command, folder)
    rows = json.loads((folder / "scores.json").read_text())
    total = sum(row["predicted"] + row["gold"] for row in rows)
    f1 = 200 * sum(row["correct"] for row in rows) / max(total, 1)
    return Result(timing.seconds, timing.megabytes, f1)


def peer(folder: Path, *arguments: object) -> Result:
    command = [sys.executable, str(BENCHES / "neural_peer.py"), *map(str, arguments)]
    timing = measured(command, folder)
    return Result(timing.seconds, timing.megabytes, float((folder / "f1").read_text()))


def jobs(
    name: str, data: Path, folder: Path, with_papers: bool
) -> Iterator[tuple[str, Result, Result]]:
    case = CASES[name]
    encoder = snapshot_download(case.encoder, allow_patterns=MODEL_FILES)
    train, test = (data / case.data / f"{split}.jsonl" for split in ["train", "test"])
    sample(train, folder, "train", SMALL_TRAIN if case.small else None)
    sample(test, folder, "test", SMALL_TEST if case.small else None)
    sample(test, folder, "one", 1)
    settings = {
        "epochs": case.epochs,
        "batch_size": case.batch_size,
        "learning_rate": case.learning_rate,
    }
    flags = [f"--{key.replace('_', '-')}={value}" for key, value in settings.items()]
    job = [encoder, "test.jsonl", "--train=train.jsonl", *flags]
    with_encoder = settings | {"encoder": encoder}

    variants: list[list[str]] = [[], ["--compile"]] if shutil.which("nvidia-smi") else [[]]
    tuned = min((peer(folder, *job, *more) for more in variants), key=lambda run: run.seconds or 0)
    trained = ours(folder, "test", with_encoder, "termflow-torch")
    yield f"train-{name}", trained, tuned
    for label, sentences in [("predict", "test"), ("predict-first", "one")]:
        theirs = peer(folder, "model", f"{sentences}.jsonl")
        yield f"{label}-{name}", ours(folder, sentences, None, "termflow-torch"), theirs
    if case.small:
        yield f"train-flex-{name}", ours(folder, "test", with_encoder, "flex"), tuned
    if with_papers:
        yield f"train-paper-{name}", trained, peer(folder, *job, f"--pad-to={case.paper_width}")


def report(case: str, own: Result, theirs: Result, as_json: bool) -> str:
    if as_json:
        peers = {f"peer_{key}": value for key, value in vars(theirs).items()}
        return json.dumps({"case": case} | vars(own) | peers)
    sides = [f"{r.seconds:.1f} s, {r.peak_mb:.0f} MB, F1 {r.f1:.1f}" for r in (own, theirs)]
    return f"{case}: termflow {sides[0]}; transformers {sides[1]}"


def main() -> None:
    parser = argparse.ArgumentParser(prog="benches/run neural", description=__doc__)
    parser.add_argument("--acter", help="a local copy of ACTER 1.5")
    parser.add_argument("--reviews", help="a local copy of the benchmark of Klein et al.")
    parser.add_argument("--no-papers", action="store_true", help="skip the papers' own settings")
    arguments = parse_arguments(parser, CASES)
    with tempfile.TemporaryDirectory(prefix="termflow-bench-") as data:
        copies = {"acter": arguments.acter, "reviews": arguments.reviews}
        sets = [f"--set={name}={path}" for name, path in copies.items() if path]
        timed(["termflow", "run", str(BENCHES / "neural-data.yaml"), "--out", data, *sets], Path())
        for name in arguments.cases:
            with tempfile.TemporaryDirectory(prefix="termflow-bench-") as folder:
                for row in jobs(name, Path(data), Path(folder), not arguments.no_papers):
                    print(report(*row, arguments.json), flush=True)


if __name__ == "__main__":
    main()
