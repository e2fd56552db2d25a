//! Names bytes while they are copied, or a large file on all cores.

use std::{
    fs::File,
    io::{self, Read, Write},
    ops::Range,
    os::unix::fs::FileExt,
};

use blake3::hazmat::{self, ChainingValue, HasherExt, Mode};

use crate::Object;

/// What one core hashes at a stretch.
const PIECE: u64 = 4 << 20;
/// Long enough for BLAKE3's widest instructions, and short enough to stay in a core's cache.
const BUFFER: usize = 1 << 16;

/// Copies a stream and names the very bytes that were copied.
pub fn copy_hashed(mut from: impl Read, to: impl Write) -> io::Result<Object> {
    struct Tee<W>(W, blake3::Hasher);
    impl<W: Write> Write for Tee<W> {
        fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
            self.0.write_all(bytes)?;
            self.1.write(bytes)
        }
        fn flush(&mut self) -> io::Result<()> {
            self.0.flush()
        }
    }
    let mut tee = io::BufWriter::with_capacity(BUFFER, Tee(to, blake3::Hasher::new()));
    let size = io::copy(&mut from, &mut tee)?;
    tee.flush()?;
    Ok(Object { digest: tee.get_ref().1.finalize().into(), size })
}

/// Names a newly opened file. It is read, not mapped: a map turns a failed read into a crash.
pub fn hash_file(file: &File) -> io::Result<Object> {
    let size = file.metadata()?.len();
    if size <= PIECE {
        return copy_hashed(file, io::sink());
    }
    let (left, right) = halves(file, 0..size)?;
    Ok(Object { digest: hazmat::merge_subtrees_root(&left, &right, Mode::Hash).into(), size })
}

fn halves(file: &File, range: Range<u64>) -> io::Result<(ChainingValue, ChainingValue)> {
    let middle = range.start + hazmat::left_subtree_len(range.end - range.start);
    let (left, right) =
        rayon::join(|| subtree(file, range.start..middle), || subtree(file, middle..range.end));
    Ok((left?, right?))
}

fn subtree(file: &File, range: Range<u64>) -> io::Result<ChainingValue> {
    if range.end - range.start > PIECE {
        let (left, right) = halves(file, range)?;
        return Ok(hazmat::merge_subtrees_non_root(&left, &right, Mode::Hash));
    }
    let (mut hasher, mut buffer) = (blake3::Hasher::new(), vec![0; BUFFER]);
    hasher.set_input_offset(range.start);
    for offset in range.clone().step_by(BUFFER) {
        let bytes = &mut buffer[..BUFFER.min((range.end - offset) as usize)];
        file.read_exact_at(bytes, offset)?;
        hasher.update(bytes);
    }
    Ok(hasher.finalize_non_root())
}
