"""Times a program from process start to exit."""

import argparse
import ctypes
import os
import shutil
import signal
import statistics
import subprocess
import tempfile
import threading
import time
from collections.abc import Collection, Iterable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

PR_SET_CHILD_SUBREAPER = 36


@dataclass
class Timing:
    seconds: float | None  # None if it was cut off
    megabytes: float


def timed(command: list[str], folder: Path, limit: float = 86_400) -> Timing:
    with tempfile.TemporaryFile() as log:
        start = time.perf_counter()
        child = subprocess.Popen(command, cwd=folder, stdout=log, stderr=log, process_group=0)
        timer = threading.Timer(limit, os.killpg, [child.pid, signal.SIGKILL])
        timer.start()
        code = child.wait()
        seconds = time.perf_counter() - start
        timer.cancel()
        if code != 0 and seconds < limit:
            log.seek(0)
            raise SystemExit(f"{command} failed:\n{log.read().decode()[-2000:]}")
        return Timing(seconds if code == 0 else None, 0)


def measured(command: list[str], folder: Path, limit: float = 86_400) -> Timing:
    """With the peak memory of its largest process.

    That comes from GNU time, as a child of this process would inherit its peak. A termflow run does
    not wait for its workers to exit, so this process adopts them.
    """
    ctypes.CDLL(None).prctl(PR_SET_CHILD_SUBREAPER, 1)
    with tempfile.NamedTemporaryFile("r") as report:
        timing = timed(["time", "-f", "%M", "-o", report.name, *command], folder, limit)
        peaks = [int(report.read() or 0)]
    with suppress(ChildProcessError):
        while True:
            peaks.append(os.wait3(0)[2].ru_maxrss)
    return Timing(timing.seconds, max(peaks) / 1000)


def median(timings: list[Timing]) -> Timing:
    seconds = [timing.seconds for timing in timings if timing.seconds is not None]
    peak = max(timing.megabytes for timing in timings)
    return Timing(statistics.median(seconds) if len(seconds) == len(timings) else None, peak)


def write(folder: Path, files: Iterable[tuple[str, str]]) -> None:
    for name, text in files:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)


def parse_arguments(parser: argparse.ArgumentParser, cases: Collection[str]) -> argparse.Namespace:
    """Adds the options that every benchmark has."""
    parser.add_argument("--json", action="store_true", help="print one JSON object a case")
    parser.add_argument("cases", nargs="*", metavar="CASE", help=f"of {', '.join(cases)}")
    arguments = parser.parse_args()
    if unknown := set(arguments.cases) - set(cases):
        parser.error(f"no case {', '.join(unknown)}")
    if not shutil.which("time"):
        parser.error("peak memory needs GNU time: install the package `time`")
    arguments.cases = arguments.cases or list(cases)
    return arguments
