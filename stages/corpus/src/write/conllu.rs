use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use termflow_api::{Context, Error, Inputs, Outputs, Result, Signature, Stage, schema::DOC};

use super::{edge_label, parsed_signature, write_row, write_sentences};
use crate::sentence::{CodePoints, EdgeRef, Sentence};

/// Writes a corpus as CoNLL-U: documents, text, words, lemmas, part-of-speech tags and edges.
///
/// A corpus without a parse gives the input that parsers take for text that is already tokenised.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct WriteConllu {
    /// Whether `edges` go into the `DEPS` column, where a word may have several heads, and not
    /// into `HEAD` and `DEPREL`.
    #[serde(default)]
    enhanced: bool,
}

impl Stage for WriteConllu {
    const NAME: &'static str = "write.conllu";

    fn signature(&self) -> Result<Signature> {
        Ok(parsed_signature("The CoNLL-U file."))
    }

    fn run(&self, inputs: &Inputs, _: &Context) -> Result<Outputs> {
        let corpus = inputs.table("corpus")?;
        let docs = corpus.get(DOC)?;
        write_sentences(corpus, "", |file, row, sentence| {
            if docs[..row].last() != Some(&docs[row]) {
                comment(file, "newdoc id", &docs[row]);
            }
            comment(file, "sent_id", &(row + 1).to_string());
            self.write(file, &sentence)
        })
    }
}

impl WriteConllu {
    fn write(&self, file: &mut String, sentence: &Sentence) -> Result<()> {
        let Sentence { tokens, offsets, parse, .. } = sentence;
        let is_loop = |edge: &EdgeRef| edge.head == Some(edge.dependent);
        if !self.enhanced && (!parse.is_forest() || parse.edges.iter().any(is_loop)) {
            return Err(Error::input("a word has several heads, or is its own")
                .hint("set `enhanced: true` to write a graph"));
        }

        // The format wants a text that is the tokens and white space, and nothing else.
        let (surface, letters) = (sentence.surface(), CodePoints::of(&sentence.text));
        let gap_before = |word: usize| {
            let gap = letters.get(offsets[word - 1].end..offsets.get(word)?.start);
            Some(gap.filter(|gap| gap.trim().is_empty()).unwrap_or(" "))
        };
        let spaced =
            surface.iter().flat_map(|token| [Some(token.form), gap_before(token.words.end)]);
        comment(file, "text", &spaced.flatten().collect::<String>());

        for token in &surface {
            let mut misc =
                if gap_before(token.words.end) == Some("") { "SpaceAfter=No" } else { "" };
            if token.words.len() > 1 {
                let range = format!("{}-{}", token.words.start + 1, token.words.end);
                write_row(file, [&range, token.form, "", "", "", "", "", "", "", misc])?;
                misc = "";
            }
            for word in token.words.clone() {
                let own = |word| parse.edges.partition_point(|edge| edge.dependent < word);
                let [head, label, deps] = self.heads(&parse.edges[own(word)..own(word + 1)])?;
                let (id, lemma, pos) = ((word + 1).to_string(), parse.lemma[word], parse.pos[word]);
                write_row(
                    file,
                    [&id, tokens[word], lemma, pos, "", "", &head, &label, &deps, misc],
                )?;
            }
        }
        file.push('\n');
        Ok(())
    }

    /// `HEAD`, `DEPREL` and `DEPS` for the edges to one word.
    fn heads(&self, edges: &[EdgeRef]) -> Result<[String; 3]> {
        let mut deps = Vec::new();
        for edge in edges {
            let (head, label) = (edge.head.map_or(0, |head| head + 1), edge_label(edge.label)?);
            if !self.enhanced {
                return Ok([head.to_string(), label.to_owned(), String::new()]);
            }
            if label.contains('|') {
                return Err(Error::input(format!("the label `{label}` cannot stand in `DEPS`"))
                    .hint("`|` separates the heads there; `write.mrp` takes any label"));
            }
            deps.push(format!("{head}:{label}"));
        }
        Ok([String::new(), String::new(), deps.join("|")])
    }
}

fn comment(file: &mut String, key: &str, value: &str) {
    file.extend(["# ", key, " = ", &value.replace(char::is_control, " "), "\n"]);
}
