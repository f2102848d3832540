//! The records of an HPROF file, and the file behind them.

use std::ffi::{CStr, c_char, c_int};
use std::fs::File;
use std::io::{self, Write};
use std::ptr;

use crate::boot::launch;

const BLOCK: usize = 1 << 20;
const SEGMENT: u8 = 0x1c;

crate::c_functions! {
    struct Zip {
        ZIP_GZip_InitParams: fn(length: usize, room: *mut usize, scratch: *mut usize, level: c_int) -> *const c_char;
        ZIP_GZip_Fully: fn(
            input: *const u8,
            length: usize,
            output: *mut u8,
            room: usize,
            scratch: *mut u8,
            scratch_length: usize,
            level: c_int,
            comment: *const c_char,
            error: *mut *const c_char
        ) -> usize;
    }
}

/// The JDK's compressor. Each block becomes a member of a gzip file.
pub struct Gzip {
    zip: Zip,
    level: c_int,
}

impl Gzip {
    pub fn new(level: i64) -> Result<Self, String> {
        if !(1..=9).contains(&level) {
            return Err(format!("Compression level out of range (1-9): {level}"));
        }
        Ok(Self { zip: Zip::load(&launch().jdk.library("zip"))?, level: level as c_int })
    }

    fn compress(&self, block: &[u8]) -> io::Result<Vec<u8>> {
        let (mut room, mut scratch_length) = (0, 0);
        // SAFETY: the buffers have the sizes that the library asked for, and its errors are C strings.
        unsafe {
            let mut error =
                (self.zip.ZIP_GZip_InitParams)(block.len(), &mut room, &mut scratch_length, self.level);
            let (mut output, mut scratch) = (vec![0; room], vec![0; scratch_length]);
            if error.is_null() {
                let (to, scratch) = (output.as_mut_ptr(), scratch.as_mut_ptr());
                let compress = self.zip.ZIP_GZip_Fully;
                room = compress(
                    block.as_ptr(),
                    block.len(),
                    to,
                    room,
                    scratch,
                    scratch_length,
                    self.level,
                    ptr::null(),
                    &mut error,
                );
            }
            output.truncate(room);
            if error.is_null() {
                Ok(output)
            } else {
                Err(io::Error::other(CStr::from_ptr(error).to_string_lossy()))
            }
        }
    }
}

/// After a failure it takes all and writes nothing, and [`finish`](Self::finish) tells.
pub struct Output {
    file: File,
    gzip: Option<Gzip>,
    buffer: Vec<u8>,
    /// Where in the buffer the contents of a segment start, whose length is yet to be filled in.
    open_segment: Option<usize>,
    written: io::Result<usize>,
}

impl Output {
    pub fn new(file: File, gzip: Option<Gzip>) -> Self {
        Self { file, gzip, buffer: Vec::with_capacity(2 * BLOCK), open_segment: None, written: Ok(0) }
    }

    #[inline]
    pub fn bytes(&mut self, bytes: &[u8]) -> &mut Self {
        self.buffer.extend_from_slice(bytes);
        if self.buffer.len() >= BLOCK && self.open_segment.is_none() {
            self.flush();
        }
        self
    }

    #[inline]
    pub fn u8(&mut self, value: u8) -> &mut Self {
        self.bytes(&[value])
    }

    #[inline]
    pub fn u16(&mut self, value: u16) -> &mut Self {
        self.bytes(&value.to_be_bytes())
    }

    #[inline]
    pub fn u32(&mut self, value: u32) -> &mut Self {
        self.bytes(&value.to_be_bytes())
    }

    #[inline]
    pub fn id(&mut self, value: usize) -> &mut Self {
        self.bytes(&(value as u64).to_be_bytes())
    }

    /// Starts a record, which `length` bytes must follow.
    pub fn record(&mut self, tag: u8, length: usize) -> &mut Self {
        self.close_segment();
        self.buffer.extend([tag, 0, 0, 0, 0].into_iter().chain((length as u32).to_be_bytes()));
        self
    }

    /// Starts an item of the heap that is at most a block long.
    #[inline]
    pub fn item(&mut self, tag: u8) -> &mut Self {
        if self.buffer.len() >= BLOCK {
            self.close_segment();
            self.flush();
        }
        if self.open_segment.is_none() {
            self.open_segment = Some(self.record(SEGMENT, 0).buffer.len());
        }
        self.u8(tag)
    }

    /// Starts an item of the heap, which `length` bytes must follow. A long one has a segment to itself.
    #[inline]
    pub fn sized_item(&mut self, tag: u8, length: usize) -> &mut Self {
        if length < BLOCK { self.item(tag) } else { self.record(SEGMENT, 1 + length).u8(tag) }
    }

    fn close_segment(&mut self) {
        if let Some(start) = self.open_segment.take() {
            let length = (self.buffer.len() - start) as u32;
            self.buffer[start - 4..start].copy_from_slice(&length.to_be_bytes());
        }
    }

    fn flush(&mut self) {
        if let (Ok(before), false) = (self.written.as_ref().copied(), self.buffer.is_empty()) {
            let compressed = self.gzip.as_ref().map(|gzip| gzip.compress(&self.buffer)).transpose();
            self.written = compressed.and_then(|compressed| {
                let bytes = compressed.as_ref().unwrap_or(&self.buffer);
                self.file.write_all(bytes).map(|()| before + bytes.len())
            });
        }
        self.buffer.clear();
    }

    /// The size of the file.
    pub fn finish(mut self) -> io::Result<usize> {
        self.close_segment();
        self.flush();
        self.written
    }
}
