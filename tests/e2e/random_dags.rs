//! A property: whatever was run and edited before, a run's outputs equal a cold run's.

use rand::{RngExt, SeedableRng, seq::IndexedRandom};
use rand_chacha::ChaCha8Rng;
use serde_json::{Map, Value, json};

use crate::support::{NOTHING, Sandbox, bio};

const STAGES: usize = 7;
const CONDITIONS: [&str; 4] = ["sentence = 0", "text like '%a%'", "doc < '5'", "lang = 'none'"];

fn document(random: &mut ChaCha8Rng) -> String {
    let mut sentence = || {
        (0..2)
            .map(|_| *["a", "b", "a/B", "b/B"].choose(random).unwrap())
            .collect::<Vec<_>>()
            .join(" ")
    };
    bio(&[&sentence(), &sentence()])
}

/// A stage that gives a corpus, from the sources or from stages before it.
fn stage(random: &mut ChaCha8Rng, index: usize) -> Value {
    let input = |random: &mut ChaCha8Rng| {
        let condition = random.random_bool(0.5).then(|| CONDITIONS.choose(random));
        json!({"from": format!("s{}", random.random_range(0..index)), "where": condition, "gather": random.random_bool(0.3)})
    };
    let columns = "doc, sentence, domain, split, text, tokens, offsets, spans";
    match if index == 0 { 0 } else { random.random_range(0..6) } {
        0 => json!({
            "uses": "read.bio",
            "inputs": {"files": {"path": "data", "glob": (["*", "[0-4]*"].choose(random))}},
            "with": {"lang": (["en", "fr"].choose(random))},
        }),
        1 => json!({
            "uses": "sql",
            "inputs": {"t": [input(random), input(random)]},
            "with": {"query": format!("select {columns}, lang from t order by doc")},
        }),
        2 => json!({
            "uses": "sql",
            "matrix": {format!("k{index}"): [1, random.random_range(2..4)]},
            "inputs": {"t": input(random)},
            "with": {"query": format!("select {columns}, lang || cast(${{k{index}}} as text) as lang from t order by doc")},
        }),
        3 => {
            json!({"run": r#"cp "$t" "$out""#, "inputs": {"t": input(random)}, "outputs": {"out": "table"}})
        }
        4 => json!({
            "run": r#"cp "$t" "$out""#,
            "inputs": {"t": {"from": "s0", "where": CONDITIONS.choose(random), "each": "document"}},
            "outputs": {"out": "table"},
        }),
        _ => {
            json!({"uses": "sql", "inputs": {"t": input(random)}, "with": {"query": format!("select {columns}, lang from t limit 9")}})
        }
    }
}

fn pipeline(stages: &[Value]) -> String {
    let (mut named, mut outputs) = (Map::new(), Map::new());
    for (index, stage) in stages.iter().enumerate() {
        named.insert(format!("s{index}"), stage.clone());
        named.insert(
            format!("g{index}"),
            json!({"uses": "terms.gold", "inputs": {"corpus": format!("s{index}")}}),
        );
        outputs.insert(format!("out/s{index}.parquet"), format!("s{index}").into());
        outputs.insert(format!("out/g{index}.csv"), format!("g{index}").into());
    }
    format!("{:#}", json!({"stages": named, "outputs": outputs}))
}

#[test]
fn random_dags_under_random_edits_equal_a_cold_run() {
    for seed in 0..6 {
        let random = &mut ChaCha8Rng::seed_from_u64(seed);
        let mut stages: Vec<Value> = (0..STAGES).map(|index| stage(random, index)).collect();
        let sandbox = Sandbox::new("");
        (0..40).for_each(|number| sandbox.write(&format!("data/{number}.txt"), document(random)));
        for _ in 0..8 {
            let (file, index) = (
                format!("data/{}.txt", random.random_range(1..50)),
                random.random_range(0..STAGES),
            );
            match random.random_range(0..6) {
                0 | 1 => sandbox.write(&file, document(random)),
                2 => drop(std::fs::remove_file(sandbox.path(&file))),
                3 => drop(sandbox.termflow(&["cache", "gc", "--max-size", "100KB"]).succeeded()),
                _ => stages[index] = stage(random, index),
            }
            sandbox.write("p.yaml", pipeline(&stages));
            sandbox.run();
            sandbox.assert_equals_a_cold_run();
        }
        assert_eq!(sandbox.run().ran(), NOTHING, "seed {seed}");
    }
}
