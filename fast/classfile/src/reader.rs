//! Big-endian reading.

/// The input ended early.
pub(crate) struct Truncated;

/// Reads input that has not been checked yet. Positions count from the start of the whole input.
#[derive(Clone)]
pub(crate) struct Reader<'a> {
    rest: &'a [u8],
    end: usize,
}

impl<'a> Reader<'a> {
    pub fn new(bytes: &'a [u8]) -> Self {
        Self { rest: bytes, end: bytes.len() }
    }

    pub fn position(&self) -> u32 {
        (self.end - self.rest.len()) as u32
    }

    pub fn remaining(&self) -> usize {
        self.rest.len()
    }

    #[inline]
    pub fn take(&mut self, length: usize) -> Result<&'a [u8], Truncated> {
        self.rest.split_off(..length).ok_or(Truncated)
    }

    /// Skips `length` bytes and returns a reader of just those.
    #[inline]
    pub fn section(&mut self, length: usize) -> Result<Self, Truncated> {
        let rest = self.take(length)?;
        Ok(Self { rest, end: self.position() as usize })
    }

    #[inline]
    pub fn u8(&mut self) -> Result<u8, Truncated> {
        Ok(self.take(1)?[0])
    }

    #[inline]
    pub fn u16(&mut self) -> Result<u16, Truncated> {
        Ok(u16_at(self.take(2)?, 0))
    }

    #[inline]
    pub fn u32(&mut self) -> Result<u32, Truncated> {
        Ok(u32_at(self.take(4)?, 0))
    }
}

#[inline]
pub(crate) fn array_at<const N: usize>(bytes: &[u8], at: usize) -> [u8; N] {
    bytes[at..at + N].try_into().expect("the slice has N bytes")
}

#[inline]
pub(crate) fn u16_at(bytes: &[u8], at: usize) -> u16 {
    u16::from_be_bytes(array_at(bytes, at))
}

#[inline]
pub(crate) fn u32_at(bytes: &[u8], at: usize) -> u32 {
    u32::from_be_bytes(array_at(bytes, at))
}

/// The rows of `N` 16-bit numbers in `bytes`.
pub(crate) fn rows<const N: usize>(bytes: &[u8]) -> impl ExactSizeIterator<Item = [u16; N]> + Clone {
    bytes.chunks_exact(2 * N).map(|row| std::array::from_fn(|column| u16_at(row, 2 * column)))
}

/// The rows of a checked table that starts with its 16-bit row count. No bytes at all are an empty table.
pub(crate) fn counted_rows<const N: usize>(table: &[u8]) -> impl ExactSizeIterator<Item = [u16; N]> + Clone {
    rows(if table.is_empty() { table } else { &table[2..][..2 * N * usize::from(u16_at(table, 0))] })
}
