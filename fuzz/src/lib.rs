//! What the fuzz targets share.

pub mod engine;
pub mod host;
mod runner;
pub mod value;
