//! One module for each subcommand: its arguments, and what it does with them.

pub mod compare;
pub mod compress;
pub mod decompress;
pub mod info;
pub mod map;
pub mod sweep;
pub mod verify;
pub mod zfp;
