//! Moves a parse from the parser's tokens to those of the corpus.

use std::{cmp::Reverse, collections::BTreeMap, iter::successors};

use super::{
    locate::Location,
    marks::{add_marks, marks_of, overlaps},
};
use crate::{
    rows::Rows,
    sentence::{EdgeRef, Parse, Sentence},
};

/// Universal Dependencies' label for the further pieces of a word that was split.
const PIECE_LABEL: &str = "goeswith";

pub struct Projected<'a> {
    pub parse: Parse<'a>,
    /// The tokens of the corpus that the parser did not have.
    pub unaligned: Vec<usize>,
    pub lost_edges: usize,
}

/// With `trees`, a token gets one head at most.
pub fn project<'a>(
    parses: &'a Rows,
    location: &Location,
    sentence: &Sentence,
    trees: bool,
) -> Projected<'a> {
    let (mut source, mut marks) = (Parse::default(), Vec::new());
    for row in location.rows.clone() {
        let (first, parse) = (source.pos.len(), parses.parse(row));
        add_marks(&mut marks, &parses.words(row), first);
        source.pos.extend(parse.pos);
        source.lemma.extend(parse.lemma);
        source.edges.extend(parse.edges.iter().map(|edge| EdgeRef {
            dependent: first + edge.dependent,
            head: edge.head.map(|head| first + head),
            label: edge.label,
        }));
    }
    let letters = marks.iter().zip(1..).filter(|(mark, _)| mark.is_letter());
    let start = letters.take(location.skipped).last().map_or(0, |(_, end)| end);
    let shared = overlaps(&marks[start..], &marks_of(sentence));
    Mapping::new(&source, &shared, sentence.tokens.len()).apply(&source, &shared, trees)
}

type Overlaps = BTreeMap<(usize, usize), usize>;

/// The parser has words, and the corpus has tokens.
struct Mapping {
    /// For each word, the token that takes its edges: the one with most of its letters.
    carrier: Vec<Option<usize>>,
    /// For each token, the word that it stands for: of those it carries, the nearest to the root.
    chief: Vec<Option<usize>>,
    /// For each word, whether it has an edge.
    connected: Vec<bool>,
}

impl Mapping {
    fn new(source: &Parse, shared: &Overlaps, tokens: usize) -> Self {
        let words = source.pos.len();
        let (mut heads, mut connected) = (vec![None; words], vec![false; words]);
        for edge in &source.edges {
            heads[edge.dependent] = edge.head;
            connected[edge.dependent] = true;
            connected[edge.head.unwrap_or(edge.dependent)] = true;
        }

        let (mut carrier, mut weight) = (vec![None; words], vec![0; words]);
        for (&(word, token), &letters) in shared {
            if carrier[word].is_none() || letters > weight[word] {
                (carrier[word], weight[word]) = (Some(token), letters);
            }
        }

        // Taking the head of any lower word could close a cycle.
        let depth = |word| successors(Some(word), |&below| heads[below]).take(words).count();
        let rank = |word: usize| (!connected[word], depth(word), Reverse(weight[word]));
        let mut chief = vec![None; tokens];
        for (word, token) in carrier.iter().enumerate() {
            if let &Some(token) = token
                && chief[token].is_none_or(|other| rank(word) < rank(other))
            {
                chief[token] = Some(word);
            }
        }
        Self { carrier, chief, connected }
    }

    fn apply<'a>(&self, source: &Parse<'a>, shared: &Overlaps, trees: bool) -> Projected<'a> {
        let mut parse = Parse::blank(self.chief.len());
        let mut aligned = vec![false; self.chief.len()];
        for (&(word, token), &letters) in shared {
            if let Some(chief) = self.chief[token] {
                (parse.pos[token], parse.lemma[token]) = (source.pos[chief], source.lemma[chief]);
            } else if !aligned[token] {
                if letters > 0 {
                    parse.pos[token] = source.pos[word];
                }
                if self.connected[word] {
                    let head = self.carrier[word];
                    parse.edges.push(EdgeRef { dependent: token, head, label: PIECE_LABEL });
                }
            }
            aligned[token] = true;
        }

        let mut lost_edges = 0;
        for edge in &source.edges {
            match (edge.head.map(|head| self.carrier[head]), self.carrier[edge.dependent]) {
                // It lies in another sentence, or inside one token.
                (None | Some(None), None) => {}
                (Some(head), dependent) if head == dependent => {}
                (Some(None), _) | (_, None) => lost_edges += 1,
                (_, Some(token)) if trees && self.chief[token] != Some(edge.dependent) => {
                    lost_edges += 1;
                }
                (head, Some(dependent)) => {
                    parse.edges.push(EdgeRef {
                        dependent,
                        head: head.flatten(),
                        label: edge.label,
                    });
                }
            }
        }
        parse.edges.sort_unstable();
        parse.edges.dedup();
        let unaligned = (0..aligned.len()).filter(|&token| !aligned[token]).collect();
        Projected { parse, unaligned, lost_edges }
    }
}
