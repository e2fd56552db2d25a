//! For each common pattern, a sentence's graph with the path from opinion to aspect.

use std::{cmp::Reverse, collections::HashMap, ops::Range};

use maud::{Markup, html};
use termflow_api::{
    Result, Table,
    schema::{DOC, EDGES, Edge, PATTERN, SENTENCE, Span, TOKENS},
};

use super::figures::Panel;
use crate::cells::{counted, groups, shortened, text_width};

const MAX_PATTERNS: usize = 24;
const IDEAL_TOKENS: usize = 11;
const MAX_TOKENS: usize = 120;
/// The height between two arcs, one above the other.
const STOREY: f64 = 24.0;

/// A sentence's tokens and edges.
type Parse = (Vec<String>, Vec<Edge>);

pub fn panels(pairs: &Table, corpora: &[Table]) -> Result<Vec<Panel>> {
    let parses = corpora.iter().filter(|corpus| corpus.has(EDGES.name));
    let mut sentences: HashMap<(String, usize), Vec<Parse>> = HashMap::new();
    for corpus in parses {
        let ids = corpus.get(DOC)?.into_iter().zip(corpus.get(SENTENCE)?);
        for (id, parse) in ids.zip(corpus.get(TOKENS)?.into_iter().zip(corpus.get(EDGES)?)) {
            sentences.entry(id).or_default().push(parse);
        }
    }
    let ids: Vec<_> = pairs.get(DOC)?.into_iter().zip(pairs.get(SENTENCE)?).collect();
    let (opinions, aspects) = (End::all(pairs, "opinion")?, End::all(pairs, "aspect")?);

    let mut patterns = groups(pairs, [PATTERN.name])?;
    patterns.sort_by_cached_key(|_, rows| Reverse(rows.len()));
    let panel = |(pattern, rows): (&Vec<String>, &Vec<usize>)| {
        let parts: Vec<String> = serde_json::from_str(&pattern[0]).ok()?;
        let steps: Vec<&str> = parts.iter().skip(1).step_by(2).map(String::as_str).collect();
        let parses = rows.iter().flat_map(|&row| {
            sentences.get(&ids[row]).into_iter().flatten().map(move |parse| (row, parse))
        });
        let examples = parses.filter_map(|(row, (tokens, edges))| {
            let fits = |edge: &Edge| edge.head.unwrap_or(0).max(edge.dependent) < tokens.len();
            let ends = [&opinions[row], &aspects[row]];
            let path = walk(edges, &steps, ends[0].token, ends[1].token)?;
            (tokens.len() <= MAX_TOKENS && edges.iter().all(fits)).then_some(Example {
                tokens,
                edges,
                path,
                ends,
            })
        });
        let example = examples.min_by_key(|example| example.tokens.len().abs_diff(IDEAL_TOKENS))?;
        let name = format!("{}  ({})", parts.join(" "), counted(rows.len(), "pair"));
        Some(Panel { name, picture: example.svg() })
    };
    Ok(patterns.iter().filter_map(panel).take(MAX_PATTERNS).collect())
}

/// One term of a pair.
struct End {
    role: &'static str,
    /// Where the path reaches it.
    token: usize,
    span: Range<usize>,
}

impl End {
    fn all(pairs: &Table, role: &'static str) -> Result<Vec<Self>> {
        let spans = pairs.get_named::<Span>(&format!("{role}_span")).unwrap_or_default();
        let end = |(row, token): (usize, usize)| {
            let span = spans.get(row).map_or(token..token + 1, |span| span.start..span.end);
            Self { role, token, span }
        };
        Ok(pairs.get_named(&format!("{role}_token"))?.into_iter().enumerate().map(end).collect())
    }
}

/// The edges, by position, that lead from one token to another with these labels.
fn walk(edges: &[Edge], steps: &[&str], from: usize, to: usize) -> Option<Vec<usize>> {
    let mut reached = vec![(from, Vec::new())];
    for step in steps {
        let (label, upward) =
            step.strip_suffix("^-1").map_or((*step, false), |label| (label, true));
        let follow = |(index, edge): (usize, &Edge)| {
            let head = edge.head.filter(|_| edge.label == label)?;
            let (start, end) = if upward { (edge.dependent, head) } else { (head, edge.dependent) };
            let (_, path) = reached.iter().find(|(token, _)| *token == start)?;
            Some((end, [&path[..], &[index]].concat()))
        };
        reached = edges.iter().enumerate().filter_map(follow).collect();
    }
    reached.into_iter().find(|(token, _)| *token == to).map(|(_, path)| path)
}

struct Example<'a> {
    tokens: &'a [String],
    edges: &'a [Edge],
    path: Vec<usize>,
    ends: [&'a End; 2],
}

struct Arc {
    head: usize,
    dependent: usize,
    label: String,
    storey: usize,
    on_path: bool,
}

impl Arc {
    fn between(&self) -> Range<usize> {
        self.head.min(self.dependent)..self.head.max(self.dependent)
    }
}

impl Example<'_> {
    /// Each arc runs above the shorter ones that it shares a gap between tokens with.
    fn arcs(&self) -> Vec<Arc> {
        let arc = |(index, edge): (usize, &Edge)| {
            let (head, dependent) = (edge.head?, edge.dependent);
            let (label, on_path) = (shortened(&edge.label, 24), self.path.contains(&index));
            (head != dependent).then_some(Arc { head, dependent, label, storey: 0, on_path })
        };
        let mut arcs: Vec<Arc> = self.edges.iter().enumerate().filter_map(arc).collect();
        arcs.sort_by_key(|arc| arc.between().len());
        let mut heights = vec![0; self.tokens.len()];
        for arc in &mut arcs {
            arc.storey = heights[arc.between()].iter().max().map_or(1, |below| below + 1);
            heights[arc.between()].fill(arc.storey);
        }
        arcs.sort_by_key(|arc| arc.on_path);
        arcs
    }

    fn svg(&self) -> Markup {
        let arcs = self.arcs();
        let words: Vec<String> = self.tokens.iter().map(|token| shortened(token, 30)).collect();
        let half = |token: usize| (text_width(&words[token], 15.0) / 2.0).round() + 7.0;
        let mut centres: Vec<f64> = Vec::new();
        for token in 0..words.len() {
            let after_word = centres.last().map_or(14.0, |last| last + half(token - 1) + 8.0);
            let ending = arcs.iter().filter(|arc| arc.between().end == token);
            let after_labels = ending
                .map(|arc| centres[arc.between().start] + text_width(&arc.label, 11.0) + 30.0);
            centres.push(after_labels.fold(after_word + half(token), f64::max).round());
        }
        let floor = arcs.iter().map(|arc| arc.storey).max().unwrap_or(0) as f64 * STOREY + 22.0;
        let width = centres.last().map_or(0.0, |last| last + half(words.len() - 1) + 14.0);
        let height = floor + 56.0;
        let drawn = |arc: &Arc| {
            let towards = if arc.head < arc.dependent { 1.0 } else { -1.0 };
            let (from, to) = (centres[arc.head] + 7.0 * towards, centres[arc.dependent]);
            let (top, bend) = (floor - arc.storey as f64 * STOREY, 8.0 * towards);
            let line = format!(
                "M{from} {floor}V{}q0 -8 {bend} -8H{}q{bend} 0 {bend} 8V{floor}m-3 -5l3 5l3 -5",
                top + 8.0,
                to - bend
            );
            html! { g.arc.on-path[arc.on_path] {
                path d=(line) {}
                text x=((from + to) / 2.0) y=(top - 4.0) { (arc.label) }
            } }
        };
        html! {
            svg.sentence width=(width) height=(height) role="img" aria-label=(words.join(" ")) {
                @for arc in &arcs { (drawn(arc)) }
                @for end in self.ends.iter().filter(|end| !end.span.is_empty() && end.span.end <= words.len()) {
                    @let left = centres[end.span.start] - half(end.span.start);
                    @let right = centres[end.span.end - 1] + half(end.span.end - 1);
                    g class=(end.role) {
                        rect x=(left) y=(floor + 5.0) width=(right - left) height="26" rx="6" {}
                        text x=((left + right) / 2.0) y=(floor + 47.0) { (end.role) }
                    }
                }
                @for (word, centre) in words.iter().zip(&centres) {
                    text.word x=(centre) y=(floor + 23.0) { (word) }
                }
            }
        }
    }
}
