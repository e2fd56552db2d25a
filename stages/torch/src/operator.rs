//! Calls the libtorch operators that tch lacks, by name, through libtorch's stable C interface
//! (`torch/csrc/stable/c/shim.h`). A tensor handle there is what tch holds too: an `at::Tensor*`.
#![allow(unsafe_code)]

use std::{
    ffi::{CStr, c_char, c_void},
    ptr::null_mut,
};

use tch::Tensor;

/// Major and minor version, in the top two bytes.
const LIBTORCH_2_11: u64 = 2 << 56 | 11 << 48;

unsafe extern "C" {
    fn torch_call_dispatcher(
        name: *const c_char,
        overload: *const c_char,
        stack: *mut u64,
        version: u64,
    ) -> i32;
    fn torch_new_list_reserve_size(size: usize, list: *mut *mut c_void) -> i32;
    fn torch_list_push_back(list: *mut c_void, item: u64) -> i32;
    fn aoti_torch_new_tensor_handle(tensor: *const c_void, handle: *mut *mut c_void) -> i32;
    /// C++'s `operator new`, since libtorch frees an optional value with `delete`.
    #[link_name = "_Znwm"]
    fn operator_new(size: usize) -> *mut u64;
}

#[derive(Clone)]
pub enum Argument<'a> {
    Tensor(&'a Tensor),
    Int(i64),
    Float(f64),
    Bool(bool),
    List(Vec<Argument<'a>>),
    Some(&'a Argument<'a>),
    None,
}

impl<'a> Argument<'a> {
    pub fn tensors(tensors: impl IntoIterator<Item = &'a Tensor>) -> Self {
        Self::List(tensors.into_iter().map(Self::Tensor).collect())
    }

    /// The operator takes over whatever this allocates.
    fn encode(&self) -> u64 {
        let mut handle = null_mut();
        // SAFETY: each function gets live pointers of the types that its declaration names.
        unsafe {
            match self {
                Self::Int(value) => return value.cast_unsigned(),
                Self::Float(value) => return value.to_bits(),
                Self::Bool(value) => return (*value).into(),
                Self::None => {}
                Self::Tensor(tensor) => {
                    check(
                        aoti_torch_new_tensor_handle(tensor.as_ptr().cast(), &mut handle),
                        c"tensor",
                    );
                }
                Self::List(items) => {
                    check(torch_new_list_reserve_size(items.len(), &mut handle), c"list");
                    items.iter().for_each(|item| {
                        check(torch_list_push_back(handle, item.encode()), c"list")
                    });
                }
                Self::Some(value) => {
                    let boxed = operator_new(size_of::<u64>());
                    boxed.write(value.encode());
                    handle = boxed.cast();
                }
            }
        }
        handle as u64
    }
}

/// As in tch, a failure is a bug or a lack of memory, and ends the worker. libtorch prints the cause.
fn check(status: i32, what: &CStr) {
    assert!(status == 0, "libtorch failed in {what:?}");
}

/// `arguments` are all those of the operator's schema, with its types, and it returns `N` tensors.
/// That is the schema of libtorch 2.11, which is the only one that the build accepts.
pub(crate) fn call<const N: usize>(name: &CStr, arguments: &[Argument]) -> [Tensor; N] {
    let mut stack: Vec<u64> = arguments.iter().map(Argument::encode).collect();
    stack.resize(stack.len().max(N), 0);
    // SAFETY: the stack matches the schema, and the operator leaves its results at the start of it,
    // as handles that the caller owns.
    unsafe {
        check(
            torch_call_dispatcher(name.as_ptr(), c"".as_ptr(), stack.as_mut_ptr(), LIBTORCH_2_11),
            name,
        );
        std::array::from_fn(|result| Tensor::from_ptr(stack[result] as *mut _))
    }
}
