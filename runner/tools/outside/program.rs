pub use crate::providers::Program;
