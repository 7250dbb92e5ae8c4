//! Making an array from pieces, for values that never lie in one slice.

use std::ops::Range;

use super::Array;
use crate::element::{Element, scalars};
use crate::error::Result;
use crate::mode::Mode;
use crate::shape::Progress;
use crate::store::{Appender, Segment, Settings, Store};

/// Compresses an array piece by piece, to the values that [`Array::from_slice`] would hold.
///
/// ```
/// use zfarray::{ArrayBuilder, Mode};
///
/// let mut builder = ArrayBuilder::<f32, 2>::new([8, 100], Mode::Lossless, None)?;
/// for (number, piece) in zfarray::file::pieces(&[8, 100], 400)?.enumerate() {
///     builder.push(&piece, &[number as f32; 400])?;
/// }
/// assert_eq!(builder.finish()?.get([5, 0]), Some(1.0));
/// # Ok::<(), zfarray::Error>(())
/// ```
pub struct ArrayBuilder<T: Element, const D: usize> {
    settings: Settings<T::Scalar, D>,
    appender: Appender<T::Scalar>,
    progress: Progress,
    segments: Vec<Segment<T::Scalar>>,
}

impl<T: Element, const D: usize> ArrayBuilder<T, D> {
    /// Starts an array, with a [missing value](Array::set_missing) or none.
    ///
    /// # Errors
    /// As for [`Array::zeros`].
    pub fn new(shape: [usize; D], mode: Mode, missing: Option<T::Scalar>) -> Result<Self> {
        let settings = Settings {
            missing,
            ..Settings::new(shape, mode)?
        };
        Ok(Self {
            settings,
            appender: Appender::new(Store::<T, D>::segmenting(&settings), mode, missing),
            progress: Progress::new(&shape)?,
            segments: Store::<T, D>::room_for_segments(settings)?,
        })
    }

    /// Compresses the next of the array's [pieces](crate::file::pieces), on the current rayon pool.
    ///
    /// # Errors
    /// If `region` is not a next piece, or `values` has another length.
    pub fn push(&mut self, region: &[Range<usize>], values: &[T]) -> Result<()> {
        let (tile, blocks) = self.progress.piece(region, values.len())?;
        self.progress.blocks = blocks.end;
        let segments = self.appender.append(blocks, &tile, scalars(values), None);
        self.segments.extend(segments);
        Ok(())
    }

    /// The array.
    ///
    /// # Errors
    /// If pieces are missing.
    pub fn finish(self) -> Result<Array<T, D>> {
        self.progress.finish()?;
        let store = Store::from_segments(self.settings, self.segments);
        Ok(Array::from_store(store))
    }
}
