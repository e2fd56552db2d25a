//! Semantic graphs in MRP's JSON lines.

use std::collections::HashMap;

use termflow_api::{Context, Error, Result, SourceFile, schema::Offset};

use super::{Documents, Format, files::json_values, reader, words::spaced};
use crate::{
    mrp_graph::{Graph, Node, POS_PROPERTY},
    sentence::{CodePoints, EdgeRef, Parse, ROOT_LABEL, Sentence},
};

reader! {
    "read.mrp",
    /// Reads semantic graphs whose nodes are tokens, such as DM and PSD, in the MRP format.
    ///
    /// Each node is a token, with its label as the lemma. The text between nodes is split at white
    /// space. A top has an edge without a head, labelled `ROOT`. `spans` is empty.
    pub struct ReadMrp {}
}

const TOKENS_ONLY: &str = "each node must be one token, as in DM and PSD but not EDS, UCCA or AMR";

impl Format for ReadMrp {
    type Detail = ();
    const EXTENSIONS: &'static [&'static str] = &["mrp"];
    const FILES: &'static str = "Files that end in `.mrp`.";
    const PARSED: bool = true;

    fn read(&self, file: &SourceFile, documents: &mut Documents, _: &Context) -> Result<()> {
        let hint = "each line is a JSON object with `input`, `tops`, `nodes` and `edges`";
        json_values(file, &file.text()?, hint, |graph: Graph| {
            let sentence = sentence(&graph)?;
            if !sentence.tokens.is_empty() {
                documents.push(sentence);
            }
            Ok(())
        })
    }
}

fn sentence(graph: &Graph) -> Result<Sentence<'_>> {
    if graph.flavor != 0 {
        return Err(
            Error::input(format!("this graph has flavor {}", graph.flavor)).hint(TOKENS_ONLY)
        );
    }
    let letters = CodePoints::of(&graph.input);
    let nodes = graph.nodes.iter().flatten().map(|node| Ok((anchor(node, &letters)?, node)));
    let mut nodes = nodes.collect::<Result<Vec<_>>>()?;
    nodes.sort_by_key(|(at, _)| at.start);

    let between = |start: usize, end: usize| {
        let words = spaced(letters.get(start..end)?).into_iter();
        Some(words.map(move |at| Offset { start: start + at.start, end: start + at.end }))
    };
    let (mut offsets, mut token_of, mut end) = (Vec::new(), HashMap::new(), 0);
    for &(at, node) in &nodes {
        offsets.extend(between(end, at.start).ok_or_else(|| {
            Error::input(format!("node {} overlaps another", node.id)).hint(TOKENS_ONLY)
        })?);
        if token_of.insert(node.id, offsets.len()).is_some() {
            let message = format!("two nodes have the id {}", node.id);
            return Err(Error::input(message).hint("give each node its own"));
        }
        offsets.push(at);
        end = at.end;
    }
    offsets.extend(between(end, letters.count()).into_iter().flatten());

    let token = |id: usize| {
        token_of.get(&id).copied().ok_or_else(|| {
            Error::input(format!("there is no node {id}"))
                .hint("`tops`, `source` and `target` hold the ids of nodes")
        })
    };
    let mut parse = Parse::blank(offsets.len());
    for (_, node) in nodes {
        let pos = node.properties.iter().zip(&node.values).find(|(name, _)| *name == POS_PROPERTY);
        let token = token(node.id)?;
        parse.pos[token] = pos.and_then(|(_, value)| value.as_str()).unwrap_or_default();
        parse.lemma[token] = node.label.as_deref().unwrap_or_default();
    }
    for &top in graph.tops.iter().flatten() {
        parse.edges.push(EdgeRef { dependent: token(top)?, head: None, label: ROOT_LABEL });
    }
    for edge in graph.edges.iter().flatten() {
        let (head, dependent) = (Some(token(edge.source)?), token(edge.target)?);
        parse.edges.push(EdgeRef { dependent, head, label: &edge.label });
    }
    Ok(Sentence { parse, ..Sentence::cut(&graph.input, offsets) })
}

/// The part of the text from a node's first anchor to its last.
fn anchor(node: &Node, letters: &CodePoints) -> Result<Offset> {
    let start = node.anchors.iter().map(|anchor| anchor.from).min();
    let end = node.anchors.iter().map(|anchor| anchor.to).max();
    let Some((start, end)) = start.zip(end) else {
        return Err(Error::input(format!("node {} has no anchor", node.id)).hint(TOKENS_ONLY));
    };
    if letters.get(start..end).is_none_or(|token| token.trim().is_empty()) {
        let message = format!("node {} lies at {start}..{end}, where there is no token", node.id);
        return Err(Error::input(message)
            .hint("`from` and `to` count the characters of `input` from 0, `to` excluded"));
    }
    Ok(Offset { start, end })
}
