use std::collections::BTreeMap;

use termflow_api::{
    Field, Result, Table, fields,
    schema::{DOMAIN, FREQUENCY, LANG, OFFSETS, Prediction, SCORE, TERM, TEXT, term_at},
    table,
};

/// Frequency and score, by language, domain and term.
#[derive(Default)]
pub struct TermList(BTreeMap<[String; 3], (usize, f64)>);

impl TermList {
    pub fn fields() -> Vec<Field> {
        fields![TERM, LANG, DOMAIN, FREQUENCY, SCORE]
    }

    /// The terms that the spans with one of `labels`, or else all, spell.
    pub fn of(
        corpus: &Table,
        spans: &[Vec<Prediction>],
        labels: Option<&[String]>,
    ) -> Result<Self> {
        let (texts, offsets) = (corpus.get(TEXT)?, corpus.get(OFFSETS)?);
        let (langs, domains) = (corpus.get(LANG)?, corpus.get(DOMAIN)?);
        let listed = |span: &&Prediction| labels.is_none_or(|all| all.contains(&span.label));
        let mut terms = Self::default();
        for (row, spans) in spans.iter().enumerate() {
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
        Ok(terms)
    }

    /// From lists that follow each other in one table.
    pub fn merged(chunks: &Table) -> Result<Self> {
        let mut terms = Self::default();
        let keys = chunks.get(LANG)?.into_iter().zip(chunks.get(DOMAIN)?).zip(chunks.get(TERM)?);
        let counts = chunks.get(FREQUENCY)?.into_iter().zip(chunks.get(SCORE)?);
        for (((lang, domain), term), (frequency, score)) in keys.zip(counts) {
            terms.add([lang, domain, term], frequency, score);
        }
        Ok(terms)
    }

    fn add(&mut self, key: [String; 3], frequency: usize, score: f64) {
        let (sum, greatest) = self.0.entry(key).or_default();
        *sum += frequency;
        *greatest = greatest.max(score);
    }

    pub fn into_table(self) -> Result<Table> {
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
