//! A safetensors file, mapped into memory so that only the rows in use are read.

use std::{
    collections::HashMap,
    fs::File,
    path::{Path, PathBuf},
};

use burn::tensor::{DType, FloatDType, TensorData, bf16, f16};
use memmap2::Mmap;
use safetensors::{
    Dtype, SafeTensors,
    tensor::{TensorInfo, TensorView},
};
use termflow_api::{Error, Result};

pub struct WeightFile {
    pub path: PathBuf,
    bytes: Mmap,
    data_start: usize,
    tensors: HashMap<String, TensorInfo>,
}

/// A tensor of the file, whose shape and type have been checked.
pub struct Stored<'a> {
    pub bytes: &'a [u8],
    pub precision: FloatDType,
    row_bytes: usize,
}

impl WeightFile {
    pub fn open(path: &Path) -> Result<Self> {
        let file = File::open(path).map_err(|error| Error::input(error).at(path.display()))?;
        // SAFETY: only the cache shares the task's folder, and it never changes a file.
        #[allow(unsafe_code)]
        let bytes = unsafe { Mmap::map(&file) }.map_err(|error| Error::io(path, error))?;
        let (header, metadata) = SafeTensors::read_metadata(&bytes).map_err(|error| {
            Error::input(format!("this is not a complete safetensors file: {error}"))
                .at(path.display())
                .hint("download the model again")
        })?;
        let tensors = metadata.tensors().into_iter();
        let tensors = tensors.map(|(name, info)| (plain_name(&name), info.clone())).collect();
        Ok(Self { path: path.to_owned(), bytes, data_start: size_of::<u64>() + header, tensors })
    }

    pub fn has(&self, name: &str) -> bool {
        self.tensors.contains_key(name)
    }

    fn bytes_of(&self, info: &TensorInfo) -> &[u8] {
        &self.bytes[self.data_start..][info.data_offsets.0..info.data_offsets.1]
    }

    pub fn pieces(&self, name: &str) -> Result<Vec<u32>> {
        let info = self.tensors.get(name).filter(|info| info.dtype == Dtype::U32);
        let missing = || Error::input(format!("`{name}` is missing")).at(self.path.display());
        let bytes = self.bytes_of(info.ok_or_else(missing)?);
        Ok(bytes.as_chunks().0.iter().copied().map(u32::from_le_bytes).collect())
    }

    pub fn get(&self, name: &str, shape: &[usize]) -> Result<Stored<'_>> {
        let refuse = |fault: String| {
            Error::input(format!("the weight `{name}` {fault}")).at(self.path.display())
        };
        let mismatch = |fault| refuse(fault).hint("config.json must belong to these weights");
        let info = self.tensors.get(name).ok_or_else(|| mismatch("is missing".to_owned()))?;
        if info.shape != shape {
            return Err(mismatch(format!("has the shape {:?}, not {shape:?}", info.shape)));
        }
        let precision = match info.dtype {
            Dtype::F32 => FloatDType::F32,
            Dtype::F16 => FloatDType::F16,
            Dtype::BF16 => FloatDType::BF16,
            other => return Err(refuse(format!("is {other:?}, not F32, F16 or BF16"))),
        };
        let bytes = self.bytes_of(info);
        Ok(Stored { bytes, precision, row_bytes: bytes.len() / shape[0] })
    }

    /// Writes tensors of f32, bf16 or u32, each given by its name, shape and values.
    pub fn write(path: &Path, tensors: &[(&str, Vec<usize>, TensorData)]) -> Result<()> {
        let views = tensors.iter().map(|(name, shape, values)| {
            let stored = match values.dtype() {
                DType::BF16 => Dtype::BF16,
                DType::U32 => Dtype::U32,
                _ => Dtype::F32,
            };
            Ok((*name, TensorView::new(stored, shape.clone(), values.as_bytes())?))
        });
        views
            .collect::<Result<Vec<_>, _>>()
            .and_then(|views| safetensors::serialize_to_file(views, None, path))
            .map_err(|error| Error::system(error).at(path.display()))
    }
}

impl Stored<'_> {
    pub fn append_row(&self, row: usize, values: &mut Vec<f32>) {
        let bytes = &self.bytes[row * self.row_bytes..][..self.row_bytes];
        match self.precision {
            FloatDType::F16 => append(bytes, values, |at| f16::from_le_bytes(at).into()),
            FloatDType::BF16 => append(bytes, values, |at| bf16::from_le_bytes(at).into()),
            _ => append(bytes, values, f32::from_le_bytes),
        }
    }
}

fn append<const N: usize>(bytes: &[u8], values: &mut Vec<f32>, read: impl Fn([u8; N]) -> f32) {
    values.extend(bytes.as_chunks().0.iter().copied().map(read));
}

/// A weight's name without the prefix that a task head adds, and without TensorFlow's spellings.
fn plain_name(name: &str) -> String {
    let prefixes = ["bert.", "distilbert.", "roberta."];
    let name = prefixes.into_iter().find_map(|prefix| name.strip_prefix(prefix)).unwrap_or(name);
    match name.rsplit_once('.') {
        Some((module, "gamma")) => format!("{module}.weight"),
        Some((module, "beta")) => format!("{module}.bias"),
        _ => name.to_owned(),
    }
}
