//! The enhanced graph of a CoNLL-U sentence, over its words alone.

use std::{
    borrow::Cow,
    collections::{HashMap, HashSet, VecDeque},
};

use termflow_api::{Result, SourceFile};

use crate::sentence::EdgeRef;

/// Labels grow with the path, so a long chain of empty nodes would take quadratic memory.
const MAX_EMPTY_NODES: usize = 64;

#[derive(Clone, Copy)]
enum Head {
    /// `None` is the root.
    Word(Option<usize>),
    Empty(usize),
}

/// Each edge's dependent, head and label.
pub struct Enhanced<'a>(Vec<(usize, Option<usize>, Cow<'a, str>)>);

impl<'a> Enhanced<'a> {
    /// Takes the line and `DEPS` of each word, and the line, id and `DEPS` of each empty node.
    pub fn new(
        words: &[(usize, &'a str)],
        empty_nodes: &[(usize, &'a str, &'a str)],
        file: &SourceFile,
    ) -> Result<Self> {
        if let Some(&(line, ..)) = empty_nodes.get(MAX_EMPTY_NODES) {
            return Err(file
                .error(line, format!("a sentence may have at most {MAX_EMPTY_NODES} empty nodes"))
                .hint("split the sentence"));
        }
        let ids: HashMap<&str, usize> = empty_nodes.iter().map(|node| node.1).zip(0..).collect();
        let head_named = |id: &str| match id.parse::<usize>() {
            Ok(word) => (word <= words.len()).then_some(Head::Word(word.checked_sub(1))),
            Err(_) => ids.get(id).copied().map(Head::Empty),
        };
        let heads = |line: usize, deps: &'a str| -> Result<Vec<(Head, &'a str)>> {
            let head = |item: &'a str| {
                let parts = item.split_once(':').filter(|(_, label)| !label.is_empty());
                parts.and_then(|(id, label)| Some((head_named(id)?, label))).ok_or_else(|| {
                    file.error(line, format!("`{item}` is not a head in this sentence and a label"))
                        .hint("column 9 holds `head:label` pairs joined by `|`, or `_` for none")
                })
            };
            deps.split('|').filter(|_| deps != "_").map(head).collect()
        };
        let above = empty_nodes.iter().map(|&(line, _, deps)| heads(line, deps));
        let above = above.collect::<Result<Vec<_>>>()?;

        let mut edges = Vec::new();
        for (dependent, &(line, deps)) in words.iter().enumerate() {
            for (head, label) in heads(line, deps)? {
                let (mut paths, mut passed) = (VecDeque::new(), HashSet::new());
                paths.push_back((head, Cow::from(label)));
                while let Some((head, path)) = paths.pop_front() {
                    match head {
                        Head::Word(head) => edges.push((dependent, head, path)),
                        Head::Empty(node) if passed.insert(node) => paths.extend(
                            (above[node].iter())
                                .map(|&(head, label)| (head, format!("{label}>{path}").into())),
                        ),
                        Head::Empty(_) => {}
                    }
                }
            }
        }
        Ok(Self(edges))
    }

    pub fn edges(&self) -> Vec<EdgeRef<'_>> {
        (self.0.iter())
            .map(|(dependent, head, label)| EdgeRef { dependent: *dependent, head: *head, label })
            .collect()
    }
}
