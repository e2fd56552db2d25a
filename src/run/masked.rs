//! Takes secrets out of what a command prints.

use std::io::{self, Write};

const MASK: &[u8] = b"***";

/// Writes `***` for each secret, also for one that arrives in pieces.
pub struct Masked<W> {
    sink: W,
    /// The longest first, since it may hold another.
    secrets: Vec<Vec<u8>>,
    /// Bytes that may turn out to start a secret.
    held: Vec<u8>,
}

impl<W: Write> Masked<W> {
    pub fn new(sink: W, secrets: &[String]) -> Self {
        let mut secrets: Vec<Vec<u8>> = secrets.iter().map(|secret| secret.trim().into()).collect();
        secrets.retain(|secret| !secret.is_empty());
        secrets.sort_by_key(|secret| std::cmp::Reverse(secret.len()));
        Self { sink, secrets, held: Vec::new() }
    }

    fn pass_on(&mut self, is_last: bool) -> io::Result<()> {
        let (mut shown, mut rest) = (Vec::new(), self.held.as_slice());
        while let [first, others @ ..] = rest {
            if !is_last
                && self
                    .secrets
                    .iter()
                    .any(|secret| secret.len() > rest.len() && secret.starts_with(rest))
            {
                break;
            }
            let after_secret =
                self.secrets.iter().find_map(|secret| rest.strip_prefix(secret.as_slice()));
            shown.extend_from_slice(if after_secret.is_some() {
                MASK
            } else {
                std::slice::from_ref(first)
            });
            rest = after_secret.unwrap_or(others);
        }
        self.held = rest.to_vec();
        self.sink.write_all(&shown)
    }

    pub fn finish(mut self) -> io::Result<()> {
        self.pass_on(true)
    }
}

impl<W: Write> Write for Masked<W> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.held.extend_from_slice(bytes);
        self.pass_on(false).map(|()| bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        self.sink.flush()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_secret_is_masked_wherever_the_output_is_cut() {
        let printed = b"key=abcab, ab, abc.ab";
        for cut in 0..printed.len() {
            let mut log = Vec::new();
            let mut masked =
                Masked::new(&mut log, &["abc".to_owned(), "abcab".to_owned(), String::new()]);
            masked.write_all(&printed[..cut]).unwrap();
            masked.write_all(&printed[cut..]).unwrap();
            masked.finish().unwrap();
            assert_eq!(log, b"key=***, ab, ***.ab");
        }
    }
}
