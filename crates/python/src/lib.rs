//! `zfarray._native`: the calls behind the Python package, which documents them.

#[macro_use]
mod values;

mod archive;
mod array;
mod bytes;
mod checkpoint;
mod error;
mod lattice;
mod quality;
mod select;
mod source;
mod streams;
mod threads;

/// The native half of `zfarray`. It is not part of the package's interface.
// Waiting for other threads before a fork relies on the GIL.
#[pyo3::pymodule(gil_used = true)]
mod _native {
    #[pymodule_export]
    use super::archive::{ArchiveBound, archive_decompress, archive_header};
    #[pymodule_export]
    use super::archive::{archive_compress, archive_compress_stable};
    #[pymodule_export]
    use super::array::Blocks;
    #[pymodule_export]
    use super::checkpoint::{CheckpointFile, checkpoint_write};
    #[pymodule_export]
    use super::quality::{compare, tolerance_for};
    #[pymodule_export]
    use super::streams::{compress_numpy, decompress_numpy};
    #[pymodule_export]
    use super::streams::{zfp_compress, zfp_decompress, zfp_header, zfpy_mode};
    #[pymodule_export]
    use super::threads::{after_fork, before_fork, get_threads, set_threads};

    #[pymodule_export]
    const VERSION: &str = env!("CARGO_PKG_VERSION");
}
