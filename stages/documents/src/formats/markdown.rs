use pulldown_cmark::{Event, Options, Parser, Tag, TagEnd};

use super::html;
use crate::{
    block::{Block, Blocks},
    text::Cursor,
};

const OPTIONS: Options = Options::ENABLE_TABLES
    .union(Options::ENABLE_FOOTNOTES)
    .union(Options::ENABLE_STRIKETHROUGH)
    .union(Options::ENABLE_TASKLISTS)
    .union(Options::ENABLE_HEADING_ATTRIBUTES)
    .union(Options::ENABLE_YAML_STYLE_METADATA_BLOCKS);

/// The prose, without front matter and code blocks.
pub fn blocks(source: &str) -> Vec<Block> {
    let (mut blocks, mut cursor) = (Blocks::default(), Cursor::new(source));
    let mut in_code = false;
    for (event, range) in Parser::new_ext(source, OPTIONS).into_offset_iter() {
        match event {
            Event::Start(Tag::CodeBlock(_) | Tag::MetadataBlock(_)) => in_code = true,
            Event::End(TagEnd::CodeBlock | TagEnd::MetadataBlock(_)) => {
                in_code = false;
                blocks.end_block();
            }
            Event::Start(Tag::HtmlBlock) => blocks.extend(html::blocks(&source[range])),
            Event::Text(text) | Event::Code(text) if !in_code => {
                let inset = source[range.clone()].find(&*text).unwrap_or_default();
                blocks.push_from(&text, Some(cursor.advance(range.start + inset)));
            }
            Event::SoftBreak | Event::HardBreak => blocks.push(" "),
            Event::InlineHtml(tag) if tag.starts_with("<br") => blocks.end_block(),
            Event::Start(tag) if !is_inline(tag.to_end()) => blocks.end_block(),
            Event::End(tag) if !is_inline(tag) => blocks.end_block(),
            _ => {}
        }
    }
    blocks.finish()
}

fn is_inline(tag: TagEnd) -> bool {
    matches!(tag, TagEnd::Emphasis | TagEnd::Strong | TagEnd::Strikethrough | TagEnd::Link)
}
