//! `model.safetensors`, mapped into memory so that only the rows in use are read.

use std::{
    collections::HashMap,
    fs::File,
    path::{Path, PathBuf},
};

use burn::tensor::{bf16, f16};
use memmap2::Mmap;
use safetensors::{
    Dtype, SafeTensors,
    tensor::{TensorInfo, TensorView},
};
use termflow_api::{Error, Result};

pub struct WeightFile {
    path: PathBuf,
    bytes: Mmap,
    data_start: usize,
    tensors: HashMap<String, TensorInfo>,
}

/// A tensor of the file, whose shape and type have been checked.
pub struct Stored<'a> {
    bytes: &'a [u8],
    row_bytes: usize,
    append: fn(&[u8], &mut Vec<f32>),
}

impl WeightFile {
    pub fn open(path: &Path) -> Result<Self> {
        let file = File::open(path).map_err(|error| Error::input(error).at(path.display()))?;
        // SAFETY: the folder is the task's private copy, so nothing changes the file meanwhile.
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

    pub fn get(&self, name: &str, shape: &[usize]) -> Result<Stored<'_>> {
        let refuse = |fault: String| {
            Error::input(format!("the weight `{name}` {fault}")).at(self.path.display())
        };
        let mismatch = |fault| refuse(fault).hint("config.json must belong to these weights");
        let info = self.tensors.get(name).ok_or_else(|| mismatch("is missing".to_owned()))?;
        if info.shape != shape {
            return Err(mismatch(format!("has the shape {:?}, not {shape:?}", info.shape)));
        }
        let append: fn(&[u8], &mut Vec<f32>) = match info.dtype {
            Dtype::F32 => |bytes, values| append(bytes, values, f32::from_le_bytes),
            Dtype::F16 => |bytes, values| append(bytes, values, |at| f16::from_le_bytes(at).into()),
            Dtype::BF16 => {
                |bytes, values| append(bytes, values, |at| bf16::from_le_bytes(at).into())
            }
            other => return Err(refuse(format!("is {other:?}, not F32, F16 or BF16"))),
        };
        let bytes = &self.bytes[self.data_start..][info.data_offsets.0..info.data_offsets.1];
        Ok(Stored { bytes, row_bytes: bytes.len() / shape[0], append })
    }

    /// Writes f32 tensors, each given by its name, shape and values.
    pub fn write(path: &Path, tensors: &[(&str, Vec<usize>, Vec<f32>)]) -> Result<()> {
        let views = tensors.iter().map(|(name, shape, values)| {
            Ok((*name, TensorView::new(Dtype::F32, shape.clone(), bytemuck::cast_slice(values))?))
        });
        views
            .collect::<Result<Vec<_>, _>>()
            .and_then(|views| safetensors::serialize_to_file(views, None, path))
            .map_err(|error| Error::system(error).at(path.display()))
    }
}

impl Stored<'_> {
    pub fn append_all(&self, values: &mut Vec<f32>) {
        (self.append)(self.bytes, values);
    }

    pub fn append_row(&self, row: usize, values: &mut Vec<f32>) {
        (self.append)(&self.bytes[row * self.row_bytes..][..self.row_bytes], values);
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
