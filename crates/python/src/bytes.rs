//! Compressed bytes on their way from and to Python.
#![allow(unsafe_code)]

use std::io::{self, Write};
use std::mem::MaybeUninit;

use pyo3::buffer::PyUntypedBuffer;
use pyo3::ffi;
use pyo3::prelude::*;
use pyo3::types::PyBytes;

use crate::error::{Result, invalid};
use crate::threads::PARALLEL;

/// Lends the bytes of any contiguous buffer.
pub fn with_bytes<R>(data: &Bound<'_, PyAny>, read: impl FnOnce(&[u8]) -> Result<R>) -> Result<R> {
    if let Ok(bytes) = data.cast::<PyBytes>() {
        return read(bytes.as_bytes());
    }
    let buffer = PyUntypedBuffer::get(data)?;
    if !buffer.is_c_contiguous() {
        return Err(invalid("compressed data must be contiguous"));
    }
    read(match buffer.len_bytes() {
        0 => &[],
        // SAFETY: an exported buffer can be neither freed nor resized. As with NumPy's own calls,
        // it is for the caller to keep other threads from writing to it.
        len => unsafe { std::slice::from_raw_parts(buffer.buf_ptr().cast(), len) },
    })
}

/// A `bytes` object that is filled in place.
pub struct NewBytes<'py> {
    object: Bound<'py, PyAny>,
    capacity: usize,
    written: usize,
}

/// Writes to a [`NewBytes`], with or without the GIL.
pub struct Sink<'a> {
    room: &'a mut [MaybeUninit<u8>],
    written: &'a mut usize,
}

impl<'py> NewBytes<'py> {
    /// The pages that are never written cost only addresses.
    pub fn with_capacity(py: Python<'py>, capacity: usize) -> Result<Self> {
        let length = capacity.try_into().unwrap_or(isize::MAX);
        // SAFETY: a null pointer asks for bytes that the caller fills. The result is new or null.
        let object = unsafe {
            let made = ffi::PyBytes_FromStringAndSize(std::ptr::null(), length);
            Bound::from_owned_ptr_or_err(py, made)?
        };
        let mut bytes = Self {
            object,
            capacity,
            written: 0,
        };
        ask_for_huge_pages(bytes.sink().room);
        Ok(bytes)
    }

    pub fn sink(&mut self) -> Sink<'_> {
        // SAFETY: the object has this many bytes, and nobody else has it.
        let room = unsafe {
            let start = ffi::PyBytes_AsString(self.object.as_ptr());
            std::slice::from_raw_parts_mut(start.cast(), self.capacity)
        };
        let written = &mut self.written;
        Sink { room, written }
    }

    /// The stable ABI cannot shrink an object, so one that is not full is copied.
    pub fn finish(mut self) -> Result<Bound<'py, PyAny>> {
        if self.written == self.capacity {
            return Ok(self.object);
        }
        let (py, written) = (self.object.py(), self.written);
        // SAFETY: that many bytes were written.
        let bytes =
            unsafe { std::slice::from_raw_parts(self.sink().room.as_ptr().cast(), written) };
        to_bytes(py, bytes)
    }
}

impl Write for Sink<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let room = &mut self.room[*self.written..];
        let len = bytes.len().min(room.len());
        // SAFETY: both hold `len` bytes, and `room` is borrowed exclusively.
        unsafe { std::ptr::copy_nonoverlapping(bytes.as_ptr(), room.as_mut_ptr().cast(), len) };
        *self.written += len;
        Ok(len)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

pub fn to_bytes<'py>(py: Python<'py>, bytes: &[u8]) -> Result<Bound<'py, PyAny>> {
    if bytes.len() < 8 * PARALLEL {
        return Ok(PyBytes::new(py, bytes).into_any());
    }
    let mut copy = NewBytes::with_capacity(py, bytes.len())?;
    let mut sink = copy.sink();
    py.detach(|| sink.write_all(bytes)).map_err(PyErr::from)?;
    copy.finish()
}

/// As NumPy does for its arrays. Faulting in small pages can take longer than the coding.
fn ask_for_huge_pages(room: &mut [MaybeUninit<u8>]) {
    const HUGE_PAGE: usize = 2 << 20;
    let lead = room.as_ptr().align_offset(HUGE_PAGE);
    #[cfg(target_os = "linux")]
    if let Some(rest) = room.get_mut(lead..).filter(|rest| rest.len() >= HUGE_PAGE) {
        let len = rest.len() / HUGE_PAGE * HUGE_PAGE;
        // SAFETY: the pages are ours, and this advice changes none of their contents.
        unsafe { libc::madvise(rest.as_mut_ptr().cast(), len, libc::MADV_HUGEPAGE) };
    }
    #[cfg(not(target_os = "linux"))]
    let _ = lead;
}
