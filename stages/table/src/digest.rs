//! A column's identity: a digest of its type and logical values, whatever the batch sizes or the encoding.

use arrow_array::{
    Array, BooleanArray,
    cast::AsArray,
    types::{Float64Type, Int64Type},
};
use arrow_buffer::OffsetBuffer;
use termflow_api::{Error, Result, Table};

use crate::ColumnType;

/// Hashes a column batch by batch. Nulls, lengths and values go into separate streams, so where
/// one batch ends leaves no trace, and each stream is fed in bulk.
pub struct ColumnHasher {
    kind: ColumnType,
    validity: blake3::Hasher,
    lengths: blake3::Hasher,
    values: blake3::Hasher,
    children: Vec<ColumnHasher>,
}

impl ColumnHasher {
    pub fn new(kind: &ColumnType) -> Self {
        let children = match kind {
            ColumnType::List(item) => vec![Self::new(item)],
            ColumnType::Struct(fields) => fields.iter().map(|(_, kind)| Self::new(kind)).collect(),
            _ => Vec::new(),
        };
        let [validity, lengths, values] = std::array::from_fn(|_| blake3::Hasher::new());
        Self { kind: kind.clone(), validity, lengths, values, children }
    }

    pub fn update(&mut self, array: &dyn Array) -> Result<()> {
        if *array.data_type() != self.kind.data_type() {
            return Err(Error::system(format!(
                "expected {}, found {}",
                self.kind.data_type(),
                array.data_type()
            )));
        }
        match array.nulls().filter(|nulls| nulls.null_count() > 0) {
            None => {
                self.validity.update(&vec![1; array.len()]);
                self.update_valid(array)
            }
            // Whatever lies under a null must not count.
            Some(nulls) => {
                self.validity.update(&nulls.iter().map(u8::from).collect::<Vec<_>>());
                self.update_valid(&arrow_select::filter::filter(
                    array,
                    &BooleanArray::new(nulls.inner().clone(), None),
                )?)
            }
        }
    }

    fn update_valid(&mut self, array: &dyn Array) -> Result<()> {
        match self.kind {
            ColumnType::Text => {
                let text = array.as_string::<i64>();
                let range = self.add_lengths(text.offsets());
                self.values.update(&text.value_data()[range]);
            }
            ColumnType::Integer => add_words(
                &mut self.values,
                array.as_primitive::<Int64Type>().values().iter().map(|&n| n as u64),
            ),
            ColumnType::Number => {
                // NaN has many spellings, and processors differ in which they produce.
                let bits =
                    |&number: &f64| if number.is_nan() { u64::MAX } else { number.to_bits() };
                add_words(
                    &mut self.values,
                    array.as_primitive::<Float64Type>().values().iter().map(bits),
                );
            }
            ColumnType::Boolean => {
                add_words(&mut self.values, array.as_boolean().values().iter().map(u64::from))
            }
            ColumnType::List(_) => {
                let list = array.as_list::<i64>();
                let range = self.add_lengths(list.offsets());
                self.children[0].update(&list.values().slice(range.start, range.len()))?;
            }
            ColumnType::Struct(_) => {
                for (child, column) in self.children.iter_mut().zip(array.as_struct().columns()) {
                    child.update(column)?;
                }
            }
        }
        Ok(())
    }

    /// Returns the range of values that the offsets cover.
    fn add_lengths(&mut self, offsets: &OffsetBuffer<i64>) -> std::ops::Range<usize> {
        add_words(&mut self.lengths, offsets.lengths().map(|length| length as u64));
        offsets[0] as usize..offsets[offsets.len() - 1] as usize
    }

    pub fn finish(&self) -> blake3::Hash {
        let mut digest = blake3::Hasher::new();
        digest.update(Table::type_name(&self.kind.data_type()).as_bytes());
        for stream in [&self.validity, &self.lengths, &self.values] {
            digest.update(stream.finalize().as_bytes());
        }
        for child in &self.children {
            digest.update(child.finish().as_bytes());
        }
        digest.finalize()
    }
}

fn add_words(hasher: &mut blake3::Hasher, words: impl Iterator<Item = u64>) {
    hasher.update(words.map(u64::to_le_bytes).collect::<Vec<_>>().as_flattened());
}
