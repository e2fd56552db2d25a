use dom_query::{Document, NodeRef};
use quick_xml::{Reader, Writer, events::Event};
use termflow_api::{Error, Result};

use crate::block::{Block, Blocks};

/// Code, controls, and the menus that every page of a site repeats.
const SKIPPED: [&str; 12] = [
    "script", "style", "noscript", "template", "svg", "math", "pre", "nav", "select", "button",
    "iframe", "textarea",
];
const INLINE: [&str; 30] = [
    "a", "abbr", "acronym", "b", "bdi", "bdo", "big", "cite", "code", "data", "dfn", "em", "font",
    "i", "ins", "kbd", "mark", "nobr", "q", "s", "samp", "small", "span", "strong", "sub", "sup",
    "time", "u", "var", "wbr",
];

/// The text that a page shows.
pub fn blocks(source: &str) -> Vec<Block> {
    let page = Document::from(source);
    let mut blocks = Blocks::default();
    // `None` marks the end of a block. A stack of our own is safe at any depth.
    let mut pending = vec![Some(page.root())];
    while let Some(next) = pending.pop() {
        match next {
            None => blocks.end_block(),
            Some(node) if node.is_text() => blocks.push(&node.text()),
            Some(node) if node.is_element() || node.is_document() => {
                let name = node.node_name().unwrap_or_default();
                if !INLINE.contains(&&*name) {
                    blocks.end_block();
                    pending.push(None);
                }
                if !SKIPPED.contains(&&*name) && !node.has_attr("hidden") && !is_note_mark(&node) {
                    pending.extend(node.children_it(true).map(Some));
                }
            }
            Some(_) => {}
        }
    }
    blocks.finish()
}

/// To an HTML parser, `<script/>` would only open a script, which takes in the rest of the page.
pub fn from_xml(source: &str) -> Result<String> {
    let (mut reader, mut writer) = (Reader::from_str(source), Writer::new(Vec::new()));
    let config = reader.config_mut();
    (config.expand_empty_elements, config.check_end_names) = (true, false);
    (config.allow_dangling_amp, config.allow_unmatched_ends) = (true, true);
    let refuse = |error| Error::input(format!("this is not XML ({error})")).hint("name it `.html`");
    loop {
        match reader.read_event().map_err(refuse)? {
            Event::Eof => return String::from_utf8(writer.into_inner()).map_err(Error::system),
            event => writer.write_event(event).map_err(Error::system)?,
        }
    }
}

/// A raised link points at a footnote, and is no part of the word before it.
fn is_note_mark(node: &NodeRef) -> bool {
    let holds = |outer, inner| {
        node.has_name(outer) && node.first_child().is_some_and(|child| child.has_name(inner))
    };
    holds("sup", "a") || holds("a", "sup")
}
