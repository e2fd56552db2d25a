use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use termflow_api::{Context, Error, Inputs, Outputs, Result, Signature, Stage};

use super::{edge_label, parsed_signature, write_row, write_sentences};
use crate::sentence::Sentence;

/// Writes a corpus in the SDP 2015 format: tokens, lemmas, part-of-speech tags and a graph.
///
/// Roots become tops, which have no label. Sentences are numbered from 1, and frames are `_`.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct WriteSdp {}

impl Stage for WriteSdp {
    const NAME: &'static str = "write.sdp";

    fn signature(&self) -> Result<Signature> {
        Ok(parsed_signature("The SDP file."))
    }

    fn run(&self, inputs: &Inputs, _: &Context) -> Result<Outputs> {
        write_sentences(inputs.table("corpus")?, "#SDP 2015\n", write)
    }
}

fn write(file: &mut String, row: usize, Sentence { tokens, parse, .. }: Sentence) -> Result<()> {
    let mut predicates: Vec<usize> = parse.edges.iter().filter_map(|edge| edge.head).collect();
    predicates.sort_unstable();
    predicates.dedup();

    file.extend(["#", &(row + 1).to_string(), "\n"]);
    let mut edges = parse.edges.iter().peekable();
    for (token, &form) in tokens.iter().enumerate() {
        let (mut is_top, mut arguments) = (false, vec![""; predicates.len()]);
        while let Some(edge) = edges.next_if(|edge| edge.dependent == token) {
            let Some(head) = edge.head else {
                is_top = true;
                continue;
            };
            let argument = &mut arguments[predicates.partition_point(|&other| other < head)];
            if !argument.is_empty() && *argument != edge.label {
                let message = format!("two edges lead from `{}` to `{form}`", tokens[head]);
                return Err(Error::input(message)
                    .hint("SDP has room for one; `write.mrp` and `write.conllu` take both"));
            }
            *argument = edge_label(edge.label)?;
        }
        let [top, predicate] = [is_top, predicates.binary_search(&token).is_ok()]
            .map(|flag| if flag { "+" } else { "-" });
        let id = (token + 1).to_string();
        let fixed = [&id, form, parse.lemma[token], parse.pos[token], top, predicate, ""];
        write_row(file, fixed.into_iter().chain(arguments))?;
    }
    file.push('\n');
    Ok(())
}
