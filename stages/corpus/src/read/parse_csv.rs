//! The CSV files of the cross-domain aspect benchmark (Klein et al. 2022).

use csv::{ReaderBuilder, StringRecord};
use termflow_api::{Context, Error, Result, SourceFile, schema::spans_from_bio};

use super::{
    Documents, Format,
    bio::{TERM_LABEL, Tag, parse_tag},
    files::{line_at, placed, unless_underscore},
    reader,
};
use crate::sentence::{EdgeRef, Parse, Sentence};

reader! {
    "read.parse_csv",
    /// Reads the CSV files of the aspect benchmark of Klein et al. (2022): tokens, gold spans and
    /// a tree or graph.
    ///
    /// The format has no lemmas, so `lemma` holds an empty string for each token.
    pub struct ReadParseCsv {}
}

const COLUMNS: [&str; 5] = ["TOKEN", "LABEL", "HEAD", "DEP_REL", "POS"];

impl Format for ReadParseCsv {
    type Detail = ();
    const EXTENSIONS: &'static [&'static str] = &["csv"];
    const FILES: &'static str = "Files that end in `.csv`.";
    const PARSED: bool = true;

    fn read(&self, file: &SourceFile, documents: &mut Documents, _: &Context) -> Result<()> {
        let text = file.text()?;
        let place = |record: &StringRecord, error: Error| {
            let start = record.position().map_or(0, |position| position.byte() as usize);
            placed(error, file, line_at(&text, start))
        };
        let mut csv =
            ReaderBuilder::new().has_headers(false).flexible(true).from_reader(text.as_bytes());
        let mut header: Option<Header> = None;
        // The first `filled` records are the sentence so far. All are used again for the next.
        let (mut records, mut filled) = (Vec::new(), 0);
        loop {
            if filled == records.len() {
                records.push(StringRecord::new());
            }
            let record = &mut records[filled];
            let more =
                csv.read_record(record).map_err(|error| place(record, Error::input(error)))?;
            if more && record.len() == 1 && record[0].trim().is_empty() {
                continue;
            }
            // A real `_` token has a tag, so its row is never all underscores.
            let ends = !more || record.iter().all(|field| matches!(field.trim_ascii(), "_" | ""));
            match &header {
                Some(_) if !ends => filled += 1,
                Some(header) if filled > 0 => {
                    documents.push(header.sentence(&records[..filled], place)?);
                    filled = 0;
                }
                None if !ends => header = Some(Header::new(record).map_err(|e| place(record, e))?),
                _ => {}
            }
            if !more {
                return Ok(());
            }
        }
    }
}

struct Header {
    width: usize,
    /// Where each of [`COLUMNS`] is.
    positions: [usize; COLUMNS.len()],
}

impl Header {
    fn new(record: &StringRecord) -> Result<Self> {
        let mut positions = [0; COLUMNS.len()];
        for (position, name) in positions.iter_mut().zip(COLUMNS) {
            *position = record.iter().position(|field| field.trim() == name).ok_or_else(|| {
                Error::input(format!("the header has no column `{name}`"))
                    .hint(format!("it needs {}, separated by commas", COLUMNS.join(", ")))
            })?;
        }
        Ok(Self { width: record.len(), positions })
    }

    fn sentence<'a>(
        &self,
        records: &'a [StringRecord],
        place: impl Fn(&StringRecord, Error) -> Error,
    ) -> Result<Sentence<'a>> {
        let length = records.len();
        let (mut tokens, mut tags) = (Vec::with_capacity(length), Vec::with_capacity(length));
        let mut parse = Parse { edges: Vec::with_capacity(2 * length), ..Parse::blank(length) };
        for (position, record) in records.iter().enumerate() {
            let row = self.row(record, position, &mut parse);
            let (token, tag) = row.map_err(|error| place(record, error))?;
            tokens.push(token);
            tags.push(tag);
        }
        Ok(Sentence { spans: spans_from_bio(tags), parse, ..Sentence::joined(tokens) })
    }

    /// Gives the token and its tag, and enters the rest in `parse`.
    fn row<'a>(
        &self,
        record: &'a StringRecord,
        dependent: usize,
        parse: &mut Parse<'a>,
    ) -> Result<(&'a str, Tag<'a>)> {
        if record.len() != self.width {
            let message = format!("{} fields here, but {} in the header", record.len(), self.width);
            return Err(Error::input(message)
                .hint("put a field that holds `,` or `\"` in quotes, and double its `\"`"));
        }
        let [token, tag, heads, labels, pos] = self.positions.map(|at| record[at].trim_ascii());
        if token.is_empty() {
            return Err(Error::input("the token is empty").hint("fill it in or drop the row"));
        }
        parse.pos[dependent] = unless_underscore(pos);

        let malformed = || {
            Error::input(format!("the heads `{heads}` do not fit the labels `{labels}`"))
                .hint("give a token number from 0 for each label, joined by `~`, or `_` for none")
        };
        if heads != "_" {
            let (length, mut labels) = (parse.pos.len(), labels.split(['~']));
            for head in heads.split(['~']) {
                let (Ok(head), Some(label)) = (head.parse::<usize>(), labels.next()) else {
                    return Err(malformed());
                };
                if head >= length {
                    let message = format!("head {head} is outside a sentence of {length} tokens");
                    return Err(Error::input(message)
                        .hint("heads count from 0, and a root points at itself"));
                }
                let head = (head != dependent).then_some(head);
                parse.edges.push(EdgeRef { dependent, head, label });
            }
            if labels.next().is_some() {
                return Err(malformed());
            }
        }
        Ok((token, parse_tag(tag, TERM_LABEL)?))
    }
}
