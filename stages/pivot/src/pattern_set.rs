//! The commonest patterns of a table, as a trie that can be walked together with a parse.

use std::{
    cmp::Reverse,
    collections::{BTreeMap, BTreeSet},
    num::NonZeroUsize,
};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use termflow_api::{
    InputKind, Result, Table, fields,
    schema::{COUNT, PATTERN},
};

use crate::{
    graph::{Graph, Path},
    notation::{self, Relation},
};

#[derive(Clone, Copy, Serialize, Deserialize, JsonSchema)]
#[serde(untagged, expecting = "expected a number from 1, or `all`")]
pub enum HowMany {
    Top(NonZeroUsize),
    All(All),
}

#[derive(Clone, Copy, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum All {
    All,
}

impl HowMany {
    pub const ALL: Self = Self::All(All::All);
}

#[derive(Default)]
struct Node {
    /// By whether the step goes upward, then by its label.
    next: [BTreeMap<String, usize>; 2],
    ends_a_pattern: bool,
}

pub struct PatternSet {
    /// The first is the root.
    nodes: Vec<Node>,
    /// The most steps that a pattern has.
    pub longest: usize,
}

impl PatternSet {
    pub fn input() -> InputKind {
        InputKind::Table(fields![PATTERN, COUNT])
    }

    /// Rows of one pattern are summed. Ties go to the first pattern in alphabetical order.
    pub fn commonest(table: &Table, k: HowMany) -> Result<Self> {
        let mut totals: BTreeMap<String, usize> = BTreeMap::new();
        for (pattern, count) in table.get(PATTERN)?.into_iter().zip(table.get(COUNT)?) {
            let total = totals.entry(pattern).or_default();
            *total = total.saturating_add(count);
        }
        let mut ranked = Vec::from_iter(totals);
        ranked.sort_by_key(|&(_, total)| Reverse(total));
        if let HowMany::Top(k) = k {
            ranked.truncate(k.get());
        }

        let mut set = Self { nodes: vec![Node::default()], longest: 0 };
        for (pattern, _) in ranked {
            set.insert(notation::parse(&pattern)?);
        }
        Ok(set)
    }

    fn insert(&mut self, relations: Vec<Relation<String>>) {
        self.longest = self.longest.max(relations.len());
        let mut node = 0;
        for Relation { upward, label } in relations {
            let unused = self.nodes.len();
            node = *self.nodes[node].next[usize::from(upward)].entry(label).or_insert(unused);
            if node == unused {
                self.nodes.push(Node::default());
            }
        }
        self.nodes[node].ends_a_pattern = true;
    }

    fn after(&self, node: usize, relation: Relation<&str>) -> Option<usize> {
        self.nodes[node].next[usize::from(relation.upward)].get(relation.label).copied()
    }

    pub fn contains(&self, path: &Path) -> bool {
        let end = path.relations().try_fold(0, |node, relation| self.after(node, relation));
        end.is_some_and(|node| self.nodes[node].ends_a_pattern)
    }

    /// The tokens at which a pattern ends, from any of `starts` and along all edges that match.
    pub fn follow(&self, graph: &Graph, starts: impl Iterator<Item = usize>) -> BTreeSet<usize> {
        let mut ends = BTreeSet::new();
        let mut frontier: Vec<(usize, usize)> = starts.map(|token| (token, 0)).collect();
        while !frontier.is_empty() {
            let onward = |(token, node): (usize, usize)| {
                graph
                    .steps_from(token)
                    .filter_map(move |step| Some((step.to, self.after(node, step.relation)?)))
            };
            frontier = frontier.into_iter().flat_map(onward).collect();
            // Walks that meet go on as one, or a long pattern would take exponential time.
            frontier.sort_unstable();
            frontier.dedup();
            let finished = frontier.iter().filter(|&&(_, node)| self.nodes[node].ends_a_pattern);
            ends.extend(finished.map(|&(token, _)| token));
        }
        ends
    }
}
