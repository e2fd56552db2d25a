//! Shortest paths through a sentence's parse, along and against its edges.

use std::{collections::VecDeque, ops::Range};

use termflow_api::{Error, Result};

use crate::notation::{self, Relation};

/// An edge of a corpus, whose label stays in its table.
#[derive(Clone, Copy)]
pub struct EdgeRef<'a> {
    pub head: Option<usize>,
    pub dependent: usize,
    pub label: &'a str,
}

/// The order of the fields settles which of several equally short paths is taken.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Step<'a> {
    from: usize,
    pub to: usize,
    pub relation: Relation<&'a str>,
}

pub struct Graph<'a> {
    tokens: usize,
    /// Each edge in both directions, sorted.
    steps: Vec<Step<'a>>,
}

pub struct Path<'a> {
    pub from: usize,
    pub to: usize,
    steps: Vec<Step<'a>>,
}

/// The shortest paths out of one token.
pub struct Reach<'a> {
    from: usize,
    /// For each token reached: its distance, and the last step to it.
    arrivals: Vec<Option<(usize, Step<'a>)>>,
}

impl<'a> Graph<'a> {
    pub fn new(tokens: usize, edges: &[EdgeRef<'a>]) -> Result<Self> {
        let mut steps = Vec::with_capacity(2 * edges.len());
        for &EdgeRef { head, dependent, label } in edges {
            let Some(head) = head else { continue };
            if head.max(dependent) >= tokens {
                return Err(Error::input(format!(
                    "the edge from {head} to {dependent} does not fit a sentence of {tokens} tokens"
                ))
                .hint("edges count tokens from 0"));
            }
            let relation = |upward| Relation { upward, label };
            steps.push(Step { from: head, to: dependent, relation: relation(false) });
            steps.push(Step { from: dependent, to: head, relation: relation(true) });
        }
        steps.sort_unstable();
        Ok(Self { tokens, steps })
    }

    pub fn steps_from(&self, token: usize) -> impl Iterator<Item = Step<'a>> {
        let first = self.steps.partition_point(|step| step.from < token);
        self.steps[first..].iter().copied().take_while(move |step| step.from == token)
    }

    /// A breadth-first search. Sorted steps make it prefer paths through earlier tokens.
    pub fn reach(&self, from: usize, max_length: usize) -> Reach<'a> {
        let mut arrivals = vec![None; self.tokens];
        let mut queue = VecDeque::from([(from, 0)]);
        while let Some((token, distance)) = queue.pop_front().filter(|next| next.1 < max_length) {
            for step in self.steps_from(token) {
                if step.to != from && arrivals[step.to].is_none() {
                    arrivals[step.to] = Some((distance + 1, step));
                    queue.push_back((step.to, distance + 1));
                }
            }
        }
        Reach { from, arrivals }
    }
}

/// The shortest path from any of `sources` to any of `targets`. Ties go to the earliest source,
/// then to the earliest target.
pub fn shortest_path<'a>(sources: &[Reach<'a>], targets: Range<usize>) -> Option<Path<'a>> {
    let reached = sources.iter().flat_map(|reach| {
        targets.clone().filter_map(move |to| Some((reach.arrivals[to]?.0, reach, to)))
    });
    let (_, reach, to) = reached.min_by_key(|&(distance, reach, to)| (distance, reach.from, to))?;
    let backwards =
        std::iter::successors(reach.arrivals[to], |(_, step)| reach.arrivals[step.from]);
    let mut steps: Vec<Step> = backwards.map(|(_, step)| step).collect();
    steps.reverse();
    Some(Path { from: reach.from, to, steps })
}

impl<'a> Path<'a> {
    pub fn length(&self) -> usize {
        self.steps.len()
    }

    pub fn relations(&self) -> impl Iterator<Item = Relation<&'a str>> {
        self.steps.iter().map(|step| step.relation)
    }

    pub fn pattern(&self) -> String {
        notation::spell(self.relations())
    }
}
