//! A text's vocabulary, and which of its words can start or end a term.

use foldhash::{HashMap, HashSet};

use super::{Case, Token};

pub struct Word {
    pub spelled: String,
    pub kind: Kind,
    pub is_article: bool,
    pub count: usize,
    /// How often it is written in each [`Case`].
    cases: [usize; 3],
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    Content,
    Stop,
    Number,
    /// Punctuation and symbols.
    Mark,
}

impl Word {
    pub fn count_in(&self, case: Case) -> usize {
        self.cases[case as usize]
    }

    pub fn is_mostly_capitals(&self) -> bool {
        2 * self.count_in(Case::Capitals) > self.count
    }

    /// Without the apostrophe of an elision or a clitic.
    fn bare(&self) -> String {
        self.spelled.replace('’', "'").trim_matches('\'').to_owned()
    }
}

/// `en` for `en`, `EN` and `en-GB`.
pub fn language(lang: &str) -> String {
    lang.split(['-', '_']).next().unwrap_or_default().to_lowercase()
}

/// A language's articles, and the grammatical words that NLTK's stop list lacks.
fn closed_classes(lang: &str) -> (&'static str, &'static str) {
    match lang {
        "en" => (
            "a an the",
            "across along also although among amongst another around behind beside besides beyond \
             cannot could despite either else et etc even ever every hence however like many may \
             might much must n't neither never often one onto per rather several shall since still \
             therefore though throughout thus toward towards two three unless upon us versus via \
             vs whereas whether whose within without would yet",
        ),
        "fr" => (
            "au aux des du l la le les un une",
            "a afin ainsi alors après aucun aucune auprès aussi autre autres avant avoir beaucoup \
             bien car ceci cela celle celles celui cependant certaines certains cet cette ceux \
             chaque chez comme contre depuis deux dès doit doivent donc dont déjà elles encore \
             entre etc faut jusqu laquelle lequel lesquelles lesquels leurs lors lorsqu lorsque \
             moins ni non où parmi pendant peu peut peuvent plus plusieurs puis quand quel quelle \
             quelques sans selon si sous souvent tel telle telles tels toujours tous tout toute \
             toutes trois trop très vers ça également être",
        ),
        "nl" => (
            "de een het",
            "alle alleen alsook beide binnen buiten daarbij daarom dient drie echter elk elke \
             enkele eveneens hen hierbij ieder iedere indien jouw mag minder moeten mogen nadat \
             omtrent onze per sinds sommige soms steeds tijdens twee tussen vaak vanaf vanuit via \
             volgens vooral waar waarbij waardoor waarin waarop waarvan wanneer we wel welke \
             werden wij zal zeer zoals zodat zouden zowel zullen",
        ),
        _ => ("", ""),
    }
}

/// Gives each token the number of its word.
pub fn intern(spelled: &str, tokens: &mut [Token], lang: &str) -> Vec<Word> {
    let mut numbers = HashMap::default();
    let mut words = Vec::new();
    for token in tokens.iter_mut() {
        let spelled = &spelled[token.through(token, |token| &token.spelled)];
        token.word = *numbers.entry(spelled).or_insert_with(|| {
            let kind = match () {
                () if spelled.contains(char::is_alphabetic) => Kind::Content,
                () if spelled.contains(char::is_numeric) => Kind::Number,
                () => Kind::Mark,
            };
            let spelled = spelled.to_owned();
            words.push(Word { spelled, kind, is_article: false, count: 0, cases: [0; 3] });
            words.len() as u32 - 1
        });
        let word = &mut words[token.word()];
        word.count += 1;
        word.cases[token.case as usize] += 1;
    }
    mark_stop_words(&mut words, tokens.len(), &language(lang));
    words
}

fn mark_stop_words(words: &mut [Word], tokens: usize, lang: &str) {
    let (articles, others) = closed_classes(lang);
    let listed: Option<HashSet<&str>> = stop_words::lookup(lang)
        .map(|list| list.iter().copied().chain(others.split(' ')).collect());
    let capitals: usize = words.iter().map(|word| word.count_in(Case::Capitals)).sum();
    let capitals_stand_out = 2 * capitals < tokens;
    for word in words.iter_mut().filter(|word| word.kind == Kind::Content) {
        let bare = word.bare();
        let is_stop = match &listed {
            Some(listed) => listed.contains(bare.as_str()),
            // In any language, the short words that make up much of a text are grammatical.
            None => word.count >= (tokens / 400).max(5) && bare.chars().count() <= 3,
        };
        // `WHO`, `IT` and the `D` of `vitamin D`, but neither the pronoun `I` nor French `L'`.
        let is_name =
            capitals_stand_out && word.is_mostly_capitals() && bare != "i" && bare == word.spelled;
        let is_article = articles.split(' ').any(|article| article == bare);
        if is_stop && (is_article || !is_name) {
            word.kind = Kind::Stop;
            word.is_article = is_article;
        }
    }
}
