//! Plain text, in which a line break may end a heading, or merely a line that was full.

use std::ops::RangeInclusive;

use super::hyphens::Hyphens;
use crate::{
    block::{Block, Blocks},
    text::Cursor,
};

/// The widths at which editors and mailers wrap text.
const WRAP_WIDTHS: RangeInclusive<usize> = 20..=135;

struct Line<'a> {
    text: &'a str,
    width: usize,
}

pub fn blocks(text: &str) -> Vec<Block> {
    let lines = text.lines().flat_map(|line| line.split(['\r', '\u{2028}', '\u{2029}']));
    let lines: Vec<Line> =
        lines.map(str::trim).map(|text| Line { text, width: text.chars().count() }).collect();
    let wrap_width = wrap_width(&lines);
    let (hyphens, mut cursor) = (Hyphens::new(text), Cursor::new(text));
    let mut blocks = Blocks::default();
    for paragraph in lines.split(|line| line.width == 0) {
        let is_prose = paragraph.last().is_some_and(|last| ends_sentence(last.text));
        for (index, line) in paragraph.iter().enumerate() {
            let next = paragraph.get(index + 1).filter(|next| {
                let wrapped = wrap_width.is_some_and(|width| line.is_full(next, width));
                !starts_item(next.text) && (wrapped || (is_prose && line.breaks_off(next)))
            });
            let (kept, glue) =
                next.map_or((line.text, ""), |next| hyphens.join(line.text, next.text));
            for (column, cell) in kept.split('\t').enumerate() {
                if column > 0 {
                    blocks.end_block();
                }
                blocks.push_from(cell, Some(cursor.advance_to(cell)));
            }
            match next {
                Some(_) => blocks.push(glue),
                None => blocks.end_block(),
            }
        }
    }
    blocks.finish()
}

impl Line<'_> {
    /// Whether the next word hardly fitted. Text from a proportional font has uneven lines.
    fn is_full(&self, next: &Line, width: usize) -> bool {
        let word = next.text.chars().take_while(|letter| *letter != ' ').count();
        (self.width + 1 + word) * 100 > width * 85
    }

    fn breaks_off(&self, next: &Line) -> bool {
        let in_mid_sentence =
            next.text.starts_with(char::is_lowercase) && !self.text.ends_with([':', ';']);
        in_mid_sentence && (WRAP_WIDTHS.contains(&self.width) || self.text.ends_with('-'))
    }
}

/// The width at which the text was wrapped, if most lines are full and many go on in lower case.
fn wrap_width(lines: &[Line]) -> Option<usize> {
    let mut widths: Vec<usize> = lines.iter().map(|it| it.width).filter(|it| *it > 0).collect();
    let rank = widths.len().checked_sub(1)? - widths.len() / 20;
    let width = *widths.select_nth_unstable(rank).1;
    let pairs = || lines.windows(2).filter(|pair| pair[0].width > 0 && pair[1].width > 0);
    let full = || pairs().filter(|pair| pair[0].is_full(&pair[1], width));
    let going_on = || full().filter(|pair| pair[1].text.starts_with(char::is_lowercase));
    let wrapped =
        || full().count() * 2 > pairs().count() && going_on().count() * 3 > full().count();
    (WRAP_WIDTHS.contains(&width) && wrapped()).then_some(width)
}

pub fn ends_sentence(line: &str) -> bool {
    line.trim_end_matches([')', '"', '”', '’', '\'', '»', ' ']).ends_with(['.', '!', '?', ':'])
}

/// Whether a line starts with a bullet, a number such as `2.` or `b)`, or a rule.
pub fn starts_item(line: &str) -> bool {
    let first = line.split_whitespace().next().unwrap_or_default();
    let numbered = match first.strip_suffix(['.', ')']) {
        Some(label) if label.len() == 1 && first.ends_with(')') => true,
        Some(label) => (1..=2).contains(&label.len()) && label.chars().all(char::is_numeric),
        None => false,
    };
    numbered || first.chars().all(|mark| "-*•◦▪●·–—=#\u{f0b7}".contains(mark))
}
