#![allow(clippy::unwrap_used)]

mod suite;

fn backend() -> termflow_neural::backend::Flex {
    termflow_neural::backend::Flex
}
