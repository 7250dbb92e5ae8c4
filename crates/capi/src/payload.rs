//! An array's blocks as one buffer, which programs written for zfp both read and write.
//!
//! Our blocks lie in many allocations, so the buffer is a copy. If it has changed by the time the
//! values are next used, it replaces them. zfp's programs empty the cache whenever they turn from
//! the values to the buffer, so that is when the copy is brought up to date.

use std::ffi::c_void;
use std::mem::MaybeUninit;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::{Acquire, Release};
use std::sync::{Mutex, MutexGuard, PoisonError};

use zfarray::zfp::{Decoder, Encoder, Header, Mode, Value};
use zfarray::{Array, Float};

use crate::arguments::{answer, required};
use crate::handle::{current, zfarray_array};
use crate::status::{Failure, Outcome, guard, zfarray_status};

#[derive(Default)]
pub struct Payload {
    is_lent: AtomicBool,
    copy: Mutex<Option<Lent>>,
}

struct Lent {
    header: Header,
    /// The mode that the array had as a whole.
    mode: zfarray::Mode,
    bytes: Vec<u8>,
    checksum: u32,
}

impl Payload {
    fn lock(&self) -> MutexGuard<'_, Option<Lent>> {
        self.copy.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn len(&self) -> usize {
        self.lock().as_ref().map_or(0, |copy| copy.bytes.len())
    }
}

/// The stream that the array's blocks make up, if its rate is fixed.
fn fixed_rate<T: Float + Value, const D: usize>(array: &Array<T, D>) -> Option<Header> {
    let mode = (array.zfp_mode()).filter(|mode| matches!(mode, Mode::Rate(_)))?;
    Some(Header {
        value_type: T::TYPE,
        shape: array.shape().to_vec(),
        mode,
    })
}

fn stored_size<T: Float + Value, const D: usize>(array: &Array<T, D>) -> zfarray::Result<usize> {
    let Some(Header { shape, mode, .. }) = fixed_rate(array) else {
        let memory = array.memory();
        return Ok(memory.compressed() - memory.slack);
    };
    Encoder::new(mode).without_header().max_size::<T>(&shape)
}

fn export<T: Float + Value, const D: usize>(
    array: &mut Array<T, D>,
) -> zfarray::Result<Option<(Header, Vec<u8>)>> {
    array.flush();
    let encode = |header: Header| {
        let encoder = Encoder::new(header.mode).without_header();
        Ok((header, encoder.compress_array(array)?))
    };
    fixed_rate(array).map(encode).transpose()
}

fn import<T: Float + Value, const D: usize>(
    array: &mut Array<T, D>,
    copy: &Lent,
) -> zfarray::Result<()> {
    if array.shape() != *copy.header.shape || array.mode() != copy.mode {
        // The array has moved on to another shape or rate, and the buffer is no longer its own.
        return Ok(());
    }
    let decoder = Decoder::new().without_header(copy.header.clone());
    let mut new = (decoder.limit(usize::MAX)).decompress_array(&copy.bytes, None)?;
    new.set_missing(array.missing());
    if new.cache_budget() != array.cache_budget() {
        new.set_cache_budget(array.cache_budget());
    }
    *array = new;
    Ok(())
}

impl zfarray_array {
    #[inline]
    pub fn take_back_payload(&self) -> Outcome {
        match self.payload.is_lent.load(Acquire) {
            true => self.import_if_changed(),
            false => Ok(()),
        }
    }

    #[cold]
    pub fn import_if_changed(&self) -> Outcome {
        let mut copy = self.payload.lock();
        if let Some(copy) = copy.as_mut() {
            let checksum = crc32fast::hash(&copy.bytes);
            if std::mem::replace(&mut copy.checksum, checksum) != checksum {
                typed!(self, lender => lender.with_array(|array| import(array, copy)))?;
            }
        }
        self.payload.is_lent.store(false, Release);
        Ok(())
    }

    /// Lends an earlier copy again, up to date, if the blocks are still a stream of its kind.
    pub fn renew_payload(&self) -> Outcome {
        let mut copy = self.payload.lock();
        if let Some(copy) = copy.as_mut()
            && let Some((header, bytes)) = typed!(self, lender => lender.with_array(export))?
            && header == copy.header
        {
            copy.mode = typed!(self, lender => lender.inspect(Array::mode));
            copy.bytes.copy_from_slice(&bytes);
            copy.checksum = crc32fast::hash(&bytes);
            self.payload.is_lent.store(true, Release);
        }
        Ok(())
    }
}

/// Gives the size of zfarray_compressed_data(). Any other array is flushed, and gives the size of
/// its blocks with their index and exceptions.
#[unsafe(no_mangle)]
pub extern "C" fn zfarray_compressed_size(
    array: Option<&zfarray_array>,
    result: Option<&mut MaybeUninit<usize>>,
) -> zfarray_status {
    let size = || {
        typed!(required(array, "the array")?, lender => {
            if lender.inspect(fixed_rate).is_none() {
                lender.flush()?;
            }
            Ok(lender.inspect(stored_size)?)
        })
    };
    guard(|| answer(result, size))
}

/// Flushes, and lends a copy of the blocks as a zfp stream without a header. The array must have
/// one rate, and no NaN or other exception.
///
/// What is written to the copy before the array's values are next used replaces them. After that,
/// zfarray_flush() and zfarray_discard() bring the two into step again: a copy that was written
/// replaces the values, and any other is renewed. It keeps its address until this is called for
/// another size or the handle is freed.
#[unsafe(no_mangle)]
pub extern "C" fn zfarray_compressed_data(
    array: Option<&zfarray_array>,
    result: Option<&mut MaybeUninit<*mut c_void>>,
) -> zfarray_status {
    let lend = || {
        let array = current(array)?;
        let Some((header, mut bytes)) = typed!(array, lender => lender.with_array(export))? else {
            return Err(Failure::invalid(
                "only an array with one rate, and without NaN, infinities or fill values, is a \
                 plain zfp stream; save or serialise this one as a .zfa file",
            ));
        };
        let mut slot = array.payload.lock();
        // Pointers from an earlier call stay good, as they do in zfp.
        if let Some(mut old) = slot.take().filter(|old| old.bytes.len() == bytes.len()) {
            old.bytes.copy_from_slice(&bytes);
            bytes = old.bytes;
        }
        let checksum = crc32fast::hash(&bytes);
        let copy = slot.insert(Lent {
            header,
            mode: typed!(array, lender => lender.inspect(Array::mode)),
            bytes,
            checksum,
        });
        array.payload.is_lent.store(true, Release);
        Ok(copy.bytes.as_mut_ptr().cast())
    };
    guard(|| answer(result, lend))
}
