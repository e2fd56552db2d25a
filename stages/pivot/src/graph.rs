//! Shortest paths through a sentence's parse, along and against its edges.

use std::{collections::VecDeque, ops::Range};

use termflow_api::{Error, Result, schema::Edge};

/// The order of the fields settles which of several equally short paths is taken.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Step<'a> {
    to: usize,
    /// From the dependent to its head.
    upward: bool,
    label: &'a str,
}

pub struct Graph<'a> {
    /// The steps out of each token, sorted.
    steps: Vec<Vec<Step<'a>>>,
}

pub struct Path<'a> {
    pub from: usize,
    pub to: usize,
    steps: Vec<Step<'a>>,
}

/// The shortest paths out of one token.
pub struct Reach<'a> {
    from: usize,
    /// For each token reached: its distance, the token before it, and the step between them.
    arrivals: Vec<Option<(usize, usize, Step<'a>)>>,
}

impl<'a> Graph<'a> {
    pub fn new(tokens: usize, edges: &'a [Edge]) -> Result<Self> {
        let mut steps = vec![Vec::new(); tokens];
        for Edge { head, dependent, label } in edges {
            let (Some(head), dependent) = (*head, *dependent) else { continue };
            if head.max(dependent) >= tokens {
                return Err(Error::input(format!(
                    "the edge from {head} to {dependent} does not fit a sentence of {tokens} tokens"
                ))
                .hint("edges count tokens from 0"));
            }
            steps[head].push(Step { to: dependent, upward: false, label });
            steps[dependent].push(Step { to: head, upward: true, label });
        }
        steps.iter_mut().for_each(|steps| steps.sort_unstable());
        Ok(Self { steps })
    }

    /// A breadth-first search. Sorted steps make it prefer paths through earlier tokens.
    pub fn reach(&self, from: usize, max_length: usize) -> Reach<'a> {
        let mut arrivals = vec![None; self.steps.len()];
        let mut queue = VecDeque::from([(from, 0)]);
        while let Some((token, distance)) = queue.pop_front().filter(|next| next.1 < max_length) {
            for &step in &self.steps[token] {
                if step.to != from && arrivals[step.to].is_none() {
                    arrivals[step.to] = Some((distance + 1, token, step));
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
        std::iter::successors(reach.arrivals[to], |&(_, before, _)| reach.arrivals[before]);
    let mut steps: Vec<Step> = backwards.map(|(_, _, step)| step).collect();
    steps.reverse();
    Some(Path { from: reach.from, to, steps })
}

impl Path<'_> {
    pub fn length(&self) -> usize {
        self.steps.len()
    }

    /// A JSON list in the paper's notation: `["OT", "acomp^-1", "*", "nsubj", "AT"]`.
    pub fn pattern(&self) -> String {
        let quoted = |step: &Step| {
            let inverse = if step.upward { "^-1" } else { "" };
            serde_json::Value::from(format!("{}{inverse}", step.label)).to_string()
        };
        let labels: Vec<String> = self.steps.iter().map(quoted).collect();
        format!(r#"["OT", {}, "AT"]"#, labels.join(r#", "*", "#))
    }
}
