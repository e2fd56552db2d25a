use std::{collections::BTreeMap, path::Path};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use termflow_api::{
    Context, Error, InputKind, Inputs, OutputKind, Outputs, Result, Signature, Stage, Table,
    fields,
    schema::{
        DOMAIN, FREQUENCY, LANG, OFFSETS, PREDICTED, Prediction, SCORE, TERM, TEXT, TOKENS, term_at,
    },
    suggest, table,
};

use crate::{
    backend::{self, Backend},
    model::{Head, ModelFolder, Tagger, TaggerConfig},
    text::Vocabulary,
};

/// Labels a corpus with a model from `train`, and lists the terms that it finds.
#[derive(Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Predict {
    /// The span labels that go into `terms`. By default, all do. `predicted` always has them all.
    #[serde(default)]
    labels: Option<Vec<String>>,
}

impl Stage for Predict {
    const NAME: &'static str = "predict";

    fn signature(&self) -> Result<Signature> {
        if self.labels.as_ref().is_some_and(Vec::is_empty) {
            return Err(Error::parameter("labels", "an empty list would leave no terms")
                .hint("leave `labels` out to list the spans of every label"));
        }
        let corpus = InputKind::Table(fields![TOKENS, TEXT, OFFSETS, LANG, DOMAIN]);
        Ok(Signature::new()
            .input("model", InputKind::Folder, "A model from `train`.")
            .input("corpus", corpus, "The sentences to label.")
            .output(
                "corpus",
                OutputKind::Layer { of: "corpus", adds: fields![PREDICTED] },
                "The corpus with the spans found. A span's probability is the mean of its tags'.",
            )
            .output(
                "terms",
                OutputKind::Merged(fields![TERM, LANG, DOMAIN, FREQUENCY, SCORE]),
                "The distinct terms of each language and domain, best first. `frequency` counts \
                 predicted occurrences, and `score` is their greatest probability.",
            )
            .per_document("corpus")
            .in_worker())
    }

    fn run(&self, inputs: &Inputs, context: &Context) -> Result<Outputs> {
        self.run_on(backend::installed()?, inputs, context)
    }

    fn merge(&self, _output: &str, chunks: Table) -> Result<Table> {
        let mut terms = TermList::default();
        let keys = chunks.get(LANG)?.into_iter().zip(chunks.get(DOMAIN)?).zip(chunks.get(TERM)?);
        let counts = chunks.get(FREQUENCY)?.into_iter().zip(chunks.get(SCORE)?);
        for (((lang, domain), term), (frequency, score)) in keys.zip(counts) {
            terms.add([lang, domain, term], frequency, score);
        }
        terms.into_table()
    }
}

struct Model {
    config: TaggerConfig,
    folder: ModelFolder,
    tagger: Tagger,
}

impl Predict {
    /// Runs one chunk in this process.
    pub fn run_on(
        &self,
        backend: &dyn Backend,
        inputs: &Inputs,
        context: &Context,
    ) -> Result<Outputs> {
        let model = context.once(|| self.load(inputs.folder("model")?, backend))?;
        let Model { config, folder, tagger } = &*model;
        let corpus = inputs.table("corpus")?;
        let max_length = config.max_length.min(folder.config.max_length());
        let text = folder.tokenizer.windows(&corpus.get(TOKENS)?, max_length)?;
        let tagger = tagger.clone().with_vocabulary(Vocabulary::of([&text]), folder)?;
        let predicted = tagger.tag(&text, &config.tags(), backend)?;
        let terms = self.terms(corpus, &predicted)?;
        Ok(Outputs::new().with("corpus", table![PREDICTED => predicted]?).with("terms", terms))
    }

    fn load(&self, path: &Path, backend: &dyn Backend) -> Result<Model> {
        let config = TaggerConfig::read(path)?;
        if let Some(label) = self.labels.iter().flatten().find(|&one| !config.labels.contains(one))
        {
            return Err(Error::parameter("labels", format!("the model has no label `{label}`"))
                .hint(suggest(label, &config.labels)));
        }
        let folder = ModelFolder::open(path)?;
        let tagger = Tagger::load(&folder, config.tags().count(), Head::Stored, backend)?;
        Ok(Model { config, folder, tagger: tagger.frozen(backend) })
    }

    fn terms(&self, corpus: &Table, predicted: &[Vec<Prediction>]) -> Result<Table> {
        let (texts, offsets) = (corpus.get(TEXT)?, corpus.get(OFFSETS)?);
        let (langs, domains) = (corpus.get(LANG)?, corpus.get(DOMAIN)?);
        let listed =
            |span: &&Prediction| self.labels.as_ref().is_none_or(|all| all.contains(&span.label));
        let mut terms = TermList::default();
        for (row, spans) in predicted.iter().enumerate() {
            for span in spans.iter().filter(listed) {
                let term = term_at(&texts[row], &offsets[row], span.start..span.end)?;
                if !term.is_empty() {
                    terms.add(
                        [langs[row].clone(), domains[row].clone(), term],
                        1,
                        span.probability,
                    );
                }
            }
        }
        terms.into_table()
    }
}

/// Frequency and score, by language, domain and term.
#[derive(Default)]
struct TermList(BTreeMap<[String; 3], (usize, f64)>);

impl TermList {
    fn add(&mut self, key: [String; 3], frequency: usize, score: f64) {
        let (sum, greatest) = self.0.entry(key).or_default();
        *sum += frequency;
        *greatest = greatest.max(score);
    }

    fn into_table(self) -> Result<Table> {
        let mut rows = Vec::from_iter(self.0);
        // The sort is stable, so ties stay in the order of their terms.
        rows.sort_by(|(a, (a_frequency, a_score)), (b, (b_frequency, b_score))| {
            a[..2].cmp(&b[..2]).then(b_score.total_cmp(a_score)).then(b_frequency.cmp(a_frequency))
        });
        let [langs, domains, terms] =
            [0, 1, 2].map(|part| rows.iter().map(|(key, _)| key[part].clone()).collect());
        let (frequencies, scores) = rows.into_iter().map(|(_, counts)| counts).unzip();
        table![
            TERM => terms,
            LANG => langs,
            DOMAIN => domains,
            FREQUENCY => frequencies,
            SCORE => scores,
        ]
    }
}
