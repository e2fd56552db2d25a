//! pipelines/reviews.yaml, with the tiny encoder and the quickstart's sample as its training data.

use std::fs;

use crate::support::{Sandbox, copy_tiny_encoder, repository};

#[test]
fn raw_reviews_become_aspects_and_new_reviews_train_nothing() {
    let shipped =
        |name: &str| fs::read_to_string(repository().join("pipelines").join(name)).unwrap();
    let sandbox = Sandbox::new(&shipped("reviews.yaml"));
    for name in ["parser.yaml", "sample/reviews/bikes.csv"] {
        sandbox.write(name, shipped(name));
    }
    // A random encoder learns nothing in a test's time unless it sees the same few words.
    sandbox.edit(
        "p.yaml",
        "      epochs: \"${epochs}\"\n",
        "      epochs: 30\n      learning_rate: 1e-2\n",
    );
    let bio = "the\tO\nmotor\tB-ASP\nis\tO\ngreat\tB-OP\n.\tO\n\n";
    let tree = [
        ("the", 2, "det"),
        ("motor", 4, "nsubj"),
        ("is", 4, "cop"),
        ("great", 0, "root"),
        (".", 4, "punct"),
    ];
    let line = |(number, (word, head, label))| {
        format!("{number}\t{word}\t_\t_\t_\t_\t{head}\t{label}\t_\t_\n")
    };
    let conllu = (1..).zip(tree).map(line).collect::<String>() + "\n";
    for split in ["train", "dev", "test"] {
        sandbox.write(&format!("benchmark/conll/bikes_in_domain_1/{split}.txt"), bio.repeat(4));
        sandbox.write(&format!("treebank/{split}.conllu"), conllu.repeat(4));
    }
    copy_tiny_encoder(&sandbox, "tiny");
    let run = |more: &[&str]| {
        let settings = [
            "benchmark=benchmark",
            "treebank=treebank",
            "encoder=tiny",
            "parser_encoder=tiny",
            "parser_epochs=1",
        ];
        let settings = settings.iter().chain(more).flat_map(|setting| ["--set", setting]);
        sandbox.try_run(&settings.collect::<Vec<_>>()).succeeded()
    };
    run(&[]);
    assert!(
        sandbox.read("results/reviews/aspects.csv").starts_with("aspect,count,opinions,examples\n")
    );

    sandbox.write("new.csv", "stars;review\n5;the motor is great.\n4;the motor is great.\n");
    assert_eq!(run(&["reviews=new.csv"]).ran(), ["reviews", "parsed", "tagged", "aspects"]);
    let aspects = sandbox.read("results/reviews/aspects.csv");
    assert!(aspects.lines().nth(1).unwrap().starts_with("motor,2,great (2),"), "{aspects}");
}
