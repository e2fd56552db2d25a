"""The same workloads, written for termflow and for each peer."""

import hashlib
import json
import random
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Step:
    """Reads a file, or every file of a folder, and writes one file."""

    name: str
    source: str
    after: str | None = None
    reads_folder: bool = False

    def command(self, source: str, output: str) -> str:
        if self.reads_folder:
            return f"find {source} -type f | wc -l > {output}"
        return f"cat {source} > {output}"

    @property
    def output(self) -> str:
        return f"out/{self.name}"


def chains(stages: int) -> tuple[dict[str, str], list[Step]]:
    """Chains of ten commands. Each adds its name, so that no two tasks are equal."""
    files = {f"in/{chain}": f"{chain}\n" for chain in range(stages // 10)}
    steps = []
    for chain, source in enumerate(files):
        after = None
        for link in range(10):
            steps.append(Step(f"s{chain}_{link}", source, after))
            source, after = steps[-1].output, steps[-1].name
    return files, steps


def folder(files: int) -> tuple[dict[str, str], list[Step]]:
    """One command that reads a folder of 1 kB files, a hundred to a subfolder."""
    texts = {f"in/{n // 100}/{n}.txt": f"{n:<1023}\n" for n in range(files)}
    return texts, [Step("count", "in", reads_folder=True)]


def shell(step: Step, source: str, output: str) -> str:
    return f"{step.command(source, output)}; echo {step.name} >> {output}"


def termflow(steps: list[Step], _: list[str]) -> dict[str, str]:
    lines = ["stages:"]
    for step in steps:
        lines += [
            f"  {step.name}:",
            f"    run: {shell(step, '$source', '$out')}",
            f"    inputs: {{source: {step.after or f'{{path: {step.source}}}'}}}",
            "    outputs: {out: file}",
        ]
    read = {step.after for step in steps}
    lines += ["outputs:"] + [f"  {s.output}: {s.name}" for s in steps if s.name not in read]
    return {"p.yaml": "\n".join(lines) + "\n"}


def ninja(steps: list[Step], files: list[str]) -> dict[str, str]:
    lines = ["rule sh", "  command = $line"]
    for step in steps:
        sources = " ".join(files) if step.reads_folder else step.source
        lines += [
            f"build {step.output}: sh {sources}",
            f"  line = {shell(step, step.source, step.output)}",
        ]
    return {"build.ninja": "\n".join(lines) + "\n"}


def snakemake(steps: list[Step], _: list[str]) -> dict[str, str]:
    lines = ["import glob", "rule all:", f"  input: {[step.output for step in steps]}"]
    for step in steps:
        # Given the folder alone, Snakemake would miss an edit inside it.
        sources = f"glob.glob('{step.source}/*/*')" if step.reads_folder else repr(step.source)
        lines += [
            f"rule {step.name}:",
            f"  input: {sources}",
            f"  output: {step.output!r}",
            f"  shell: {shell(step, step.source, step.output)!r}",
        ]
    return {"Snakefile": "\n".join(lines) + "\n"}


def dvc(steps: list[Step], _: list[str]) -> dict[str, str]:
    stages = {
        step.name: {
            "cmd": shell(step, step.source, step.output),
            "deps": [step.source],
            "outs": [{step.output: {"cache": False}}],
        }
        for step in steps
    }
    config = "[core]\nno_scm = true\nanalytics = false\ncheck_update = false\n"
    return {"dvc.yaml": json.dumps({"stages": stages}), ".dvc/config": config, "out/.keep": ""}


def dvc_lock(steps: list[Step], project: Path) -> str:
    """The lock file of a finished run, for when DVC's own cold run was cut off."""

    def entry(path: str) -> dict[str, str | int]:
        content = (project / path).read_bytes()
        digest = hashlib.md5(content).hexdigest()
        return {"path": path, "hash": "md5", "md5": digest, "size": len(content)}

    stages = {
        step.name: {
            "cmd": shell(step, step.source, step.output),
            "deps": [entry(step.source)],
            "outs": [entry(step.output)],
        }
        for step in steps
    }
    return json.dumps({"schema": "2.0", "stages": stages})


def parsed_reviews(tokens: int) -> Iterator[tuple[str, str]]:
    """Files of 10,000 tokens: sentences of 20 random words, trees, aspects and opinions."""
    rng = random.Random(1)
    relations = ["nsubj", "amod", "obj", "conj", "nmod", "advmod", "det", "case"]

    def sentence() -> str:
        tags = ["B-ASP", "B-OP"] + ["O"] * 18
        rng.shuffle(tags)
        rows = [
            f"w{int(rng.paretovariate(0.3))},{tag},{rng.randrange(position or 1)},_,"
            f"{rng.choice(relations) if position else 'ROOT'},NN,\n"
            for position, tag in enumerate(tags)
        ]
        return "".join(rows) + "_,_,_,_,_,_,_\n"

    pool = [sentence() for _ in range(20_000)]
    header = "TOKEN,LABEL,HEAD,HEAD_WORD,DEP_REL,POS,SUB_TOKENS\n"
    for number in range(tokens // 10_000):
        yield f"in/{number}.csv", header + "".join(rng.choices(pool, k=500))
