use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use termflow_api::{Context, Error, Inputs, Outputs, Result, Signature, Stage, schema::Offset};

use super::{parsed_signature, write_sentences};
use crate::{
    mrp_graph::{Anchor, Edge, Graph, Node, POS_PROPERTY},
    sentence::{CodePoints, Sentence},
};

/// Writes a corpus in the MRP format, one graph a line: text, tokens, lemmas, part-of-speech tags
/// and edges.
///
/// Every token is a node. Roots become tops, which have no label. Graphs are numbered from 1.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct WriteMrp {
    /// The `framework` of every graph, such as `dm` or `psd`. By default the graphs name none.
    #[serde(default)]
    framework: Option<String>,
}

impl Stage for WriteMrp {
    const NAME: &'static str = "write.mrp";

    fn signature(&self) -> Result<Signature> {
        Ok(parsed_signature("The MRP file."))
    }

    fn run(&self, inputs: &Inputs, _: &Context) -> Result<Outputs> {
        write_sentences(inputs.table("corpus")?, "", |file, row, mut sentence| {
            if !text_is_its_tokens(&sentence) {
                sentence = Sentence { parse: sentence.parse, ..Sentence::joined(sentence.tokens) };
            }
            let json = serde_json::to_string(&self.graph(row, sentence)).map_err(Error::system)?;
            file.extend([&json, "\n"]);
            Ok(())
        })
    }
}

impl WriteMrp {
    fn graph(&self, row: usize, Sentence { text, offsets, parse, .. }: Sentence) -> Graph {
        let node = |(id, at): (usize, &Offset)| {
            let known = |cell: &str| (!cell.is_empty()).then(|| cell.to_owned());
            let pos = known(parse.pos[id]).map(|pos| (POS_PROPERTY.to_owned(), pos.into()));
            let (properties, values): (_, Vec<serde_json::Value>) = pos.into_iter().unzip();
            let anchors = vec![Anchor { from: at.start, to: at.end }];
            Node { id, label: known(parse.lemma[id]), properties, values, anchors }
        };
        let (mut tops, mut edges) = (Vec::new(), Vec::new());
        for edge in &parse.edges {
            let target = edge.dependent;
            match edge.head {
                Some(source) => edges.push(Edge { source, target, label: edge.label.to_owned() }),
                None => tops.push(target),
            }
        }
        Graph {
            id: (row + 1).to_string(),
            flavor: 0,
            framework: self.framework.clone(),
            version: 1.0,
            input: text.into_owned(),
            tops: Some(tops),
            nodes: Some(offsets.iter().enumerate().map(node).collect()),
            edges: Some(edges),
        }
    }
}

/// MRP has no field for a token's form: a reader takes it from the text.
fn text_is_its_tokens(sentence: &Sentence) -> bool {
    let (letters, mut end) = (CodePoints::of(&sentence.text), 0);
    let spelled = sentence.tokens.iter().zip(&sentence.offsets).all(|(&token, at)| {
        letters.is_blank(std::mem::replace(&mut end, at.end)..at.start)
            && letters.get(at.start..at.end) == Some(token)
    });
    spelled && letters.is_blank(end..letters.count())
}
