//! The CSV files of the cross-domain aspect benchmark (Klein et al. 2022).

use csv::{ReaderBuilder, StringRecord};
use termflow_api::{
    Context, Result, SourceFile,
    schema::{Edge, spans_from_bio},
};

use crate::{
    bio::{TERM_LABEL, parse_tag},
    files::text_of,
    reader::{Documents, Format, reader},
    sentence::{Parse, Sentence, unless_underscore},
};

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
    const EXTENSIONS: &'static [&'static str] = &["csv"];
    const FILES: &'static str = "Files that end in `.csv`.";
    const PARSED: bool = true;

    fn read(&self, file: &SourceFile, _: &Context) -> Result<Documents> {
        let text = text_of(file)?;
        let mut csv =
            ReaderBuilder::new().has_headers(false).flexible(true).from_reader(text.as_bytes());
        let mut record = StringRecord::new();
        let mut documents = Documents::default();
        let mut header = None;
        let mut rows = Vec::new();
        loop {
            // The reader's position is before any blank lines that it is about to skip.
            let ahead = text.bytes().skip(csv.position().byte() as usize);
            let line =
                csv.position().line() as usize + ahead.take_while(|&byte| byte == b'\n').count();
            let more = csv.read_record(&mut record).map_err(|error| file.error(line, error))?;
            if more && record.len() == 1 && record[0].trim().is_empty() {
                continue;
            }
            // A real `_` token has a tag, so its row is never all underscores.
            if !more || record.iter().all(|field| matches!(field.trim(), "_" | "")) {
                if !rows.is_empty() {
                    documents.push(sentence(std::mem::take(&mut rows), file)?);
                }
            } else if let Some(header) = &header {
                rows.push(Header::row(header, &record, file, line)?);
            } else {
                header = Some(Header::new(&record, file, line)?);
            }
            if !more {
                return Ok(documents);
            }
        }
    }
}

struct Header {
    width: usize,
    /// Where each of [`COLUMNS`] is.
    positions: [usize; COLUMNS.len()],
}

struct Row {
    line: usize,
    token: String,
    tag: String,
    pos: String,
    /// Each head with its label.
    heads: Vec<(usize, String)>,
}

impl Header {
    fn new(record: &StringRecord, file: &SourceFile, line: usize) -> Result<Self> {
        let mut positions = [0; COLUMNS.len()];
        for (position, name) in positions.iter_mut().zip(COLUMNS) {
            *position = record.iter().position(|field| field.trim() == name).ok_or_else(|| {
                file.error(line, format!("the header has no column `{name}`"))
                    .hint(format!("it needs {}, separated by commas", COLUMNS.join(", ")))
            })?;
        }
        Ok(Self { width: record.len(), positions })
    }

    fn row(&self, record: &StringRecord, file: &SourceFile, line: usize) -> Result<Row> {
        if record.len() != self.width {
            let message = format!("{} fields here, but {} in the header", record.len(), self.width);
            return Err(file
                .error(line, message)
                .hint("put a field that holds `,` or `\"` in quotes, and double its `\"`"));
        }
        let [token, tag, heads, labels, pos] = self.positions.map(|at| record[at].trim_ascii());
        if token.is_empty() {
            return Err(file.error(line, "the token is empty").hint("fill it in or drop the row"));
        }
        let malformed = || {
            file.error(line, format!("the heads `{heads}` do not fit the labels `{labels}`"))
                .hint("give a token number from 0 for each label, joined by `~`, or `_` for none")
        };
        let heads = match heads {
            "_" => Vec::new(),
            _ if heads.split('~').count() != labels.split('~').count() => return Err(malformed()),
            _ => (heads.split('~').zip(labels.split('~')))
                .map(|(head, label)| Ok((head.parse().map_err(|_| malformed())?, label.to_owned())))
                .collect::<Result<_>>()?,
        };
        let (token, tag) = (token.to_owned(), tag.to_owned());
        Ok(Row { line, token, tag, pos: unless_underscore(pos), heads })
    }
}

fn sentence(rows: Vec<Row>, file: &SourceFile) -> Result<Sentence> {
    let tags = rows.iter().map(|row| parse_tag(&row.tag, TERM_LABEL, file, row.line));
    let spans = spans_from_bio(tags.collect::<Result<Vec<_>>>()?);

    let length = rows.len();
    let mut tokens = Vec::with_capacity(length);
    let mut parse = Parse { lemma: vec![String::new(); length], ..Parse::default() };
    for (dependent, mut row) in rows.into_iter().enumerate() {
        // The files list a token's heads in no fixed order.
        row.heads.sort();
        for (head, label) in row.heads {
            if head >= length {
                return Err(file
                    .error(
                        row.line,
                        format!("head {head} is outside a sentence of {length} tokens"),
                    )
                    .hint("heads count from 0, and a root points at itself"));
            }
            parse.edges.push(Edge { head: (head != dependent).then_some(head), dependent, label });
        }
        parse.pos.push(row.pos);
        tokens.push(row.token);
    }
    Ok(Sentence { parse, ..Sentence::joined(tokens, spans) })
}
