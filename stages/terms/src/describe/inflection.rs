//! Gives the inflected, hyphenated and joined spellings of a term one key.
//!
//! A stemmer alone would also merge `operator` with `operation`, which are two terms.

use foldhash::HashSet;
use rust_stemmers::{Algorithm, Stemmer};

use crate::text::{Text, language};

const JOINTS: [char; 5] = [' ', '-', '‐', '‑', '–'];
const SHORTEST_BASE: usize = 3;

/// Pairs of an inflected ending and the ending of its base.
fn endings(lang: &str) -> &'static str {
    match lang {
        "en" => "s> ies>y sses>ss ches>ch shes>sh xes>x uses>us oes>o yses>ysis oses>osis ae>a 's>",
        "fr" => {
            "s> aux>al aux>au aux>ail eux>eu ale>al elle>el ienne>ien ive>if euse>eux ée>é ière>ier \
             ante>ant ente>ent ë> ales>al elles>el iennes>ien ives>if euses>eux ées>é"
        }
        "nl" => {
            "s> 's> en> en>e ën> heden>heid ppen>p tten>t llen>l kken>k mmen>m nnen>n ssen>s ggen>g \
             ische>isch lijke>lijk ige>ig ale>aal aire>air ieve>ief ele>eel euze>eus erde>erd"
        }
        _ => "",
    }
}

/// Words that only look like the plural of another.
const NO_PLURALS: [&str; 10] =
    ["aids", "news", "means", "cours", "corps", "fonds", "fils", "mois", "pays", "regen"];

fn stemmer(lang: &str) -> Option<Stemmer> {
    Some(Stemmer::create(match lang {
        "da" => Algorithm::Danish,
        "de" => Algorithm::German,
        "es" => Algorithm::Spanish,
        "it" => Algorithm::Italian,
        "no" | "nb" => Algorithm::Norwegian,
        "pt" => Algorithm::Portuguese,
        "ro" => Algorithm::Romanian,
        "ru" => Algorithm::Russian,
        "sv" => Algorithm::Swedish,
        _ => return None,
    }))
}

pub struct Forms<'a> {
    /// An ending is only removed if what is left is a word of the text or of `phrases`.
    words: HashSet<&'a str>,
    endings: Vec<(&'static str, &'static str)>,
    stemmer: Option<Stemmer>,
}

impl<'a> Forms<'a> {
    pub fn of(text: &'a Text, phrases: &'a [String]) -> Self {
        let lang = language(text.group.lang);
        let own = text.words.iter().map(|word| &*word.spelled);
        let words = own.chain(phrases.iter().map(String::as_str));
        Self {
            words: words.flat_map(|word| word.split(JOINTS)).collect(),
            endings: endings(&lang).split(' ').filter_map(|pair| pair.split_once('>')).collect(),
            stemmer: stemmer(&lang),
        }
    }

    fn uninflected(&self, word: &str) -> Option<&'a str> {
        if word.ends_with("ss") || NO_PLURALS.contains(&word) {
            return None;
        }
        self.endings.iter().find_map(|(inflected, plain)| {
            let base = self.words.get(&*[word.strip_suffix(inflected)?, plain].concat())?;
            (base.chars().count() >= SHORTEST_BASE).then_some(*base)
        })
    }

    pub fn key(&self, term: &str) -> String {
        let mut key = String::with_capacity(term.len());
        // An elision ends a word as a space does, but the `'s` of a plural or a possessive stays.
        for word in term.replace('’', "'").split(JOINTS) {
            let (elided, word) = match word.rsplit_once('\'') {
                Some((elided, rest)) if rest != "s" => (elided, rest),
                _ => ("", word),
            };
            // `1-2` is not `12`.
            if key.ends_with(char::is_numeric) && word.starts_with(char::is_numeric) {
                key.push(' ');
            }
            key.push_str(elided);
            match self.stemmer.as_ref().map(|stemmer| stemmer.stem(word)) {
                // What a stemmer takes beyond two letters is mostly derivation.
                Some(stem) if stem.chars().count() + 2 >= word.chars().count() => {
                    key.push_str(&stem)
                }
                // Two steps undo number and then gender.
                _ => key
                    .push_str((0..2).fold(word, |word, _| self.uninflected(word).unwrap_or(word))),
            }
        }
        key
    }
}
