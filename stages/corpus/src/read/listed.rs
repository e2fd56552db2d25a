//! Annotations that list a sentence's terms without saying where they are.

use termflow_api::{
    Column, Context, Result, SourceFile, Table, longest_first,
    schema::{LABEL, Span, TERM, normalise_term},
    table,
};

use super::Detail;

const POLARITY: Column<String> = Column::new("polarity");
const OCCURRENCES: Column<usize> = Column::new("occurrences");

pub struct Listed {
    pub term: String,
    pub label: &'static str,
    /// As the file writes it.
    pub polarity: String,
    /// The annotators say that the sentence does not name it.
    pub implicit: bool,
    pub occurrences: usize,
}

impl Listed {
    pub fn new(term: &str, label: &'static str, polarity: &str) -> Self {
        let (term, polarity) = (term.trim().to_owned(), polarity.to_owned());
        Self { term, label, polarity, implicit: false, occurrences: 0 }
    }
}

impl Detail for Listed {
    const PORT: Option<(&'static str, &'static str)> = Some((
        "listed",
        "One row a listed term. `occurrences` is 0 for one that was not found in its sentence.",
    ));

    fn columns(listed: Vec<Self>) -> Result<Table> {
        let (terms, labels, polarities, occurrences): (Vec<_>, Vec<_>, Vec<_>, Vec<_>) = listed
            .into_iter()
            .map(|row| (row.term, row.label.to_owned(), row.polarity, row.occurrences))
            .collect();
        table![TERM => terms, LABEL => labels, POLARITY => polarities, OCCURRENCES => occurrences]
    }
}

/// Finds terms in their sentences, and counts those that are not there.
#[derive(Default)]
pub struct Finder {
    pub sought: usize,
    pub missing: usize,
}

impl Finder {
    /// Every run of tokens that spells a term, whatever the case and the spaces, unless it
    /// overlaps a longer one.
    pub fn spans(&mut self, tokens: &[impl AsRef<str>], listed: &mut [Listed]) -> Vec<Span> {
        if listed.is_empty() {
            return Vec::new();
        }
        let squeezed = |text: &str| normalise_term(text).replace(' ', "");
        let (mut text, mut borders) = (String::new(), vec![0]);
        for token in tokens {
            text.push_str(&squeezed(token.as_ref()));
            borders.push(text.len());
        }

        let runs = |term: &str| -> Vec<(usize, usize)> {
            let starts =
                borders.iter().enumerate().filter(|&(_, &at)| text[at..].starts_with(term));
            let run = |(start, &at): (usize, &usize)| {
                Some((start, borders.binary_search(&(at + term.len())).ok()?))
            };
            starts.filter_map(run).filter(|(start, end)| start < end).collect()
        };

        let mut found = Vec::new();
        for entry in listed.iter_mut().filter(|entry| !entry.implicit) {
            let term = squeezed(&entry.term);
            let mut runs_found = runs(&term);
            // Hu and Liu list most features in the singular.
            if runs_found.is_empty() {
                runs_found = runs(&(term + "s"));
            }
            entry.occurrences = runs_found.len();
            self.sought += 1;
            self.missing += usize::from(runs_found.is_empty());
            let span = |(start, end)| Span { start, end, label: entry.label.to_owned() };
            found.extend(runs_found.into_iter().map(span));
        }
        longest_first(found, |span| span.start..span.end)
    }

    pub fn report(&self, file: &SourceFile, context: &Context) {
        if self.missing > 0 {
            context.note(format!(
                "{}: {} of {} terms are not in their sentence; the output `listed` shows them",
                file.shown, self.missing, self.sought
            ));
        }
    }
}
