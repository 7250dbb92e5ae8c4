//! The chunk coder behind `zfarray::archive`: pure functions between boxes of values and bytes.
//!
//! This crate is an implementation detail, and its interface follows the needs of `zfarray`. Values
//! are placed on a grid, predicted from their neighbours, and the residuals entropy coded. The
//! bytes are the same on every back end.

#[macro_use]
mod dispatch;

mod chunk;
mod entropy;
mod predict;
mod survey;
mod word;

pub use chunk::{Limit, Scratch};
pub use predict::Shape;
pub use survey::Extremes;

/// What is wrong with the bytes of a chunk.
#[derive(Clone, Copy, Debug)]
pub struct Damaged(pub &'static str);

type Result<T> = std::result::Result<T, Damaged>;

/// `f32` or `f64`. No call is generic, so all loops are compiled here, once and optimised.
///
/// `missing` is a value to keep exactly and to leave out of predictions, or NaN for none.
pub trait Coded: Sized {
    /// Codes a chunk of up to 2^24 values, in at most one byte more than they take.
    fn encode_chunk(
        values: &[Self],
        shape: Shape,
        limit: Limit,
        missing: f64,
        scratch: &mut Scratch,
    ) -> Vec<u8>;

    /// Decodes a chunk, in a time that its shape bounds whatever the bytes are.
    fn decode_chunk(
        bytes: &[u8],
        shape: Shape,
        scratch: &mut Scratch,
        values: &mut [Self],
    ) -> Result<()>;

    /// The extremes of the finite values, and then those of the values strictly between them.
    fn survey(values: &[Self], missing: f64) -> [Extremes; 2];
}

macro_rules! impl_coded {
    ($float:ty) => {
        impl Coded for $float {
            #[inline(never)]
            fn encode_chunk(
                values: &[Self],
                shape: Shape,
                limit: Limit,
                missing: f64,
                scratch: &mut Scratch,
            ) -> Vec<u8> {
                chunk::encode(values, shape, limit, missing, scratch)
            }

            #[inline(never)]
            fn decode_chunk(
                bytes: &[u8],
                shape: Shape,
                scratch: &mut Scratch,
                values: &mut [Self],
            ) -> Result<()> {
                chunk::decode(bytes, shape, scratch, values)
            }

            #[inline(never)]
            fn survey(values: &[Self], missing: f64) -> [Extremes; 2] {
                let outer = Extremes::FINITE.narrow(values, missing);
                [outer, outer.inside::<Self>().narrow(values, missing)]
            }
        }
    };
}

impl_coded!(f32);
impl_coded!(f64);
