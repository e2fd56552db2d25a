//! The pipelines of Klein et al. (2022). Expected figures are the paper's, or, for `corrected`,
//! those of an independent implementation.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use crate::support::{Ended, Sandbox, copy_tiny_encoder, data_set, repository};

const DOMAINS: [&str; 3] = ["restaurants", "laptops", "device"];
/// In the order of the paper's Tables 5 and 7.
const TRANSFERS: [&str; 6] = [
    "source=restaurants target=laptops",
    "source=restaurants target=device",
    "source=laptops target=restaurants",
    "source=laptops target=device",
    "source=device target=restaurants",
    "source=device target=laptops",
];
const DOMAIN_PAIRS: [&str; 3] = [TRANSFERS[0], TRANSFERS[1], TRANSFERS[3]];
/// The columns of Table 2.
const SETTINGS: [&str; 4] = [
    "setting=in-domain k=10",
    "setting=in-domain k=all",
    "setting=cross-domain k=10",
    "setting=cross-domain k=all",
];
const ONE_DECIMAL: f64 = 0.0501;

fn shipped(name: &str) -> String {
    std::fs::read_to_string(repository().join("pipelines").join(name)).unwrap()
}

/// `parameter=ARCHIVE`, or `None` if the data set is absent.
fn archive(parameter: &str, name: &str) -> Option<String> {
    Some(format!("{parameter}={}", data_set(name)?.display()))
}

fn run(sandbox: &Sandbox, settings: &[&str]) -> Ended {
    let arguments: Vec<&str> = settings.iter().flat_map(|setting| ["--set", setting]).collect();
    sandbox.try_run(&arguments).succeeded()
}

/// An exported table without quoted cells.
struct Results(Vec<BTreeMap<String, String>>);

impl Results {
    fn of(sandbox: &Sandbox, name: &str) -> Self {
        let text = sandbox.read(&format!("results/{name}.csv"));
        let mut lines = text.lines().map(|line| line.split(',').map(str::to_owned));
        let header = lines.next().unwrap();
        Self(lines.map(|cells| header.clone().zip(cells).collect()).collect())
    }

    /// A column of the one row that has `keys`, written `a=1 b=2`.
    #[track_caller]
    fn figure(&self, keys: &str, column: &str) -> f64 {
        let pairs = || keys.split(' ').map(|key| key.split_once('=').unwrap());
        let rows: Vec<_> =
            self.0.iter().filter(|row| pairs().all(|(name, value)| row[name] == value)).collect();
        assert_eq!(rows.len(), 1, "{keys}");
        rows[0][column].parse().unwrap()
    }

    /// `expected` has a word for each of `places`, and in it `/` between the figures of `columns`.
    #[track_caller]
    fn assert(&self, row: &str, places: &[&str], columns: &str, expected: &str, tolerance: f64) {
        assert_eq!(expected.split(' ').count(), places.len());
        for (place, figures) in places.iter().zip(expected.split(' ')) {
            for (column, figure) in columns.split('/').zip(figures.split('/')) {
                let found = self.figure(&format!("{row} {place}"), column);
                let error = (found - figure.parse::<f64>().unwrap()).abs();
                assert!(error <= tolerance, "{row} {place}: {column} is {found}, not {figure}");
            }
        }
    }
}

/// One formalism's row of each table.
struct Figures {
    formalism: &'static str,
    pairs: [f64; 3],
    overlaps: &'static str,
    distances: &'static str,
    pivoting: &'static str,
    means: Option<&'static str>,
}

impl Figures {
    fn assert(&self, sandbox: &Sandbox, [overlap, distance, score]: [f64; 3]) {
        let row = format!("formalism={}", self.formalism);
        let pairs = Results::of(sandbox, "pivoting/pairs");
        let found = DOMAINS.map(|domain| pairs.figure(&format!("{row} domain={domain}"), "pairs"));
        assert_eq!(found, self.pairs, "{row}");

        let similarity = Results::of(sandbox, "pivoting/similarity");
        similarity.assert(&row, &TRANSFERS, "overlap", self.overlaps, overlap);
        similarity.assert(&row, &DOMAIN_PAIRS, "distance", self.distances, distance);

        let (columns, top_ten) = ("precision/recall/f1", format!("{row} k=10"));
        Results::of(sandbox, "pivoting").assert(
            &top_ten,
            &TRANSFERS,
            columns,
            self.pivoting,
            score,
        );
        if let Some(means) = self.means {
            Results::of(sandbox, "pivoting/means").assert(&row, &SETTINGS, columns, means, score);
        }
    }
}

const CORRECTED: [Figures; 4] = [
    Figures {
        formalism: "spacy",
        pairs: [4606.0, 1716.0, 1572.0],
        overlaps: "89.7 87.8 97.4 96.9 95.3 92.7",
        distances: "0.386 0.362 0.334",
        pivoting: "31.9/21.2/25.4 62.6/29.6/40.2 49.3/36.1/41.7 58.6/33.4/42.5 54.0/36.2/43.3 30.0/23.3/26.2",
        means: Some("48.8/31.4/38.0 22.4/41.7/29.0 47.8/29.9/36.6 21.8/39.8/28.0"),
    },
    Figures {
        formalism: "ud",
        pairs: [6611.0, 2201.0, 2024.0],
        overlaps: "93.3 94.1 96.7 96.0 95.9 93.2",
        distances: "0.359 0.348 0.314",
        pivoting: "26.2/22.0/23.9 47.1/29.3/36.1 44.7/38.2/41.2 48.1/30.1/37.0 49.7/36.8/42.3 26.1/22.4/24.1",
        means: Some("41.4/31.6/35.5 20.5/53.2/29.5 40.3/29.8/34.1 20.0/51.2/28.7"),
    },
    Figures {
        formalism: "dm",
        pairs: [5725.0, 1886.0, 1825.0],
        overlaps: "97.8 97.9 97.9 97.3 97.4 97.1",
        distances: "0.263 0.258 0.249",
        pivoting: "27.7/26.1/26.9 56.2/36.0/43.9 49.7/40.7/44.8 56.2/39.1/46.1 46.4/40.5/43.2 25.3/27.5/26.4",
        means: Some("43.8/35.8/39.3 21.2/48.9/29.5 43.6/35.0/38.5 21.1/48.4/29.3"),
    },
    Figures {
        formalism: "psd",
        pairs: [5040.0, 1813.0, 1625.0],
        overlaps: "93.9 95.6 95.3 97.1 93.2 90.5",
        distances: "0.357 0.316 0.334",
        pivoting: "21.9/25.6/23.6 41.8/34.0/37.5 35.7/39.4/37.5 41.8/34.9/38.1 30.3/39.2/34.2 19.1/26.1/22.1",
        means: Some("31.2/33.9/32.5 21.3/45.1/28.9 31.8/33.2/32.2 21.0/43.7/28.2"),
    },
];

const PAPER: [Figures; 4] = [
    Figures {
        formalism: "spacy",
        pairs: [4573.0, 1696.0, 1539.0],
        overlaps: "89.9 87.4 97.5 96.8 95.3 93",
        distances: "0.62 0.60 0.58",
        pivoting: "32/22/26 61/29/40 49/37/42 58/33/42 54/37/44 30/24/27",
        means: None,
    },
    Figures {
        formalism: "ud",
        pairs: [6574.0, 2180.0, 1986.0],
        overlaps: "93.4 94 96.7 95.9 95.7 93.1",
        distances: "0.60 0.59 0.56",
        pivoting: "26/23/24 46/29/36 44/39/41 47/30/36 49/37/43 26/23/24",
        means: Some("41/32/35 22/54/31 40/30/34 22/52/30"),
    },
    Figures {
        formalism: "dm",
        pairs: [5694.0, 1871.0, 1792.0],
        overlaps: "97.8 97.9 97.9 97 97.3 97.1",
        distances: "0.50 0.50 0.50",
        pivoting: "29/25/27 60/34/44 52/40/45 60/37/46 47/39/43 26/26/26",
        means: Some("46/34/39 31/46/37 46/34/38 31/45/36"),
    },
    Figures {
        formalism: "psd",
        pairs: [5008.0, 1798.0, 1593.0],
        overlaps: "93.8 95.5 95.3 96.8 93.2 90.4",
        distances: "0.60 0.56 0.58",
        pivoting: "22/26/24 41/34/37 35/40/38 41/35/38 30/40/34 19/27/22",
        means: None,
    },
];

#[test]
fn the_analysis_gives_the_corrected_and_the_published_figures() {
    let Some(benchmark) = archive("benchmark", "absa-benchmark") else { return };
    let sandbox = Sandbox::new(&shipped("pivoting-analysis.yaml"));
    let assert_table_1 = |aspects, opinions| {
        let overlaps = Results::of(&sandbox, "pivoting/lexical-overlap");
        overlaps.assert("label=ASP", &TRANSFERS, "overlap", aspects, ONE_DECIMAL);
        overlaps.assert("label=OP", &TRANSFERS, "overlap", opinions, ONE_DECIMAL);
    };
    let enhanced_pairs = || {
        let pairs = Results::of(&sandbox, "pivoting/pairs");
        DOMAINS.map(|domain| pairs.figure(&format!("formalism=eud_pp domain={domain}"), "pairs"))
    };

    run(&sandbox, &[&benchmark]);
    assert!(
        sandbox
            .read("results/pivoting.csv")
            .starts_with("formalism,source,target,k,precision,recall,f1\n")
    );
    assert_table_1("8.4 7.2 13.3 41.6 11.3 39.5", "71.5 79.4 65.0 84.4 60.6 67.8");
    assert_eq!(enhanced_pairs(), [6992.0, 2326.0, 2135.0]);
    for figures in CORRECTED {
        figures.assert(&sandbox, [ONE_DECIMAL, 0.000501, ONE_DECIMAL]);
    }
    // Figure 3: each of the 15 curves starts at the commonest pattern's share, and ends at 100.
    let curves = "select count(*) from (
        select min(coverage) - max(share) as low, max(coverage) - 100 as high
        from pattern_table group by formalism, domain
    ) as curves where abs(low) + abs(high) < 0.000001";
    let counted =
        sandbox.termflow(&["sql", "p.yaml", curves, "--format", "csv", "--set", &benchmark]);
    assert_eq!(counted.succeeded().stdout.lines().last(), Some("15"));

    run(&sandbox, &[&benchmark, "conventions=published"]);
    assert_table_1("11 12.2 9.1 41.3 7.3 42.3", "61.4 59.1 68.3 65.4 78.6 83.2");
    assert_eq!(enhanced_pairs(), [6953.0, 2303.0, 2096.0]);
    // Trees differ by the paper's rounding alone. In graphs, the authors' choice among equally
    // short paths followed an order of edges that their files do not keep.
    let (trees, graphs) = ([ONE_DECIMAL, 0.005, 0.5], [0.25, 0.0145, 0.95]);
    for (figures, tolerances) in PAPER.iter().zip([trees, trees, graphs, graphs]) {
        figures.assert(&sandbox, tolerances);
    }
}

/// A benchmark of two sentences, which stand in every file of the given folders of `conll`.
fn write_benchmark(sandbox: &Sandbox, folders: impl IntoIterator<Item = String>) {
    let rows = [
        &["good,B-OP,1,amod", "food,B-ASP,1,ROOT"][..],
        &["tea,B-ASP,1,nsubj", "is,O,1,ROOT", "bad,B-OP,1,acomp", "no,O,1,advmod"],
    ];
    let (mut tagged, mut parsed) = (String::new(), "TOKEN,LABEL,HEAD,DEP_REL,POS\n".to_owned());
    for sentence in rows {
        for row in sentence {
            tagged += &(row.split(',').take(2).collect::<Vec<_>>().join("\t") + "\n");
            parsed += &format!("{row},_\n");
        }
        tagged += "\n";
        parsed += "_,_,_,_,_\n";
    }
    for formalism in ["dm", "spacy"] {
        sandbox.write(&format!("data/csv/{formalism}/laptops_in_domain_1/train.csv"), &parsed);
    }
    for folder in folders {
        for part in ["train", "dev", "test"] {
            sandbox.write(&format!("data/conll/{folder}/{part}.txt"), &tagged);
        }
    }
}

#[test]
fn the_pairing_rule_is_scored_against_gold_pairs() {
    let sandbox = Sandbox::new(&shipped("pivoting-pairs.yaml"));
    write_benchmark(&sandbox, []);
    // In the second sentence, `is` is one edge from each other word, and those are two apart.
    sandbox.write(
        "aste/ASTE-Data-V2-EMNLP2020/14lap/test_triplets.txt",
        "good food####[([1], [0], 'POS')]\n\
         tea is bad no####[([0], [2], 'NEG'), ([1], [3], 'NEG')]\n\
         not parsed####[([1], [0], 'NEG')]\n",
    );
    run(&sandbox, &["benchmark=data", "aste=aste", "formalisms=dm", "max_lengths=1,2"]);
    Results::of(&sandbox, "pivoting-pairs").assert(
        "formalism=dm",
        &["max_length=1", "max_length=2"],
        "correct/predicted/gold/sentences/f1/f1_all_pairs",
        "2/3/3/2/66.7/75 3/5/3/2/75/75",
        ONE_DECIMAL,
    );
}

fn models() -> Sandbox {
    let sandbox = Sandbox::new(&shipped("pivoting-models.yaml"));
    sandbox.write("papers/klein-table-4.csv", shipped("papers/klein-table-4.csv"));
    copy_tiny_encoder(&sandbox, "encoder");
    write_benchmark(&sandbox, ["laptops_to_device_1", "laptops_in_domain_1"].map(str::to_owned));
    sandbox
}

#[test]
fn a_narrowed_grid_reports_its_runs_beside_the_paper() {
    let sandbox = models();
    let ended = run(
        &sandbox,
        &[
            "benchmark=data",
            "encoder=encoder",
            "epochs=1",
            "variants=bert,bert+asp-spacy,sa-exal+patt-dm",
            "transfers=laptops_to_device,laptops_in_domain",
            "splits=1",
            "seeds=1,2",
        ],
    );
    // Both transfers have the same files here, so each variant and seed is trained once.
    assert_eq!(ended.ran().iter().filter(|id| id.starts_with("model[")).count(), 6);
    let table = Results::of(&sandbox, "pivoting-models");
    let variants = ["variant=bert", "variant=bert+asp-spacy", "variant=sa-exal+patt-dm"];
    for row in ["label=ASP transfer=laptops_to_device", "label=ASP transfer=mean"] {
        table.assert(row, &variants, "runs/paper_f1", "2/42.6 2/42.5 2/41.6", 0.0);
    }
    assert_eq!(table.0.len(), 2 * 3 * 4);
    assert_eq!(Results::of(&sandbox, "pivoting-models/delta-recall").0.len(), 3 * 2);
}

/// The ranks are 1, 2.5, 2.5, 4 and 1, 3, 2, 4, whose correlation is 4.5 / √(4.5 × 5).
#[test]
fn the_correlation_is_spearmans() {
    let pipeline: Value = serde_yaml::from_str(&shipped("pivoting-models.yaml")).unwrap();
    let narrowed = json!({
        "params": {"baseline": "bert"},
        "stages": {
            "figure_4": {"uses": "read.csv", "inputs": {"files": {"path": "points.csv"}}},
            "correlation": pipeline["stages"]["correlation"],
        },
        "outputs": {"results/correlation.csv": "correlation"},
    });
    let sandbox = Sandbox::new(&narrowed.to_string());
    let points = "variant,reduction,gain\nasp,9,7\nasp,2,0.5\nbert,0,0\nasp,-1,-3\nasp,2,0.2\n";
    sandbox.write("points.csv", points);
    sandbox.run();
    let found = Results::of(&sandbox, "correlation").figure("variant=asp", "spearman");
    assert!((found - 0.9_f64.sqrt()).abs() < 1e-9, "{found}");
}
