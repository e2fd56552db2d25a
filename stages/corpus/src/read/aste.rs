//! The triplet files of aspect sentiment triplet extraction (Xu et al. 2020).

use termflow_api::{Column, Context, Error, Result, SourceFile, Table, schema::Span, table};

use super::{
    Detail, Documents, Format,
    files::{filled_lines, placed, text_of},
    reader,
};
use crate::sentence::{ASPECT_LABEL, OPINION_LABEL, Sentence};

const OPINION_SPAN: Column<Span> = Column::new("opinion_span");
const ASPECT_SPAN: Column<Span> = Column::new("aspect_span");
const POLARITY: Column<String> = Column::new("polarity");

reader! {
    "read.aste",
    /// Reads ASTE's triplet files (Xu et al. 2020): sentences with `ASP` and `OP` spans, and which
    /// opinion is about which aspect.
    pub struct ReadAste {}
}

pub struct Triplet {
    opinion: Span,
    aspect: Span,
    polarity: String,
}

impl Detail for Triplet {
    const PORT: Option<(&'static str, &'static str)> =
        Some(("pairs", "One row a gold triplet. `polarity` is `POS`, `NEG` or `NEU`."));

    fn columns(triplets: Vec<Self>) -> Result<Table> {
        let (opinions, aspects, polarities): (Vec<_>, Vec<_>, Vec<_>) =
            triplets.into_iter().map(|row| (row.opinion, row.aspect, row.polarity)).collect();
        table![OPINION_SPAN => opinions, ASPECT_SPAN => aspects, POLARITY => polarities]
    }
}

impl Format for ReadAste {
    type Detail = Triplet;
    const EXTENSIONS: &'static [&'static str] = &["txt"];
    const FILES: &'static str = "Files that end in `.txt`.";
    const PARSED: bool = false;

    fn read(&self, file: &SourceFile, into: &mut Documents<Triplet>, _: &Context) -> Result<()> {
        for (number, line) in filled_lines(&text_of(file)?) {
            let (sentence, triplets) = parse(line).map_err(|error| placed(error, file, number))?;
            into.push_with(sentence, triplets);
        }
        Ok(())
    }
}

fn parse(line: &str) -> Result<(Sentence<'_>, Vec<Triplet>)> {
    let malformed = |message: String| {
        Error::input(message).hint("write a line as `Great food .####[([1], [0], 'POS')]`")
    };
    let (text, literal) = (line.rsplit_once("####").filter(|(text, _)| !text.trim().is_empty()))
        .ok_or_else(|| malformed("this is not a sentence followed by `####`".to_owned()))?;
    let json = literal.replace(char::is_whitespace, "").replace(['\'', '‘', '’'], "\"");
    let json = json.replace('(', "[").replace(')', "]");
    let listed: Vec<(Vec<usize>, Vec<usize>, String)> = serde_json::from_str(&json)
        .map_err(|_| malformed(format!("`{literal}` is not a list of triplets")))?;

    let mut sentence = Sentence::joined(text.split_whitespace().collect());
    let length = sentence.tokens.len();
    let span = |tokens: &[usize], label: &str| match tokens.first() {
        Some(&start) if tokens.iter().copied().eq((start..length).take(tokens.len())) => {
            Ok(Span { start, end: start + tokens.len(), label: label.to_owned() })
        }
        _ => Err(Error::input(format!("{tokens:?} is no run of this sentence's {length} tokens"))
            .hint("list every token of a term, in order, counting from 0")),
    };
    let mut triplets = Vec::new();
    for (aspect, opinion, polarity) in listed {
        if !matches!(polarity.as_str(), "POS" | "NEG" | "NEU") {
            return Err(Error::input(format!("`{polarity}` is not a polarity"))
                .hint("it is `POS`, `NEG` or `NEU`"));
        }
        let (aspect, opinion) = (span(&aspect, ASPECT_LABEL)?, span(&opinion, OPINION_LABEL)?);
        sentence.spans.extend([aspect.clone(), opinion.clone()]);
        triplets.push(Triplet { opinion, aspect, polarity });
    }
    sentence.spans.sort();
    sentence.spans.dedup();
    Ok((sentence, triplets))
}
