//! Which language a text is in. Function words settle English, French and Dutch: counting them is
//! far quicker than whatlang's trigrams, and surer on a few words. whatlang decides the rest.

use whatlang::{Detector, Lang};

use crate::block::{Block, Document};

const COUNTED: [Lang; 3] = [Lang::Eng, Lang::Fra, Lang::Nld];
/// Below this, whatlang calls wrong answers reliable.
const MIN_TRIGRAM_BYTES: usize = 100;
const SAMPLE_BYTES: usize = 2000;

/// whatlang's three-letter codes, each followed by its two-letter one.
const CODES: &str = "eng en fra fr nld nl afr af aka ak amh am ara ar aze az bel be ben bn bul bg \
    cat ca ces cs cmn zh cym cy dan da deu de ell el epo eo est et fin fi guj gu heb he hin hi \
    hrv hr hun hu hye hy ind id ita it jav jv jpn ja kan kn kat ka khm km kor ko lat la lav lv \
    lit lt mal ml mar mr mkd mk mya my nep ne nob nb ori or pan pa pes fa pol pl por pt ron ro \
    rus ru sin si slk sk slv sl sna sn spa es srp sr swe sv tam ta tel te tgl tl tha th tuk tk \
    tur tr ukr uk urd ur uzb uz vie vi yid yi zul zu";

pub fn is_code(code: &str) -> bool {
    code.len() == 2 && code.bytes().all(|byte| byte.is_ascii_lowercase())
}

fn code(lang: Lang) -> &'static str {
    CODES.split(' ').skip_while(|code| *code != lang.code()).nth(1).unwrap_or(lang.code())
}

pub fn of_file(documents: &[Document]) -> &'static str {
    let blocks = documents.iter().flat_map(|document| &document.blocks);
    let votes = Votes::of(blocks.clone());
    let lang = votes.clear_winner().or_else(|| {
        let sample = sample(blocks);
        let guess = || Detector::with_allowlist(COUNTED.to_vec()).detect_lang(&sample);
        by_trigrams(&sample).or(votes.winner()).or_else(guess).or(whatlang::detect_lang(&sample))
    });
    code(lang.unwrap_or(Lang::Eng))
}

/// A row is in its file's language unless it clearly is not.
pub fn of_row<'a>(blocks: &[Block], of_file: &'a str) -> &'a str {
    let votes = Votes::of(blocks.iter());
    let other = || {
        let agrees = votes.winner().is_some_and(|lang| code(lang) == of_file);
        if agrees { None } else { by_trigrams(&sample(blocks.iter())) }
    };
    votes.clear_winner().or_else(other).map_or(of_file, |lang| code(lang))
}

fn by_trigrams(sample: &str) -> Option<Lang> {
    let info = (sample.len() >= MIN_TRIGRAM_BYTES).then(|| whatlang::detect(sample))??;
    info.is_reliable().then(|| info.lang())
}

/// Words from all over the text, since a title page or an abstract may be in another language.
fn sample<'a>(blocks: impl Iterator<Item = &'a Block> + Clone) -> String {
    let bytes: usize = blocks.clone().map(|block| block.text.len()).sum();
    let words = blocks.flat_map(|block| block.text.split_whitespace());
    words.step_by(bytes / SAMPLE_BYTES + 1).collect::<Vec<_>>().join(" ")
}

struct Votes {
    /// For each of [`COUNTED`].
    hits: [usize; 3],
    words: usize,
}

impl Votes {
    fn of<'a>(blocks: impl Iterator<Item = &'a Block>) -> Self {
        let mut votes = Self { hits: [0; 3], words: 0 };
        for word in blocks.flat_map(|block| block.text.split_ascii_whitespace()) {
            votes.words += 1;
            if let Some(index) = function_word(word) {
                votes.hits[index] += 1;
            }
        }
        votes
    }

    /// The language with over twice the hits of the others together.
    fn winner(&self) -> Option<Lang> {
        let all: usize = self.hits.iter().sum();
        COUNTED.into_iter().zip(self.hits).find(|(_, hits)| hits * 3 > all * 2).map(|it| it.0)
    }

    /// In prose, about one word in five is a hit. Other languages stay well below one in ten.
    fn clear_winner(&self) -> Option<Lang> {
        let hits = self.hits.into_iter().max().unwrap_or_default();
        self.winner().filter(|_| hits >= 2 && hits * 10 >= self.words)
    }
}

/// Only words that are rare in the neighbouring languages: not `de`, `la`, `in` or `is`.
fn function_word(word: &str) -> Option<usize> {
    match word {
        "the" | "The" | "and" | "to" | "with" | "that" | "this" | "This" | "it" | "It" | "are"
        | "not" | "very" | "you" | "have" | "has" | "were" | "from" | "by" | "be" | "which"
        | "my" | "they" | "or" => Some(0),
        "le" | "Le" | "les" | "Les" | "et" | "des" | "du" | "est" | "une" | "Une" | "pour"
        | "dans" | "qui" | "très" | "Très" | "avec" | "sur" | "au" | "aux" | "à" | "sont"
        | "cette" | "été" | "par" | "chez" => Some(1),
        "het" | "Het" | "een" | "Een" | "van" | "niet" | "zijn" | "voor" | "met" | "dat" | "op"
        | "ik" | "Ik" | "ook" | "maar" | "bij" | "wordt" | "worden" | "aan" | "deze" | "naar"
        | "heeft" | "erg" | "zeer" | "uit" => Some(2),
        _ => None,
    }
}
