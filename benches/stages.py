"""Times the built-in stages and the commands, at a usual size and at ten times that."""

import argparse
import json
import shutil
import subprocess
import tempfile
from collections.abc import Iterator
from pathlib import Path

from timing import timed

PIPELINE = str(Path(__file__).resolve().with_name("stages.yaml"))
# The files of each reader, below `--data`. The larger size has ten copies of them.
FILES = {
    "semeval": "semeval-absa/**/Laptop*.xml",
    "hu_liu": "hu-liu-2004/*/[A-N]*.txt",
    "wang": "wang-opinions/**/addsenti_*",
    "aste": "aste-v2/*/*/*.txt",
    "parse_csv": "absa-benchmark/data/csv/ud/laptops_in_domain_1/*.csv",
    "bio": "absa-benchmark/data/conll/laptops_in_domain_1/*.txt",
    "conllu": "ud-en/*/*-[dt]e*.conllu",
}
# Copies would add no terms, so these are different texts, up to so many bytes for each size.
DOCUMENTS, DOCUMENT_BYTES = "acter/en/*/unannotated_texts/*.txt", 600_000
COMMANDS = {
    "run, nothing changed": ["run", PIPELINE],
    "plan": ["plan", PIPELINE],
    "check": ["check", PIPELINE],
    "graph": ["graph", PIPELINE],
    "show": ["show", PIPELINE, "read-parse_csv"],
    "sql": ["sql", PIPELINE, 'select count(*) from "terms-measures" where cvalue > 2'],
    "report": ["report", PIPELINE],
}


def fill(data: Path, folder: Path, size: int) -> None:
    for reader, pattern in FILES.items():
        for copy in range(size):
            for file in data.glob(pattern):
                target = folder / reader / str(copy) / file.relative_to(data)
                target.parent.mkdir(parents=True, exist_ok=True)
                shutil.copy(file, target)
    # The whole of ACTER has twelve times the tokens of English heart failure.
    part = "acter/en/htfl" if size == 1 else "acter"
    shutil.copytree(data / part, folder / "acter", ignore=shutil.ignore_patterns("unannotated*"))
    for name in ["documents", "frequencies"]:
        (folder / name).mkdir()
    shutil.copy(next(data.glob("wordfreq/**/large_en.msgpack.gz")), folder / "frequencies")
    left = DOCUMENT_BYTES * size
    for file in sorted(data.glob(DOCUMENTS)):
        if file.stat().st_size <= left:
            left -= file.stat().st_size
            shutil.copy(file, folder / "documents")


def seconds(data: Path, size: int) -> Iterator[tuple[str, float | None]]:
    with tempfile.TemporaryDirectory(prefix="termflow-bench-") as name:
        folder = Path(name)
        fill(data, folder / "data", size)
        termflow, settings = ["termflow", "--cache=cache"], ["--set=data=data"]
        # Each stage runs alone, with all cores, once its inputs are cached.
        run = [*termflow, "run", PIPELINE, *settings, "--json", "--quiet"]
        tasks = json.loads(subprocess.check_output(run, cwd=folder))["tasks"]
        for stage in (task["id"] for task in tasks):
            yield stage.replace("-", "."), timed([*run, stage, "--force", stage], folder).seconds
        for label, command in COMMANDS.items():
            yield f"termflow {label}", timed([*termflow, *command, *settings], folder).seconds
        extract = ["extract", "data/documents", "--reference=data/frequencies", "--out=terms.xlsx"]
        yield "termflow extract", timed(["termflow", "--cache=empty", *extract], folder).seconds
        for command in [["runs"], ["diff", "1", "2"], ["cache", "verify"], ["cache", "gc"]]:
            yield f"termflow {' '.join(command)}", timed([*termflow, *command], folder).seconds


def main() -> None:
    parser = argparse.ArgumentParser(prog="benches/run stages", description=__doc__)
    parser.add_argument("--data", type=Path, required=True, help="a folder with the corpora")
    parser.add_argument("--json", action="store_true", help="print one JSON object a case")
    arguments = parser.parse_args()
    usual = dict(seconds(arguments.data.resolve(), 1))
    for case, large in seconds(arguments.data.resolve(), 10):
        row = {"case": case, "seconds": usual[case], "seconds_at_ten_times": large}
        print(json.dumps(row) if arguments.json else f"{case:32}{usual[case]:7.3f}{large:8.3f}")


if __name__ == "__main__":
    main()
