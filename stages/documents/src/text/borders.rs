//! Where sentences end: sentencex's rules, adapted to what parsers and taggers are trained on.

use sentencex::languages::Language;

use super::words::ends_sentence;

/// A longer run without a full stop is cut at a space. This also bounds the splitter's time, which
/// grows faster than its input.
const MAX_SENTENCE_BYTES: usize = 2000;

pub fn split<'a>(mut text: &'a str, lang: &str, rules: &dyn Language) -> Vec<&'a str> {
    let mut sentences = Vec::new();
    while text.len() > MAX_SENTENCE_BYTES {
        let window = &text[..text.floor_char_boundary(MAX_SENTENCE_BYTES)];
        let window = &window[..window.rfind(' ').map_or(window.len(), |space| space + 1)];
        let mut found = segment(window, lang, rules);
        // The last sentence may go on beyond the window.
        let unfinished = if found.len() > 1 { found.pop().map_or(0, str::len) } else { 0 };
        sentences.extend(found);
        text = &text[window.len() - unfinished..];
    }
    sentences.extend(segment(text, lang, rules));
    sentences
}

fn segment<'a>(text: &'a str, lang: &str, rules: &dyn Language) -> Vec<&'a str> {
    // sentencex would keep a quotation of any length in one sentence, so it sees no quotes.
    let unquoted = text.replace('"', " ").replace(['«', '»'], "  ");
    let (mut sentences, mut start, mut seen) = (Vec::new(), 0, 0);
    for part in rules.segment(&unquoted) {
        seen += part.len();
        // A guillemet is two bytes, and so two spaces.
        let end = text.ceil_char_boundary(seen);
        // Only its English rules know initials, and none know `ASP.NET`.
        let in_word = |word| {
            text[end..].starts_with(char::is_uppercase) && !ends_sentence(word, &text[end..])
        };
        let at_initial = lang != "en" && end < text.len() && ends_with_initial(part);
        if at_initial || part.strip_suffix('.').is_some_and(in_word) {
            continue;
        }
        // An opening quote belongs to the next sentence.
        let opened = text[..end].strip_suffix('"').or(text[..end].trim_end().strip_suffix('«'));
        let border =
            opened.filter(|it| it.ends_with(' ') && end < text.len()).map_or(end, str::len);
        sentences.push(&text[start..border.max(start)]);
        start = border.max(start);
    }
    sentences
}

/// `M. Dupont`, `J.-P. Martin` and `B.C.E.`
fn ends_with_initial(sentence: &str) -> bool {
    let mut letters = sentence.trim_end().chars().rev();
    letters.next() == Some('.')
        && letters.next().is_some_and(char::is_uppercase)
        && letters.next().is_none_or(|before| " .-(".contains(before))
}
