//! Between burn's tensors and libtorch's. Nothing else names burn-tch, which is deprecated
//! upstream but is the one CUDA back end of burn that builds offline.
#![allow(deprecated)]

use std::slice;

use burn::{
    backend::{LibTorch, libtorch::TchTensor},
    tensor::{Device, bf16},
};
use tch::{Kind, Tensor};
use termflow_neural::backend::{Indices, Matrix};

pub fn device(device: tch::Device) -> Device {
    match device {
        tch::Device::Cuda(index) => Device::libtorch_cuda(index),
        _ => Device::libtorch(),
    }
}

fn primitive(matrix: Matrix) -> TchTensor {
    matrix.try_into_primitive::<LibTorch>().expect("a back end is given its own tensors")
}

/// For reading only: other matrices may share its memory.
pub fn tensor(matrix: Matrix) -> Tensor {
    primitive(matrix).tensor
}

/// Nothing else may share the memory of `tensor`, since burn will write to it in place.
pub fn matrix(tensor: Tensor) -> Matrix {
    Matrix::from_primitive::<LibTorch>(TchTensor::new(tensor))
}

pub fn indices(tensor: Tensor) -> Indices {
    Indices::from_primitive::<LibTorch>(TchTensor::new(tensor))
}

/// The type of a matrix's values.
pub trait Element {
    const KIND: Kind;
}

impl Element for f32 {
    const KIND: Kind = Kind::Float;
}

impl Element for bf16 {
    const KIND: Kind = Kind::BFloat16;
}

/// Reads a matrix on the CPU, row by row.
pub fn with_values<E: Element, T>(matrix: Matrix, read: impl FnOnce(&[E]) -> T) -> T {
    let held = primitive(matrix);
    let tensor = held.tensor.contiguous();
    // SAFETY: the pointer is to `numel` floats that `tensor` keeps alive, and `held` stops burn
    // from writing to them.
    #[allow(unsafe_code)]
    read(unsafe { slice::from_raw_parts(host_pointer(&tensor), tensor.numel()) })
}

/// A contiguous matrix whose memory no other shares, so that it can be updated in place.
pub struct Exclusive(Tensor);

impl Exclusive {
    pub fn of(matrix: Matrix) -> Self {
        let held = primitive(matrix);
        let tensor = if held.can_mut() { held.tensor } else { held.tensor.copy() };
        Self(tensor.contiguous())
    }

    /// An operator may write to it.
    pub fn tensor(&self) -> &Tensor {
        &self.0
    }

    /// For a matrix on the CPU.
    pub fn values<E: Element>(&mut self) -> &mut [E] {
        // SAFETY: the pointer is to `numel` floats that only `self` refers to.
        #[allow(unsafe_code)]
        unsafe {
            slice::from_raw_parts_mut(host_pointer(&self.0), self.0.numel())
        }
    }

    pub fn into_matrix(self) -> Matrix {
        matrix(self.0)
    }
}

fn host_pointer<E: Element>(tensor: &Tensor) -> *mut E {
    assert!(tensor.device() == tch::Device::Cpu && tensor.kind() == E::KIND);
    assert!(tensor.is_contiguous() && tensor.numel() > 0);
    tensor.data_ptr().cast()
}
