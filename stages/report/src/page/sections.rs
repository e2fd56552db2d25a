//! Sorts tables into the page's sections, each in the form that suits its kind.

use std::collections::{BTreeMap, HashSet};

use maud::{Markup, html};
use termflow_api::{Result, Table};

use super::{
    Dataset, Kind,
    concordance::Sentences,
    figures::{self, Figure},
    listing::Listing,
    paths,
    roles::Roles,
    span_errors,
};
use crate::cells::{counted, without};

/// The rows listed of a result, and of a table on the way to one.
const MAX_ROWS: (usize, usize) = (Dataset::MAX_ROWS, 3_000);

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Section {
    Pipeline,
    Results,
    Figures,
    Terms,
    Errors,
    Paths,
    Tables,
}

impl Section {
    /// Its anchor and its heading.
    pub fn names(self) -> (&'static str, &'static str) {
        match self {
            Self::Pipeline => ("pipeline", "Pipeline"),
            Self::Results => ("results", "Results"),
            Self::Figures => ("figures", "Figures"),
            Self::Terms => ("terms", "Terms"),
            Self::Errors => ("errors", "Errors"),
            Self::Paths => ("paths", "Paths"),
            Self::Tables => ("tables", "Other tables"),
        }
    }
}

#[derive(Default)]
pub struct Sections {
    pub blocks: BTreeMap<Section, Vec<Markup>>,
    pub sentences: Sentences,
    /// The stages whose tables were listed.
    listed: HashSet<(Section, String)>,
    /// The pictures of each figure, which a table and its copy would share.
    drawn: HashSet<String>,
}

impl Sections {
    pub fn push(&mut self, section: Section, block: Markup) {
        self.blocks.entry(section).or_default().push(block);
    }

    pub fn add(&mut self, dataset: &Dataset) -> Result<()> {
        // A command's table may have a familiar name for a column that holds something else.
        self.add_as(dataset, Kind::of(dataset.table.fields()))
            .or_else(|_| self.add_as(dataset, Kind::Other))
    }

    fn add_as(&mut self, dataset: &Dataset, kind: Kind) -> Result<()> {
        let most = if dataset.is_result { MAX_ROWS.0 } else { MAX_ROWS.1 };
        let table = &dataset.table;
        let head = Table::from(table.batch().slice(0, most.min(table.rows())));
        match kind {
            Kind::Corpus => Ok(()),
            Kind::Predictions => match span_errors::listing(table, most, &mut self.sentences)? {
                Some((errors, count)) => {
                    self.list(Section::Errors, dataset, &errors, count, "span error")
                }
                None => Ok(()),
            },
            Kind::Terms | Kind::TermErrors => {
                let corpora = Some(&dataset.corpora).filter(|corpora| !corpora.is_empty());
                let hits = corpora.map(|corpora| self.sentences.concordances(&head, corpora));
                // A concordance says more than a column of example sentences.
                let head = if hits.is_some() { without(&head, "examples")? } else { head };
                let listing = Listing::of(&head, &dataset.axes)?.with_hits(hits.transpose()?);
                let (section, noun) = match kind {
                    Kind::Terms => (Section::Terms, "term"),
                    _ => (Section::Errors, "term error"),
                };
                self.list(section, dataset, &listing, dataset.rows, noun)
            }
            Kind::Pairs => {
                let panels = paths::panels(table, &dataset.corpora)?;
                if panels.is_empty() {
                    return self.add_as(dataset, Kind::Other);
                }
                let title = "From opinion to aspect".to_owned();
                let remarks = vec!["an example of each common pattern".to_owned()];
                let figure = Figure { title, remarks, panels }.html();
                self.fold(Section::Paths, dataset, &counted(dataset.rows, "pair"), figure);
                Ok(())
            }
            Kind::Patterns | Kind::History | Kind::Scores | Kind::Other => {
                let is_result = kind == Kind::Scores || kind != Kind::History && dataset.is_result;
                let section = if is_result { Section::Results } else { Section::Tables };
                let noun = if kind == Kind::Patterns { "pattern" } else { "row" };
                // Means and curves of a part of the rows would mislead.
                if table.rows() == dataset.rows {
                    for figure in figures::of(dataset, kind)? {
                        let pictures = figure.panels.iter().map(|panel| panel.picture.0.as_str());
                        if self.drawn.insert(pictures.collect()) {
                            self.push(Section::Figures, figure.html());
                        }
                    }
                    if matches!(kind, Kind::Scores | Kind::Other) {
                        let summary = Listing::summary(table, &Roles::of(table, &dataset.axes)?)?;
                        if summary.rows() <= most {
                            return self.list(section, dataset, &summary, summary.rows(), noun);
                        }
                    }
                }
                self.list(section, dataset, &Listing::of(&head, &dataset.axes)?, dataset.rows, noun)
            }
        }
    }

    /// `listing` has the first of `rows`.
    fn list(
        &mut self,
        section: Section,
        dataset: &Dataset,
        listing: &Listing,
        rows: usize,
        noun: &str,
    ) -> Result<()> {
        let mut size = counted(rows, noun);
        if listing.rows() < rows {
            size += &format!(" · only the first {} here", counted(listing.rows(), "row"));
        }
        self.fold(section, dataset, &size, listing.html(&dataset.name)?);
        Ok(())
    }

    /// A result is open for its first task, and so is whatever comes first in a main section.
    fn fold(&mut self, section: Section, dataset: &Dataset, size: &str, body: Markup) {
        let before = self.blocks.get(&section).map_or(0, Vec::len);
        let stage = dataset.name.split('[').next().unwrap_or_default();
        let is_first_task = self.listed.insert((section, stage.to_owned()));
        let open =
            section != Section::Tables && (before == 0 || dataset.is_result && is_first_task);
        let block = html! {
            details open[open] {
                summary {
                    h3 { (dataset.name) }
                    span { (size) @if let Some(note) = &dataset.note { " · " (note) } }
                }
                (body)
            }
        };
        self.push(section, block);
    }
}
