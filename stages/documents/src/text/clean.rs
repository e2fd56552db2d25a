//! One spelling for what looks the same, so that a term counts as one however it was typed.

use termflow_api::schema::Offset;
use unicode_normalization::char::{compose, decompose_compatible};

use crate::block::Block;

/// The block's text with single spaces, composed accents, straight quotes and plain hyphens, and
/// the range of the input behind each of its code points.
pub fn clean(block: &Block) -> (String, Vec<Offset>) {
    let tracked = !block.anchors.is_empty();
    let mut text = String::with_capacity(block.text.len());
    let mut origins: Vec<Offset> = Vec::with_capacity(if tracked { block.text.len() } else { 0 });
    let (mut anchors, mut position) = (block.anchors.iter().peekable(), 0);
    for (byte, letter) in block.text.char_indices() {
        while let Some(anchor) = anchors.next_if(|anchor| anchor.byte <= byte) {
            position = anchor.position;
        }
        let origin = Offset { start: position, end: position + 1 };
        position += 1;
        let mut push = |text: &mut String, letter| {
            text.push(letter);
            origins.extend(tracked.then_some(origin));
        };
        match letter {
            '!'..='~' => push(&mut text, letter),
            _ if letter.is_whitespace() || letter.is_control() => {
                if !text.ends_with(' ') {
                    push(&mut text, ' ');
                }
            }
            // The soft hyphen, zero-width spaces and marks of direction.
            '\u{ad}' | '\u{200b}' | '\u{200e}' | '\u{200f}' | '\u{2060}' | '\u{feff}' => {}
            '‘' | '’' | 'ʼ' | '´' => push(&mut text, '\''),
            '“' | '”' | '„' => push(&mut text, '"'),
            '\u{2010}' | '\u{2011}' => push(&mut text, '-'),
            'ﬀ'..='ﬆ' | 'Ĳ' | 'ĳ' | '…' => {
                decompose_compatible(letter, |it| push(&mut text, it))
            }
            _ => match text.chars().next_back().and_then(|base| compose(base, letter)) {
                None => push(&mut text, letter),
                Some(composed) => {
                    text.pop();
                    text.push(composed);
                    origins.last_mut().into_iter().for_each(|last| last.end = origin.end);
                }
            },
        }
    }
    (text, origins)
}
