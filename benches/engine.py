"""Times termflow beside ninja, Snakemake and DVC, from process start to exit."""

import argparse
import json
import os
import shutil
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path

import workloads
from timing import Timing, measured, median, parse_arguments, timed, write

JOBS = str(os.cpu_count())
TIME_LIMIT = 120
COLD_RUNS = 3
TOOLS = {
    "termflow": (workloads.termflow, ["termflow", "run", "p.yaml", "--cache", "cache"]),
    "ninja": (workloads.ninja, ["ninja", "-j", JOBS]),
    "snakemake": (workloads.snakemake, ["snakemake", "--cores", JOBS, "--quiet", "all"]),
    "dvc": (workloads.dvc, ["dvc", "repro", "--quiet"]),
}
QUICK_TOOLS = ["termflow", "ninja"]


Row = tuple[str, dict[str, Timing]]


def settle() -> None:
    """Lets writes reach the disk, and files become old enough to be known by their stamps."""
    os.sync()
    time.sleep(3)


def unchanged(command: list[str], project: Path, repeats: int) -> Timing:
    settle()
    timed(command, project)
    return median([timed(command, project) for _ in range(repeats)] + [measured(command, project)])


def compare(
    name: str, workload: tuple[dict[str, str], list[workloads.Step]], tools: list[str], root: Path
) -> Iterator[Row]:
    files, steps = workload
    timings: dict[str, list[Timing]] = {tool: [] for tool in tools}
    # The tools take turns, so that a slow spell of the machine falls on all of them.
    for attempt in range(COLD_RUNS):
        for tool in [tool for tool in tools if attempt == 0 or tool in QUICK_TOOLS]:
            describe, command = TOOLS[tool]
            project = root / f"{tool}{attempt}"
            write(project, (files | describe(steps, list(files))).items())
            settle()
            timings[tool].append(measured(command, project, TIME_LIMIT))
    cold, warm = {tool: median(runs) for tool, runs in timings.items()}, {}
    for tool in tools:
        project, command, quick = root / f"{tool}0", TOOLS[tool][1], tool in QUICK_TOOLS
        expected = root / "ninja0" / steps[-1].output
        if tool == "dvc" and cold[tool].seconds is None:
            shutil.copytree(expected.parent, project / "out", dirs_exist_ok=True)
            shutil.rmtree(project / ".dvc/tmp")
            write(project, [("dvc.lock", workloads.dvc_lock(steps, project))])
        warm[tool] = unchanged(command, project, 20 if quick else 2)
    results = {(root / f"{tool}0" / steps[-1].output).read_text() for tool in tools}
    if len(results) != 1:
        raise SystemExit(f"the tools disagree on {name}: {results}")
    yield f"{name}, cold", cold
    yield f"{name}, nothing changed", warm


def quickstart(root: Path) -> Iterator[Row]:
    pipeline = Path(__file__).resolve().parent.parent / "pipelines/quickstart.yaml"
    command = ["termflow", "run", str(pipeline), "--cache", "cache", "--out", "out"]
    yield "quickstart, cold", {"termflow": measured(command, root)}
    yield "quickstart, nothing changed", {"termflow": unchanged(command, root, 20)}


def stream(root: Path) -> Iterator[Row]:
    stages = {
        "corpus": {"uses": "read.parse_csv", "inputs": {"files": {"path": "in"}}},
        "patterns": {"uses": "patterns", "inputs": {"corpus": "corpus"}},
    }
    pipeline = {"stages": stages, "outputs": {"patterns.parquet": "patterns"}}
    write(root, workloads.parsed_reviews(50_000_000))
    write(root, [("p.yaml", json.dumps(pipeline))])
    settle()
    command = TOOLS["termflow"][1]
    yield "50M tokens to patterns, cold", {"termflow": measured(command, root)}
    write(root, [("in/7.csv", (root / "in/8.csv").read_text())])
    yield "50M tokens to patterns, one file edited", {"termflow": measured(command, root)}


CASES: dict[str, Callable[[Path], Iterator[Row]]] = {
    "stages": lambda root: compare("1,000 stages", workloads.chains(1000), list(TOOLS), root),
    "files": lambda root: compare("10,000 files", workloads.folder(10_000), list(TOOLS), root),
    "more-stages": lambda root: compare(
        "10,000 stages", workloads.chains(10_000), QUICK_TOOLS, root
    ),
    "more-files": lambda root: compare(
        "100,000 files", workloads.folder(100_000), QUICK_TOOLS, root
    ),
    "quickstart": quickstart,
    "stream": stream,
}


def report(case: str, timings: dict[str, Timing], as_json: bool) -> str:
    if as_json:
        ours = timings["termflow"]
        peers = {tool: timing.seconds for tool, timing in timings.items() if tool != "termflow"}
        row = {"case": case, "seconds": ours.seconds, "peak_mb": ours.megabytes}
        return json.dumps(row | {"peer_seconds": peers})
    cells = [
        f"{tool} unfinished at {TIME_LIMIT} s"
        if timing.seconds is None
        else f"{tool} {timing.seconds:.4f} s ({timing.megabytes:.0f} MB)"
        for tool, timing in timings.items()
    ]
    return f"{case}: {', '.join(cells)}"


def main() -> None:
    parser = argparse.ArgumentParser(prog="benches/run engine", description=__doc__)
    arguments = parse_arguments(parser, CASES)
    for name in arguments.cases:
        with tempfile.TemporaryDirectory(prefix="termflow-bench-") as root:
            os.environ["DVC_SITE_CACHE_DIR"] = f"{root}/dvc-site"
            for case, timings in CASES[name](Path(root)):
                print(report(case, timings, arguments.json), flush=True)


if __name__ == "__main__":
    main()
