"""DuckDB's side of the SQL tests. `ask` writes tables and queries, and `judge` reads the answers.

A suite is a file of queries over `tables/`, or a range of seeds for generate.py.
"""

import datetime
import decimal
import json
import math
import re
import sys
from pathlib import Path

import duckdb
import generate
import pyarrow.parquet as pq

NESTED = """
    select doc, sentence, lang, year, string_split(text, ' ') as tokens,
        {'start': sentence, 'end': sentence + 1, 'label': split} as span,
        case when sentence < 2 then [span] else [] end as spans
    from 'tables/corpus.csv'
"""


def ask(suite, folder):
    queries = {}
    if suite.endswith(".sql"):
        (folder / "fixed").mkdir()
        sources = {table.stem: f"from '{table}'" for table in Path("tables").iterdir()}
        for name, source in {**sources, "w": NESTED}.items():
            duckdb.sql(source).write_parquet(str(folder / "fixed" / f"{name}.parquet"))
        lines = Path(suite).read_text().splitlines()
        queries["fixed"] = [line for line in lines if not line.startswith("--")]
    else:
        for seed in range(*map(int, suite.split(".."))):
            tables, queries[f"seed-{seed}"] = generate.database(seed)
            (folder / f"seed-{seed}").mkdir()
            for name, table in tables.items():
                pq.write_table(table, folder / f"seed-{seed}" / f"{name}.parquet")
    (folder / "queries.json").write_text(json.dumps(queries))


def plain(value):
    """A value as termflow's JSON has it."""
    match value:
        case decimal.Decimal():
            return float(value)
        case float() if not math.isfinite(value):
            return json.dumps(value)
        case datetime.date():
            return value.isoformat()
        case dict():
            return {key: plain(item) for key, item in value.items()}
        case list() | tuple():
            return [plain(item) for item in value]
    return value


def same(a, b):
    """Sums of doubles may be taken in another order."""
    if isinstance(a, list) and isinstance(b, list):
        return len(a) == len(b) and all(map(same, a, b))
    if isinstance(a, dict) and isinstance(b, dict):
        return same(list(a.items()), list(b.items()))
    if isinstance(a, float) and type(b) in (int, float):
        return math.isclose(a, b, rel_tol=1e-12, abs_tol=1e-12)
    return type(a) is type(b) and a == b


def agree(ours, theirs, ordered):
    if ordered or len(ours) != len(theirs):
        return same(ours, theirs)
    left = list(theirs)
    for row in ours:
        at = next((at for at, other in enumerate(left) if same(row, other)), None)
        if at is None:
            return False
        del left[at]
    return True


def is_ordered(query):
    while (outer := re.sub(r"\([^()]*\)", "", query)) != query:
        query = outer
    return "order by" in query


def judge(suite, folder):
    faults, compared, databases = [], 0, {}
    answers = json.loads((folder / "answers.json").read_text())
    for answer in answers:
        name, query = answer["database"], answer["query"]
        if name not in databases:
            databases = {name: duckdb.connect(config={"threads": 1})}
            for table in (folder / name).iterdir():
                databases[name].sql(f"create table {table.stem} as from '{table}'")
        try:
            theirs = plain(databases[name].sql(query).fetchall())
        except duckdb.Error as error:
            # A generated query may be wrong, as by dividing by zero. A written one may not.
            if suite.endswith(".sql"):
                faults.append(f"{query}\n  DuckDB refuses: {error}")
            continue
        compared += 1
        if "refusal" in answer:
            faults.append(f"{name}: {query}\n  refused: {answer['refusal']}")
        elif not agree(
            ours := [[*row.values()] for row in answer["rows"]], theirs, is_ordered(query)
        ):
            faults.append(f"{name}: {query}\n  termflow: {ours}\n  DuckDB:   {theirs}")
    print(*sorted(faults, key=len)[:30], sep="\n")
    print(f"{len(answers)} queries, {compared} that DuckDB answers, {len(faults)} faults")
    return not faults and compared > 0.9 * len(answers)


if __name__ == "__main__":
    step, suite, folder = sys.argv[1:]
    if step == "ask":
        ask(suite, Path(folder))
    else:
        sys.exit(not judge(suite, Path(folder)))
