//! The report: one HTML file that needs nothing else.

mod concordance;
mod dataset;
mod figures;
mod layout;
mod listing;
mod paths;
mod pipeline;
mod roles;
mod sections;
mod span_errors;

pub use dataset::{CORPUS_COLUMNS, Dataset, Kind};
use figures::{Figure, MAX_PANELS, Panel};
use indexmap::IndexMap;
use maud::{Markup, PreEscaped, html};
pub use pipeline::{State, Step, TaskRun};
pub use roles::is_repeat;
use sections::{Section, Sections};
use termflow_api::Result;

use crate::cells::counted;

const OPEN_FIGURES: usize = 8;
/// The browser itself refuses any request.
const POLICY: &str =
    "default-src 'none'; img-src data:; style-src 'unsafe-inline'; script-src 'unsafe-inline'";

/// An SVG image that a task made.
pub struct Picture {
    pub stage: String,
    /// Its task's axes.
    pub name: String,
    pub svg: String,
    /// From the `plot` stage. Any other image is kept apart from the page, where it can run nothing.
    pub is_plot: bool,
}

impl Picture {
    fn panel(&self) -> Panel {
        let escaped = |byte: u8| match byte {
            b'%' | b'#' | ..b' ' | 0x7f.. => format!("%{byte:02X}"),
            _ => char::from(byte).to_string(),
        };
        let picture = html! {
            @if self.is_plot {
                (PreEscaped(&self.svg))
            } @else {
                img alt="" src={ "data:image/svg+xml," (self.svg.bytes().map(escaped).collect::<String>()) };
            }
        };
        Panel { name: self.name.clone(), picture }
    }
}

#[derive(Default)]
pub struct Page {
    pub title: String,
    /// A line below the title.
    pub summary: Option<String>,
    /// What the reader must know before trusting the page.
    pub warning: Option<String>,
    pub steps: Vec<Step>,
    pub datasets: Vec<Dataset>,
    pub pictures: Vec<Picture>,
}

impl Page {
    /// How every report begins.
    pub const START: &str = r#"<!DOCTYPE html><html lang="en" data-generator="termflow">"#;

    fn sections(&self) -> Result<Sections> {
        let mut sections = Sections::default();
        if !self.steps.is_empty() {
            sections.push(Section::Pipeline, pipeline::html(&self.steps)?);
        }
        let mut by_stage: IndexMap<&String, Vec<&Picture>> = IndexMap::new();
        for picture in &self.pictures {
            by_stage.entry(&picture.stage).or_default().push(picture);
        }
        for (stage, pictures) in by_stage {
            let panels = pictures.iter().take(MAX_PANELS).map(|picture| picture.panel()).collect();
            let cut = (pictures.len() > MAX_PANELS)
                .then(|| format!("the first {MAX_PANELS} of {}", counted(pictures.len(), "plot")));
            let figure =
                Figure { title: stage.clone(), remarks: cut.into_iter().collect(), panels };
            sections.push(Section::Figures, figure.html());
        }
        let (results, others): (Vec<_>, Vec<_>) = self.datasets.iter().partition(|it| it.is_result);
        for dataset in results.into_iter().chain(others) {
            sections.add(dataset)?;
        }
        if let Some(figures) = sections.blocks.get_mut(&Section::Figures)
            && figures.len() > OPEN_FIGURES + 1
        {
            let more = figures.split_off(OPEN_FIGURES);
            figures.push(html! {
                details.more {
                    summary { h3 { (counted(more.len(), "more figure")) } }
                    .blocks { @for figure in more { (figure) } }
                }
            });
        }
        Ok(sections)
    }

    pub fn html(&self) -> Result<String> {
        let Sections { blocks, sentences, .. } = self.sections()?;
        let page: Markup = html! {
            (PreEscaped(Self::START))
            head {
                meta charset="utf-8";
                meta http-equiv="Content-Security-Policy" content=(POLICY);
                meta name="viewport" content="width=device-width, initial-scale=1";
                link rel="icon" href="data:,";
                title { (self.title) }
                style { (PreEscaped(include_str!("page.css"))) }
            }
            body {
                nav aria-label="Sections" { div {
                    strong { "termflow" }
                    @for (anchor, heading) in blocks.keys().map(|section| section.names()) {
                        a href={ "#" (anchor) } { (heading) }
                    }
                    button #theme type="button" aria-label="Switch between light and dark" { "◐" }
                } }
                main {
                    header {
                        h1 { (self.title) }
                        @if let Some(summary) = &self.summary { p.remark { (summary) } }
                        @if let Some(warning) = &self.warning { p.warning { (warning) } }
                        @if blocks.is_empty() { p.remark { "There are no tables to show." } }
                        noscript { p.warning { "Long tables and lists need JavaScript." } }
                    }
                    @for (section, blocks) in &blocks {
                        @let (anchor, heading) = section.names();
                        section id=(anchor) {
                            h2 { (heading) }
                            .blocks { @for block in blocks { (block) } }
                        }
                    }
                }
                #sentences hidden { (listing::embedded(&sentences)?) }
                script type="module" { (PreEscaped(include_str!("page.js"))) }
            }
            (PreEscaped("</html>\n"))
        };
        Ok(page.into_string())
    }
}
