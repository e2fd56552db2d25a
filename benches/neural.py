"""Times training and prediction beside Hugging Face transformers, from process start to exit.

A training job loads the encoder, fine-tunes it, saves it, and scores a test set. A grid does that
for 12 settings. A prediction job loads a trained model and scores a corpus. Every termflow job
starts with an empty cache.
"""

import argparse
import json
import os
import random
import shutil
import statistics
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
SMALL_TRAIN, SMALL_TEST, LARGE_CORPUS = 640, 200, 100_000
HAS_GPU = bool(shutil.which("nvidia-smi")) and os.environ.get("CUDA_VISIBLE_DEVICES") != ""
CPU_HAS_BF16 = "avx512_bf16" in Path("/proc/cpuinfo").read_text()
JOBS = ["compile", "predict", "first", "flex", "paper", "grid"]
GRID: dict[str, list[float]] = {"learning_rate": [2e-5, 3e-5, 5e-5], "seed": [1, 2, 3, 4]}
GRID_SETTINGS = {"epochs": 2, "batch_size": 32}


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
    sentences = read(data)
    if size:
        repeats = [-(-size // len(sentences))] * len(sentences)
        sentences = random.Random(1).sample(sentences, size, counts=repeats)
    lines = "\n".join(map(json.dumps, sentences))
    tagged = (zip(one["tokens"], tags_of(one), strict=True) for one in sentences)
    blocks = "\n".join("".join(f"{word}\t{tag}\n" for word, tag in pairs) for pairs in tagged)
    write(folder, [(f"{name}.jsonl", lines), (f"{name}.txt", blocks)])


def ours(folder: Path, test: str, train: dict[str, Any] | None, worker: str) -> Result:
    """A list among the settings of `train` is an axis of a grid, whose runs share the card."""

    def corpus(name: str) -> dict[str, Any]:
        return {"uses": "read.bio", "inputs": {"files": {"path": f"{name}.txt"}}}

    axes = {key: value for key, value in (train or {}).items() if isinstance(value, list)}
    shared = {"resources": {"gpus": 0.16}} if axes else {}
    model = "model" if train else {"path": "ours"}
    stages = {
        "test": corpus(test),
        "tagged": {"uses": "predict", "inputs": {"model": model, "corpus": "test"}} | shared,
        "scores": {"uses": "score.spans", "inputs": {"corpus": "tagged"}},
    }
    if train:
        settings = train | {axis: f"${{{axis}}}" for axis in axes}
        stages["train"] = corpus("train")
        stages["model"] = {"uses": "train", "inputs": {"train": "train"}, "with": settings}
        stages["model"] |= shared | {"matrix": axes}
    outputs = {"scores.json": "scores"} | ({"ours": "model"} if train and not axes else {})
    write(folder, [("p.yaml", json.dumps({"stages": stages, "outputs": outputs}))])
    for leftover in ["cache", *outputs]:
        shutil.rmtree(folder / leftover, ignore_errors=True)
    command = ["env", f"TERMFLOW_WORKER={worker}", "termflow", "run", "p.yaml", "--cache", "cache"]
    timing = measured(command, folder)
    runs: dict[tuple[float, ...], list[dict[str, int]]] = {}
    for row in json.loads((folder / "scores.json").read_text()):
        runs.setdefault(tuple(row[axis] for axis in axes), []).append(row)
    return Result(
        timing.seconds, timing.megabytes, statistics.mean(map(pooled_f1, runs.values() or [[]]))
    )


def pooled_f1(rows: list[dict[str, int]]) -> float:
    total = sum(row["predicted"] + row["gold"] for row in rows)
    return 200 * sum(row["correct"] for row in rows) / max(total, 1)


def peer(folder: Path, *arguments: str, limit: float = 86_400) -> Result:
    timing = measured([sys.executable, str(BENCHES / "neural_peer.py"), *arguments], folder, limit)
    return Result(timing.seconds, timing.megabytes, float((folder / "f1").read_text()))


def training(encoder: str, settings: dict[str, Any]) -> list[str]:
    """The peer's arguments."""
    arguments = [encoder, "test.jsonl", "--train=train.jsonl"]
    for key, value in settings.items():
        values = value if isinstance(value, list) else [value]
        arguments += [f"--{key.replace('_', '-')}", *map(str, values)]
    return arguments


def jobs(
    name: str, data: Path, folder: Path, options: argparse.Namespace
) -> Iterator[tuple[str, Result, Result]]:
    case = CASES[name]
    if options.encoders:
        encoder = str(options.encoders.resolve() / Path(case.encoder).name)
    else:
        encoder = snapshot_download(case.encoder, allow_patterns=MODEL_FILES)
    train, test = (data / case.data / f"{split}.jsonl" for split in ["train", "test"])
    sample(train, folder, "train", SMALL_TRAIN if case.small else None)
    sample(test, folder, "test", SMALL_TEST if case.small else None)
    settings = {
        "epochs": case.epochs,
        "batch_size": case.batch_size,
        "learning_rate": case.learning_rate,
    }
    job, with_encoder = training(encoder, settings), settings | {"encoder": encoder}
    wanted = [one for one in JOBS if one not in options.skip]

    tuned = peer(folder, *job)
    if HAS_GPU and "compile" in wanted:
        # It counts only if it finishes first, so it is stopped when it no longer can.
        compiled = peer(folder, *job, "--compile", limit=tuned.seconds or 0)
        tuned = compiled if compiled.seconds else tuned
    trained = ours(folder, "test", with_encoder, "termflow-torch")
    yield f"train-{name}", trained, tuned
    large = LARGE_CORPUS if HAS_GPU else None
    for label, size in [("predict", SMALL_TEST if case.small else large), ("first", 1)]:
        if label in wanted:
            sample(test, folder, label, size)
            theirs = peer(folder, "model", f"{label}.jsonl")
            yield f"{label}-{name}", ours(folder, label, None, "termflow-torch"), theirs
    if "paper" in wanted:
        yield f"train-paper-{name}", trained, peer(folder, *job, f"--pad-to={case.paper_width}")
    if "flex" in wanted and case.small and not HAS_GPU:
        theirs = peer(folder, *job, "--f32") if CPU_HAS_BF16 else tuned
        yield f"train-flex-{name}", ours(folder, "test", with_encoder, "flex"), theirs
    if "grid" in wanted and HAS_GPU and name == "reviews-large":
        grid = GRID | GRID_SETTINGS
        theirs = peer(folder, *training(encoder, grid))
        yield (
            "train-grid",
            ours(folder, "test", grid | {"encoder": encoder}, "termflow-torch"),
            theirs,
        )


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
    parser.add_argument("--encoders", type=Path, help="a folder with local copies of the encoders")
    parser.add_argument("--skip", action="append", default=[], choices=JOBS, help="leave a job out")
    arguments = parse_arguments(parser, CASES)
    with tempfile.TemporaryDirectory(prefix="termflow-bench-") as data:
        copies = {"acter": arguments.acter, "reviews": arguments.reviews}
        sets = [f"--set={name}={path}" for name, path in copies.items() if path]
        timed(["termflow", "run", str(BENCHES / "neural-data.yaml"), "--out", data, *sets], Path())
        for name in arguments.cases:
            with tempfile.TemporaryDirectory(prefix="termflow-bench-") as folder:
                for row in jobs(name, Path(data), Path(folder), arguments):
                    print(report(*row, arguments.json), flush=True)


if __name__ == "__main__":
    main()
