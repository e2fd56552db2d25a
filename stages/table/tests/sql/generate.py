"""Seeded tables and queries, with nulls, ties, empty tables, aliases and joins.

Each query has one right answer: whatever depends on an order gets a complete one. The doubles are
multiples of a quarter, so that their sums are exact in any order.
"""

import random

import pyarrow as pa

QUERIES = 100
VALUES = {
    "int": [-7, -1, 0, 1, 1, 2, 2, 3, 10, 25],
    "double": [-2.5, -0.25, 0.0, 0.5, 1.0, 1.0, 1.5, 2.5, 58.75],
    "text": ["", "a", "a", "A", "b", "a b", " é%", "rotor", "wind_turbine", "Éole", "12"],
    "bool": [True, False],
}
COLUMNS = {"i": "int", "j": "int", "x": "double", "s": "text", "k": "text", "b": "bool"}
ARROW = {"int": pa.int64(), "double": pa.float64(), "text": pa.string(), "bool": pa.bool_()}
KINDS = list(VALUES)

# `{int}` stands for any expression of that type, `{T}` for one of the result's type, and `{U}` for
# one of another type that is the same throughout.
ANY = [
    "case when {bool} then {T} else {T} end",
    "case when {bool} then {T} when {bool} then {T} end",
    "case {U} when {U} then {T} else {T} end",
    "coalesce({T}, {T})",
    "nullif({T}, {T})",
    "greatest({T}, {T})",
    "least({T}, {T}, {T})",
    "[{T}, {T}][{int}]",
]
FORMS = {
    "int": [
        *["({int} + {int})", "({int} - {int})", "({int} * {int})", "(- {int})", "abs({int})"],
        *["({int} % nullif({int}, 0))", "({int} // nullif({int}, 0))", "round({int}, -1)"],
        *["length({text})", "strpos({text}, {text})", "len(string_split({text}, {text}))"],
        *["cast({double} as bigint)", "try_cast({text} as bigint)", "cast({bool} as bigint)"],
        "cast({int} * 0.5 as bigint)",
    ],
    "double": [
        *["({double} + {int})", "({double} - {double})", "({double} * 0.5)", "({int} / 4)"],
        *["round({double})", "floor({double})", "ceil({double})", "abs({double})"],
        *["cast({int} as double)", "({double} % 2)", "cast({double} as decimal(12, 0))::double"],
    ],
    "text": [
        *["({text} || {text})", "({text} || {int})", "concat({text}, {U})", "upper({text})"],
        *["lower({text})", "trim({text})", "rtrim({text}, {text})", "reverse({text})"],
        *["left({text}, {int})", "right({text}, {int})", "substr({text}, {int}, {int})"],
        *["replace({text}, {text}, {text})", "split_part({text}, {text}, {int})"],
        *["concat_ws({text}, {text}, {int})", "cast({int} * 0.25 as text)"],
        "array_to_string(string_split({text}, ' ')[{int}:{int}], '+')",
    ],
    "bool": [
        *[f"({{U}} {operator} {{U}})" for operator in ["=", "<>", "<", "<=", ">", ">="]],
        *["({bool} and {bool})", "({bool} or {bool} and {bool})", "(not {bool})"],
        *["({U} is null)", "({U} is distinct from {U})", "({bool} is not true)"],
        *["({U} in ({U}, {U}))", "({U} not in ({U}, {U}))", "({U} between {U} and {U})"],
        *["({int} = {double})", "({int} * 0.1 < 0.3)", "starts_with({text}, {text})"],
        *["({text} like {text} || '%')", "({text} ilike '%' || {text})"],
    ],
}
AGGREGATES = {
    "int": ["count(*)", "count({U})", "count(distinct {U})", "sum({int})", "sum(distinct {int})"],
    "double": ["sum({double})", "median({double})", "quantile_cont({int}, 0.25)"],
    "text": [],
    "bool": ["bool_and({bool})", "bool_or({bool})"],
}
# These are only selected: a last digit may differ, and must not decide a comparison.
INEXACT = ["avg({int})", "avg({double})", "stddev({double})", "var_pop({int})"]
FRAMES = [
    "rows unbounded preceding",
    "rows between 1 preceding and 1 following",
    "rows between 3 preceding and 2 preceding",
    "rows between 1 following and unbounded following",
    "rows between unbounded preceding and 1 preceding",
    "rows between unbounded preceding and unbounded following",
]


def database(seed):
    rng = random.Random(seed)
    tables = {
        name: table(rng, rng.choice(sizes))
        for name, sizes in [("t", [9, 30]), ("u", [1, 5, 12]), ("e", [0, 0, 2])]
    }
    return tables, [Writer(rng).query() for _ in range(QUERIES)]


def table(rng, rows):
    def column(kind):
        nulls = rng.choice([0, 0.2, 0.2, 0.5, 1] if rows < 9 else [0, 0.2, 0.4])
        cells = [None if rng.random() < nulls else rng.choice(VALUES[kind]) for _ in range(rows)]
        return pa.array(cells, ARROW[kind])

    columns = {name: column(kind) for name, kind in COLUMNS.items()}
    return pa.table({"id": pa.array(range(rows), pa.int64()), **columns})


class Writer:
    """Writes one query. A scope maps each type to the expressions that have it."""

    def __init__(self, rng):
        self.rng, self.names = rng, 0

    def pick(self, *choices):
        return self.rng.choice(choices)

    def maybe(self, chance):
        return self.rng.random() < chance

    def literal(self, kind):
        value = self.pick(*VALUES[kind])
        text = f"'{value}'" if kind == "text" else str(value).lower()
        sql_type = "bigint" if kind == "int" else kind
        return f"cast({'null' if self.maybe(0.1) else text} as {sql_type})"

    def fill(self, form, kind, scope, depth):
        kinds = {"T": kind, "U": self.pick(*KINDS), **{kind: kind for kind in KINDS}}
        if form.startswith("concat(") and kinds["U"] == "double":
            kinds["U"] = "int"  # The two zeros of a double are equal, and spelt differently.
        first, *parts = form.split("{")
        for hole, rest in (part.split("}") for part in parts):
            first += self.expr(kinds[hole], scope, depth) + rest
        return first

    def expr(self, kind, scope, depth=2):
        if depth == 0 or self.maybe(0.3):
            return (
                self.pick(*scope[kind]) if scope[kind] and self.maybe(0.8) else self.literal(kind)
            )
        return self.fill(self.pick(*FORMS[kind], *self.rng.sample(ANY, 4)), kind, scope, depth - 1)

    def aggregate(self, kind, scope):
        form = self.pick(*AGGREGATES[kind], "min({T})", "max({T})", "quantile_disc({T}, 0.4)")
        rows = f" filter (where {self.expr('bool', scope, 1)})" if self.maybe(0.2) else ""
        return self.fill(form, kind, scope, 1) + rows

    def direction(self):
        return self.pick("", " desc", " asc nulls first", " desc nulls first", " desc nulls last")

    def table(self, depth):
        self.names += 1
        alias = f"r{self.names}"
        source = self.pick("t", "t", "u", "u", "e")
        if depth > 0 and self.maybe(0.25):
            inner, scope, [key] = self.table(depth - 1)
            items = ", ".join(
                f"{self.expr(kind, scope, 1)} as {name}" for name, kind in COLUMNS.items()
            )
            source = f"(select {key} as id, {items} from {inner}{self.where(scope, 0)})"
        scope = {
            kind: [f"{alias}.{name}" for name in COLUMNS if COLUMNS[name] == kind] for kind in KINDS
        }
        return f"{source} {alias}", scope, [f"{alias}.id"]

    def source(self, depth):
        """A `from`, its scope, and columns that tell its rows apart."""
        text, scope, keys = self.table(depth)
        for _ in range(self.pick(0, 0, 1, 1, 2)):
            other, theirs, more = self.table(depth)
            both, kind = {kind: scope[kind] + theirs[kind] for kind in KINDS}, self.pick(*KINDS)
            equal = f"{self.expr(kind, scope, 1)} = {self.pick(*theirs[kind])}"
            rest = self.expr("bool", both, 1)
            on = self.pick(equal, equal, f"{equal} and {rest}", f"{equal} or {rest}")
            join = self.pick("inner", "left", "right", "full", "semi", "anti")
            text += f" {join} join {other} on {on}"
            if join not in ("semi", "anti"):
                scope, keys = both, keys + more
        return text, scope, keys

    def subquery(self, outer):
        """A condition, whose subquery may name the outer query's columns."""
        source, scope, [key] = self.table(0)
        kind, link = self.pick(*KINDS), self.pick(*KINDS)
        tie = (
            f"{self.pick(*scope[link])} {self.pick('=', '=', '<', '<>')} {self.pick(*outer[link])}"
        )
        rest = f"from {source} where {self.pick(tie, tie, self.expr('bool', scope, 1))}"
        value, sought = self.expr(kind, scope, 1), self.expr(kind, outer, 1)
        return self.pick(
            f"exists (select 1 {rest})",
            f"not exists (select 1 {rest} group by {scope['int'][0]} having count(*) > 1)",
            f"{sought} in (select {value} {rest})",
            f"{sought} not in (select distinct {value} {rest})",
            f"{sought} >= (select {self.pick('min', 'max')}({self.pick(*scope[kind])}) {rest})",
            f"{self.expr('int', outer, 1)} < (select count(*) {rest})",
            f"{sought} = (select {value} {rest} order by {key} desc limit 1)",
        )

    def where(self, scope, depth):
        parts = [self.expr("bool", scope)] if self.maybe(0.4) else []
        parts += [self.subquery(scope)] if depth > 0 and self.maybe(0.3) else []
        return " where " + self.pick(" and ", " or ").join(parts) if parts else ""

    def window(self, kind, scope, keys):
        columns = [column for kind in KINDS for column in scope[kind]]
        partition = ", ".join(self.rng.sample(columns, self.pick(0, 1, 1, 2)))
        partition = partition and f"partition by {partition} "
        order = ", ".join(
            key + self.direction() for key in self.rng.sample(columns, self.pick(1, 2))
        )
        tied, strict = (
            f"{partition}order by {order}",
            f"{partition}order by {order}, {', '.join(keys)}",
        )
        value, aggregate = self.expr(kind, scope, 1), self.aggregate(kind, scope)
        forms = [
            f"{aggregate} over ({self.pick(partition, tied)})",
            f"{aggregate} over ({strict} {self.pick(*FRAMES)})",
            f"{self.pick('lag', 'lead')}({value}, {self.pick(0, 1, 2)}) over ({strict})",
            f"{self.pick('first', 'last')}_value({value}) over ({strict} {self.pick('', *FRAMES)})",
        ]
        ranks = [
            f"rank() over ({tied})",
            f"dense_rank() over ({tied})",
            f"row_number() over ({strict})",
            f"ntile(3) over ({strict})",
        ]
        return self.pick(*forms, *(ranks if kind == "int" else []))

    def select(self, kinds, inexact=False):
        source, scope, keys = self.source(1)
        rest = f"from {source}{self.where(scope, 1)}"
        match self.pick("plain", "groups", "windows"):
            case "plain":
                items = [
                    self.subquery(scope)
                    if kind == "bool" and self.maybe(0.5)
                    else self.expr(kind, scope, 3)
                    for kind in kinds
                ]
            case "windows":
                items = [
                    self.window(kind, scope, keys) if self.maybe(0.7) else self.expr(kind, scope)
                    for kind in kinds
                ]
                rest += (
                    f" qualify {self.window('int', scope, keys)} <= 2" if self.maybe(0.3) else ""
                )
            case _:
                grouped = {kind: [self.aggregate(kind, scope)] for kind in KINDS}
                by = []
                for kind in self.rng.sample(KINDS, self.pick(0, 1, 1, 2)):
                    column = self.pick(*scope[kind])
                    by.append(self.pick(column, f"coalesce({column}, {self.expr(kind, scope, 1)})"))
                    grouped[kind].append(by[-1])
                items = [self.expr(kind, grouped) for kind in kinds]
                rest += f" group by {', '.join(by)}" if by else ""
                rest += f" having count(*) >= {self.pick(0, 2)} or {self.expr('bool', grouped, 1)}"
                if inexact:
                    items.append(self.fill(self.pick(*INEXACT), "double", scope, 1))
                    items.append(f"list({self.pick(*scope['int'])} order by {', '.join(keys)})")
        distinct = "distinct " if self.maybe(0.15) and len(items) == len(kinds) else ""
        named = ", ".join(f"{item} as c{at}" for at, item in enumerate(items))
        return f"select {distinct}{named} {rest}"

    def query(self):
        kinds = [self.pick(*KINDS) for _ in range(self.pick(1, 2, 3))]
        if self.maybe(0.4):
            return self.select(kinds, inexact=True)
        text = self.select(kinds)
        if self.maybe(0.3):
            operator = self.pick("union", "except", "intersect") + self.pick("", " all")
            text = f"{text} {operator} {self.select(kinds)}"
        if self.maybe(0.2):
            text = f"with t as ({text}) select * from t"
        order = ", ".join(
            self.pick(f"c{at}", str(at + 1)) + self.direction() for at in range(len(kinds))
        )
        return f"{text} order by {order}{self.pick('', ' limit 3', ' limit 4 offset 2')}"
