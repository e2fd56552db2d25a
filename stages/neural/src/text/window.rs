use std::{collections::HashSet, ops::Range};

/// The two special pieces, and one of text.
pub const SHORTEST_WINDOW: usize = 3;

/// A sentence, or a stretch of a long one, as the encoder reads it.
#[derive(Debug, Clone)]
pub struct Window {
    pub sentence: usize,
    pub pieces: Vec<u32>,
    /// The words that this window labels. Each word belongs to exactly one window.
    pub words: Range<usize>,
    /// Where each of those words starts in `pieces`.
    pub starts: Vec<usize>,
    /// Where the last of them ends.
    pub end: usize,
    /// Where the second text of a pair starts.
    pub second: Option<usize>,
}

impl Window {
    /// Neighbours overlap by at least a quarter, and divide the words in between at the middle, so
    /// a word near a cut has context on both sides. `starts` holds each word's first piece.
    pub(super) fn cut(
        sentence: usize,
        pieces: &[u32],
        starts: &[usize],
        [open, close]: [u32; 2],
        max_length: usize,
    ) -> Vec<Self> {
        let width = (max_length - 2).min(pieces.len());
        let last = pieces.len() - width;
        let stride = (width - width / 4).max(1);
        let offsets: Vec<usize> = (0..last).step_by(stride).chain([last]).collect();
        let mut windows = Vec::new();
        let mut next_word = 0;
        for (index, &offset) in offsets.iter().enumerate() {
            let end = offset + width;
            let border = offsets.get(index + 1).map_or(end, |next| (next + end) / 2);
            let words = next_word..starts.partition_point(|&start| start < border);
            next_word = words.end;
            if !words.is_empty() {
                windows.push(Self {
                    sentence,
                    pieces: [&[open], &pieces[offset..end], &[close]].concat(),
                    starts: starts[words.clone()].iter().map(|start| start - offset + 1).collect(),
                    end: starts.get(words.end).map_or(end, |&next| next.min(end)) - offset + 1,
                    second: None,
                    words,
                });
            }
        }
        windows
    }

    /// Where a word of `words` starts in `pieces`.
    pub fn start_of(&self, word: usize) -> Option<usize> {
        self.starts.get(word.checked_sub(self.words.start)?).copied()
    }

    /// The positions in `pieces` of some of `words`.
    pub fn pieces_of(&self, words: Range<usize>) -> Range<usize> {
        let border = |word| self.start_of(word).unwrap_or(self.end);
        border(words.start)..border(words.end)
    }

    /// Every run of at most `most` of `words`.
    pub fn runs(&self, most: usize) -> impl Iterator<Item = Range<usize>> + use<> {
        let Range { start, end } = self.words;
        (start..end).flat_map(move |first| {
            (first + 1..=end.min(first.saturating_add(most))).map(move |last| first..last)
        })
    }
}

/// The pieces that occur in some windows. Only their rows of the embedding table are loaded.
pub struct Vocabulary(Vec<u32>);

impl Vocabulary {
    pub fn of<'a>(windows: impl IntoIterator<Item = &'a Window>, more: &[u32]) -> Self {
        let pieces = windows.into_iter().flat_map(|window| &window.pieces).chain(more);
        let mut pieces = Vec::from_iter(pieces.copied().collect::<HashSet<u32>>());
        pieces.sort_unstable();
        Self(pieces)
    }

    pub fn pieces(&self) -> &[u32] {
        &self.0
    }

    pub fn row(&self, piece: u32) -> usize {
        self.0.partition_point(|&other| other < piece)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn neighbours_share_the_overlap_at_its_middle() {
        let pieces: Vec<u32> = (0..14).collect();
        let windows = Window::cut(0, &pieces, &Vec::from_iter(0..14), [100, 101], 10);
        assert_eq!(windows.len(), 2);
        assert_eq!(windows[0].pieces, [100, 0, 1, 2, 3, 4, 5, 6, 7, 101]);
        assert_eq!(windows[1].pieces, [100, 6, 7, 8, 9, 10, 11, 12, 13, 101]);
        assert_eq!([&windows[0].words, &windows[1].words], [&(0..7), &(7..14)]);
    }

    #[test]
    fn each_word_is_labelled_once_at_its_first_piece() {
        let word_lengths = [1, 3, 1, 40, 2, 1, 1, 7, 1, 1, 1, 25];
        for count in 0..=word_lengths.len() {
            let (mut pieces, mut starts) = (Vec::new(), Vec::new());
            for length in &word_lengths[..count] {
                starts.push(pieces.len());
                pieces.extend(pieces.len() as u32..(pieces.len() + length) as u32);
            }
            for max_length in SHORTEST_WINDOW..100 {
                let mut labelled = Vec::new();
                for window in Window::cut(0, &pieces, &starts, [1000, 1001], max_length) {
                    assert!(window.pieces.len() <= max_length);
                    let firsts = window.starts.iter().map(|&start| window.pieces[start] as usize);
                    labelled.extend(window.words.clone().zip(firsts));
                }
                assert_eq!(labelled, Vec::from_iter(starts.iter().copied().enumerate()));
            }
        }
    }
}
