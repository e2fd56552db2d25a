//! Groups the sentences of files into documents, and names those.

use std::collections::HashSet;

use crate::{
    columns::{Corpus, Provenance},
    sentence::Sentence,
};

struct Document {
    name: Option<String>,
    sentences: usize,
}

/// A corpus as it is read. Sentences before a file's first border form a document too.
pub struct Documents<D = ()> {
    pub corpus: Corpus,
    /// The rows of the second output, each with its row of the corpus.
    pub details: Vec<(usize, D)>,
    /// The documents of the current file. Their ids depend on how many it turns out to have.
    open: Vec<Document>,
}

impl<D> Documents<D> {
    pub fn new() -> Self {
        Self { corpus: Corpus::default(), details: Vec::new(), open: Vec::new() }
    }

    pub fn start(&mut self, name: Option<&str>) {
        self.open.push(Document { name: name.map(str::to_owned), sentences: 0 });
    }

    pub fn push(&mut self, sentence: Sentence) {
        self.push_with(sentence, []);
    }

    pub fn push_with(&mut self, sentence: Sentence, details: impl IntoIterator<Item = D>) {
        let row = self.corpus.rows();
        self.details.extend(details.into_iter().map(|detail| (row, detail)));
        self.corpus.push(sentence);
        match self.open.last_mut() {
            Some(document) => document.sentences += 1,
            None => self.open.push(Document { name: None, sentences: 1 }),
        }
    }

    /// Ids start with the file's name, which makes them unique across a source.
    pub fn end_file(&mut self, file: &str, provenance: &Provenance) {
        self.open.retain(|document| document.sentences > 0);
        let alone = self.open.len() == 1;
        let mut taken = HashSet::new();
        for (number, document) in (1..).zip(self.open.drain(..)) {
            let mut id = match document.name {
                Some(name) => format!("{file}#{name}"),
                None if alone => file.to_owned(),
                None => format!("{file}#{number}"),
            };
            // Joined outputs of a parser often repeat one name.
            while !taken.insert(id.clone()) {
                id = format!("{id}#{number}");
            }
            self.corpus.assign(document.sentences, &id, provenance);
        }
    }
}
