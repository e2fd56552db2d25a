//! What every format comes down to: stretches of text that no sentence crosses.

/// A paragraph, a heading, a list item or a table cell.
#[derive(Default)]
pub struct Block {
    pub text: String,
    /// In order. Empty if the format has no text that a user could slice.
    pub anchors: Vec<Anchor>,
}

/// From this byte on, a block's text is a copy of the input from this code point on.
pub struct Anchor {
    pub byte: usize,
    pub position: usize,
}

#[derive(Default)]
pub struct Blocks {
    done: Vec<Block>,
    open: Block,
}

impl Blocks {
    pub fn push(&mut self, text: &str) {
        self.open.text.push_str(text);
    }

    /// Adds text that starts at a code point of the input.
    pub fn push_from(&mut self, text: &str, position: Option<usize>) {
        let byte = self.open.text.len();
        self.open.anchors.extend(position.map(|position| Anchor { byte, position }));
        self.push(text);
    }

    pub fn end_block(&mut self) {
        let block = std::mem::take(&mut self.open);
        if block.text.contains(char::is_alphanumeric) {
            self.done.push(block);
        }
    }

    pub fn extend(&mut self, blocks: Vec<Block>) {
        self.end_block();
        self.done.extend(blocks);
    }

    pub fn finish(mut self) -> Vec<Block> {
        self.end_block();
        self.done
    }
}

/// A file, or one row of a table.
pub struct Document {
    /// What follows the file's name in `doc`.
    pub suffix: String,
    pub blocks: Vec<Block>,
}

/// What could be read of a file.
#[derive(Default)]
pub struct Content {
    pub documents: Vec<Document>,
    /// A choice that was made for the user, such as the column.
    pub choices: Vec<String>,
    /// The pages or sheets that are missing, and why.
    pub gaps: Vec<String>,
}

impl From<Vec<Block>> for Content {
    fn from(blocks: Vec<Block>) -> Self {
        Self { documents: vec![Document { suffix: String::new(), blocks }], ..Self::default() }
    }
}
