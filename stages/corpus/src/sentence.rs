//! Sentences as readers produce them, and their way into a corpus table.

use termflow_api::{
    Field, Result, Table, fields,
    schema::{
        DOC, DOMAIN, EDGES, Edge, LANG, LEMMA, OFFSETS, Offset, POS, SENTENCE, SPANS, SPLIT, Span,
        TEXT, TOKENS,
    },
    table,
};

#[derive(Debug, Default)]
pub struct Sentence {
    pub text: String,
    pub tokens: Vec<String>,
    pub offsets: Vec<Offset>,
    pub spans: Vec<Span>,
    pub parse: Parse,
}

impl Sentence {
    /// A sentence whose text is its tokens with a space between them.
    pub fn joined(tokens: Vec<String>, spans: Vec<Span>) -> Self {
        let mut next = 0;
        let place = |token: &String| {
            let offset = Offset { start: next, end: next + token.chars().count() };
            next = offset.end + 1;
            offset
        };
        let offsets = tokens.iter().map(place).collect();
        Self { text: tokens.join(" "), tokens, offsets, spans, parse: Parse::default() }
    }
}

/// What a parser says of a sentence. `pos` and `lemma` have an entry a token, empty where unknown.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Parse {
    pub pos: Vec<String>,
    pub lemma: Vec<String>,
    pub edges: Vec<Edge>,
}

impl Parse {
    pub fn fields() -> Vec<Field> {
        fields![POS, LEMMA, EDGES]
    }

    pub fn table(parses: Vec<Self>) -> Result<Table> {
        let (pos, lemma, edges): (Vec<_>, Vec<_>, Vec<_>) =
            parses.into_iter().map(|parse| (parse.pos, parse.lemma, parse.edges)).collect();
        table![POS => pos, LEMMA => lemma, EDGES => edges]
    }
}

/// A field of a parser's output, where `_` means that there is no value.
pub fn unless_underscore(field: &str) -> String {
    if field == "_" { String::new() } else { field.to_owned() }
}

/// What holds for all sentences of a document.
pub struct Provenance<'a> {
    pub lang: &'a str,
    pub domain: &'a str,
    pub split: &'a str,
}

/// The columns of a corpus table, filled one document at a time.
#[derive(Default)]
pub struct Corpus {
    doc: Vec<String>,
    sentence: Vec<usize>,
    lang: Vec<String>,
    domain: Vec<String>,
    split: Vec<String>,
    text: Vec<String>,
    tokens: Vec<Vec<String>>,
    offsets: Vec<Vec<Offset>>,
    spans: Vec<Vec<Span>>,
    parses: Vec<Parse>,
}

impl Corpus {
    pub fn fields(parsed: bool) -> Vec<Field> {
        let mut fields = fields![DOC, SENTENCE, LANG, DOMAIN, SPLIT, TEXT, TOKENS, OFFSETS, SPANS];
        if parsed {
            fields.extend(Parse::fields());
        }
        fields
    }

    pub fn add(&mut self, doc: &str, provenance: &Provenance, sentences: Vec<Sentence>) {
        for (position, sentence) in sentences.into_iter().enumerate() {
            self.doc.push(doc.to_owned());
            self.sentence.push(position);
            self.lang.push(provenance.lang.to_owned());
            self.domain.push(provenance.domain.to_owned());
            self.split.push(provenance.split.to_owned());
            self.text.push(sentence.text);
            self.tokens.push(sentence.tokens);
            self.offsets.push(sentence.offsets);
            self.spans.push(sentence.spans);
            self.parses.push(sentence.parse);
        }
    }

    pub fn into_table(self, parsed: bool) -> Result<Table> {
        let corpus = table![
            DOC => self.doc,
            SENTENCE => self.sentence,
            LANG => self.lang,
            DOMAIN => self.domain,
            SPLIT => self.split,
            TEXT => self.text,
            TOKENS => self.tokens,
            OFFSETS => self.offsets,
            SPANS => self.spans,
        ]?;
        if parsed { corpus.join(&Parse::table(self.parses)?) } else { Ok(corpus) }
    }
}
