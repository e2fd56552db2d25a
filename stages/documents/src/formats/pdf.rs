use std::collections::{HashMap, HashSet};

use pdf_extract::{Document, ObjectId};
use termflow_api::{Error, Result};

use super::{
    contain, damaged,
    hyphens::Hyphens,
    pdf_lines::{Line, Page},
    pdf_repair,
    plain::{ends_sentence, starts_item},
};
use crate::block::{Block, Blocks, Content};

pub fn content(bytes: &[u8]) -> Result<Content> {
    let mut document = Document::load_mem(bytes).map_err(|it| damaged("PDF", it))?;
    if document.is_encrypted() {
        document.decrypt("").map_err(|_| damaged("PDF", "it is locked"))?;
    }
    pdf_repair::repair(&mut document);

    let (mut pages, mut failed, mut blank) = (Vec::new(), Vec::new(), Vec::new());
    for (number, id) in document.get_pages() {
        match contain::panics(|| lines(&document, number, id)) {
            Ok(lines) if !lines.is_empty() => pages.push(lines),
            Ok(_) if document.get_page_images(id).is_ok_and(|it| !it.is_empty()) => {
                blank.push(number);
            }
            Ok(_) => {}
            Err(_) => failed.push(number),
        }
    }
    let gaps = [
        (failed, "the text cannot be decoded; print the file to a new PDF"),
        (blank, "an image and no text; if it is a scan, run OCR on it"),
    ];
    let gaps = gaps.iter().filter(|(numbers, _)| !numbers.is_empty());
    let gaps: Vec<String> =
        gaps.map(|(numbers, why)| format!("{}: {why}", named(numbers))).collect();
    if pages.is_empty() && !gaps.is_empty() {
        return Err(Error::input(gaps.join("; ")));
    }
    drop_running_heads(&mut pages);
    Ok(Content { gaps, ..paragraphs(&pages.into_iter().flatten().collect::<Vec<_>>()).into() })
}

fn named(pages: &[u32]) -> String {
    match pages {
        [first, rest @ ..] if !rest.is_empty() => format!("page {first} and {} more", rest.len()),
        _ => pages.iter().map(|page| format!("page {page}")).collect(),
    }
}

fn lines(document: &Document, number: u32, id: ObjectId) -> Result<Vec<Line>> {
    pdf_repair::refuse_cycles(document, id)?;
    let mut page = Page::default();
    pdf_extract::output_doc_page(document, &mut page, number).map_err(Error::input)?;
    Ok(page.lines)
}

/// Drops page numbers, and the titles that many pages repeat in their margins.
fn drop_running_heads(pages: &mut [Vec<Line>]) {
    let key = |line: &Line| (line.text.replace(char::is_numeric, ""), line.y.round() as i64);
    let mut repeats: HashMap<(String, i64), usize> = HashMap::new();
    for page in pages.iter() {
        let keys: HashSet<_> = page.iter().filter(|line| line.in_margin).map(key).collect();
        keys.into_iter().for_each(|key| *repeats.entry(key).or_default() += 1);
    }
    let enough = pages.len().clamp(2, 3);
    let is_head = |line: &Line| line.in_margin && repeats[&key(line)] >= enough;
    // Pages that hold nothing else, such as labels, keep their text.
    for page in pages.iter_mut().filter(|page| !page.iter().all(is_head)) {
        page.retain(|line| !is_head(line));
    }
}

fn paragraphs(lines: &[Line]) -> Vec<Block> {
    let text = lines.iter().map(|line| line.text.as_str()).collect::<Vec<_>>().join("\n");
    let (hyphens, mut blocks) = (Hyphens::new(&text), Blocks::default());
    for (index, line) in lines.iter().enumerate() {
        match lines.get(index + 1).filter(|next| runs_on(line, next)) {
            Some(next) => {
                let (kept, glue) = hyphens.join(&line.text, &next.text);
                blocks.push(kept);
                blocks.push(glue);
            }
            None => {
                blocks.push(&line.text);
                blocks.end_block();
            }
        }
    }
    blocks.finish()
}

/// Whether two lines belong to one paragraph or cell.
fn runs_on(line: &Line, next: &Line) -> bool {
    let (size, drop) = (line.size, line.y - next.y);
    if (next.size - size).abs() > 0.08 * size || drop.abs() < 0.5 * size || starts_item(&next.text)
    {
        return false;
    }
    let is_below = drop > 0.0 && next.left < line.right && line.left < next.right;
    let is_long = line.right - line.left > 12.0 * size;
    let first_word = next.text.find(' ').unwrap_or(next.text.len());
    let word_width = (next.right - next.left) * first_word as f64 / next.text.len() as f64;
    let is_full = line.right + size + word_width > next.right;
    if next.text.starts_with(char::is_lowercase) {
        // Text also goes on at the top of the next column or page.
        (is_below && drop < 1.4 * size && is_full)
            || (is_long && (drop < 0.0 || (is_below && drop < 2.6 * size)))
    } else {
        is_long && is_full && is_below && drop < 1.7 * size && !ends_sentence(&line.text)
    }
}
