//! Compressed arrays in the device's memory.

use std::sync::OnceLock;

use zfarray::coded::{Builder, Pieces};
use zfarray::{Array, Float, Mode, Result, zfp};

use crate::buffer::Buffer;
use crate::gpu::{Gpu, Piece, check_len};
use crate::slab::{Slab, Values};

/// A compressed array in the device's memory.
pub struct DeviceArray<T: Float, const D: usize> {
    gpu: Gpu,
    shape: [usize; D],
    mode: Mode,
    slabs: Vec<(Piece, Slab)>,
    origin: Origin<T, D>,
}

enum Origin<T: Float, const D: usize> {
    Encoded {
        /// The values of each slab's flawed blocks, which the host must mend.
        flawed_cells: Vec<Vec<T>>,
        /// The slabs after that, once they have had to be decoded.
        mended: OnceLock<Vec<(Piece, Slab)>>,
    },
    /// The host keeps the original, since the device holds only what decoding needs.
    Uploaded(Box<Array<T, D>>),
}

impl Gpu {
    /// Compresses row-major values that are on the device, and leaves the result there. `mode` is a
    /// [rate](Mode::Rate) or an [accuracy](Mode::Accuracy).
    ///
    /// # Errors
    /// If the shape does not match the buffer or has over three axes, the mode is not valid, or the
    /// device fails.
    pub fn encode<T: Float, const D: usize>(
        &self,
        shape: [usize; D],
        values: &Buffer<T>,
        mode: Mode,
    ) -> Result<DeviceArray<T, D>> {
        let coder = self.coder::<T>(mode, D)?;
        check_len(&shape, values.len())?;
        let (mut slabs, mut flawed_cells) = (Vec::new(), Vec::new());
        for piece in self.pieces(&coder, &shape)? {
            let values = Values::within(values.handle(), &shape, &piece);
            let slab = coder.encode(&values)?;
            flawed_cells.push(coder.flawed_cells(&slab, &values)?);
            slabs.push((piece, slab));
        }
        self.device.wait()?;
        Ok(DeviceArray {
            gpu: self.clone(),
            shape,
            mode,
            slabs,
            origin: Origin::Encoded {
                flawed_cells,
                mended: OnceLock::new(),
            },
        })
    }

    /// Copies an array to the device in compressed form, with the values that it holds after a flush.
    ///
    /// # Errors
    /// If its mode is neither a rate nor an accuracy, it has four axes, or the device fails.
    pub fn upload_array<T: Float, const D: usize>(
        &self,
        array: &Array<T, D>,
    ) -> Result<DeviceArray<T, D>> {
        let mut settled = array.clone();
        settled.flush();
        self.adopt(settled)
    }

    /// Copies a fixed-rate zfp stream with a full header to the device, in compressed form.
    ///
    /// # Errors
    /// As for [`Array::from_zfp`], or if the rate is not fixed or the device fails.
    pub fn upload_zfp<T: Float + zfp::Value, const D: usize>(
        &self,
        stream: &[u8],
    ) -> Result<DeviceArray<T, D>> {
        let rate = zfp::Header::read(stream)?.fixed_rate()?;
        self.adopt(zfp::Decoder::new().decompress_array(stream, Some(rate))?)
    }

    fn adopt<T: Float, const D: usize>(&self, array: Array<T, D>) -> Result<DeviceArray<T, D>> {
        Ok(DeviceArray {
            gpu: self.clone(),
            shape: array.shape(),
            mode: array.mode(),
            slabs: self.upload_slabs(&array)?,
            origin: Origin::Uploaded(Box::new(array)),
        })
    }

    fn upload_slabs<T: Float, const D: usize>(
        &self,
        array: &Array<T, D>,
    ) -> Result<Vec<(Piece, Slab)>> {
        let (coder, blocks) = (self.coder::<T>(array.mode(), D)?, Pieces::new(array)?);
        let upload = |piece: Piece| Ok((piece.clone(), coder.upload(&blocks.get(&piece)?)?));
        let slabs = self.pieces(&coder, &array.shape())?.into_iter().map(upload);
        let slabs = slabs.collect::<Result<_>>()?;
        self.device.wait().map(|()| slabs)
    }
}

impl<T: Float, const D: usize> DeviceArray<T, D> {
    /// The length of each axis.
    pub fn shape(&self) -> [usize; D] {
        self.shape
    }

    /// The mode that it was compressed in.
    pub fn mode(&self) -> Mode {
        self.mode
    }

    /// The bytes that it holds on the device.
    pub fn device_bytes(&self) -> usize {
        let mended = match &self.origin {
            Origin::Encoded { mended, .. } => mended.get(),
            Origin::Uploaded(_) => None,
        };
        let slabs = self.slabs.iter().chain(mended.into_iter().flatten());
        slabs.map(|(_, slab)| slab.bytes()).sum()
    }

    /// Decompresses into a new buffer.
    ///
    /// # Errors
    /// If the device has no buffer of that size, or fails.
    pub fn decode(&self) -> Result<Buffer<T>> {
        let mut values = self.gpu.allocate(self.shape.iter().product())?;
        self.decode_into(&mut values).map(|()| values)
    }

    /// Decompresses into `values`, in row-major order.
    ///
    /// # Errors
    /// If the buffer has another length, or the device fails.
    pub fn decode_into(&self, values: &mut Buffer<T>) -> Result<()> {
        check_len(&self.shape, values.len())?;
        let coder = self.gpu.coder::<T>(self.mode, D)?;
        for (piece, slab) in self.sound_slabs()? {
            coder.decode(slab, &Values::within(values.handle(), &self.shape, piece))?;
        }
        self.gpu.device.wait()
    }

    /// The slabs, with any flawed blocks mended.
    fn sound_slabs(&self) -> Result<&[(Piece, Slab)]> {
        let is_flawed = self.slabs.iter().any(|(_, slab)| !slab.flawed.is_empty());
        let (Origin::Encoded { mended, .. }, true) = (&self.origin, is_flawed) else {
            return Ok(&self.slabs);
        };
        if let Some(slabs) = mended.get() {
            return Ok(slabs);
        }
        let slabs = self.gpu.upload_slabs(&self.to_array()?)?;
        Ok(mended.get_or_init(|| slabs))
    }

    /// Copies the blocks to the host. The array has the bytes that [`Array::from_slice`] gives.
    ///
    /// # Errors
    /// If memory runs out, or the device fails.
    pub fn to_array(&self) -> Result<Array<T, D>> {
        let flawed_cells = match &self.origin {
            Origin::Encoded { flawed_cells, .. } => flawed_cells,
            Origin::Uploaded(array) => return Ok(Array::clone(array)),
        };
        let coder = self.gpu.coder::<T>(self.mode, D)?;
        let mut builder = Builder::new(self.shape, self.mode)?;
        for ((piece, slab), cells) in self.slabs.iter().zip(flawed_cells) {
            builder.push_cells(piece, &coder.download(slab)?, cells)?;
        }
        builder.finish()
    }

    /// The stream that [`Array::to_zfp`] gives. At a fixed rate and without NaN or infinities, it
    /// holds the device's own bits.
    ///
    /// # Errors
    /// As for [`to_array`](Self::to_array) and [`Array::to_zfp`].
    pub fn to_zfp(&self) -> Result<Vec<u8>>
    where
        T: zfp::Value,
    {
        self.to_array()?.to_zfp()
    }
}
