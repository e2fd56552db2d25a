//! A PDF page is characters at positions. This gathers them into lines.

use pdf_extract::{MediaBox, OutputDev, OutputError, Transform};

// Distances, in font sizes.
const WORD_GAP: f64 = 0.12;
const CELL_GAP: f64 = 1.8;
/// A justified line may stretch a space this far.
const CELL_GAP_AFTER_SPACE: f64 = 4.0;
const LINE_SHIFT: f64 = 0.7;

/// A line of text, or one cell's share of it. Lengths are in points, and `y` rises up the page.
pub struct Line {
    pub text: String,
    pub left: f64,
    pub right: f64,
    pub y: f64,
    pub size: f64,
    /// Whether it lies in the top or bottom eighth of its page.
    pub in_margin: bool,
}

#[derive(Default)]
pub struct Page {
    pub lines: Vec<Line>,
    body: std::ops::Range<f64>,
    /// Where the last character, which may be a space, ended.
    pen: f64,
    /// Where the spaces since the last other character began.
    space: Option<f64>,
}

type Done = Result<(), OutputError>;

impl OutputDev for Page {
    fn begin_page(&mut self, _: u32, page: &MediaBox, _: Option<(f64, f64, f64, f64)>) -> Done {
        let margin = (page.ury - page.lly) / 8.0;
        self.body = page.lly + margin..page.ury - margin;
        Ok(())
    }

    fn output_character(
        &mut self,
        at: &Transform,
        width: f64,
        spacing: f64,
        font_size: f64,
        text: &str,
    ) -> Done {
        // Measured along the text, so that a turned page reads like an upright one.
        let scale = at.m11.hypot(at.m12).max(f64::MIN_POSITIVE);
        let (cos, sin) = (at.m11 / scale, at.m12 / scale);
        let (x, y) = (at.m31 * cos + at.m32 * sin, at.m32 * cos - at.m31 * sin);
        let size = (font_size * at.m21.hypot(at.m22)).abs();
        let right = x + width * font_size * scale;
        // Kerning and justification also come as character spacing, which may be a real gap.
        let tracking = (spacing * scale).clamp(0.0, WORD_GAP * size);
        let gap = x - std::mem::replace(&mut self.pen, right + tracking);
        let is_space = text.trim().is_empty();
        let cell_gap = if self.space.is_some() { CELL_GAP_AFTER_SPACE } else { CELL_GAP };
        let continues = |line: &&mut Line| {
            let size = size.max(line.size);
            let near = gap.abs() < cell_gap * size;
            near && (y - line.y).abs() < LINE_SHIFT * size
        };
        match self.lines.last_mut().filter(continues) {
            // In a font without widths, positions tell nothing.
            Some(line) if is_space && width == 0.0 => line.text.push_str(text),
            Some(_) if is_space => self.space = self.space.or(Some(x)),
            Some(line) => {
                let is_raised = y - line.y > 0.2 * line.size && size < line.size;
                let is_note_mark = is_raised && line.text.ends_with(char::is_lowercase);
                // Chromium draws an unused soft hyphen as a space that takes no room.
                let is_spaced = self.space.take().is_some_and(|space| x - space > WORD_GAP * size);
                if is_spaced || gap > WORD_GAP * size || is_note_mark {
                    line.text.push(' ');
                }
                line.text.push_str(text);
                line.right = right;
                if size > line.size {
                    (line.size, line.y) = (size, y);
                }
            }
            None if is_space => self.pen = f64::NEG_INFINITY,
            None => {
                self.space = None;
                let in_margin = !self.body.contains(&at.m32);
                self.lines.push(Line { text: text.to_owned(), left: x, right, y, size, in_margin });
            }
        }
        Ok(())
    }

    fn end_page(&mut self) -> Done {
        self.lines.iter_mut().for_each(|line| line.text.truncate(line.text.trim_end().len()));
        Ok(())
    }

    fn begin_word(&mut self) -> Done {
        Ok(())
    }

    fn end_word(&mut self) -> Done {
        Ok(())
    }

    fn end_line(&mut self) -> Done {
        Ok(())
    }
}
