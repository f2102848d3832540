//! The constant-pool indexes in annotations (JVMS 4.7.16 to 4.7.22). Malformed annotations are no format error.

use crate::reader::{Reader, Truncated};

/// Deeper element values end a walk, which bounds the recursion.
const MAX_NESTING: u32 = 32;

/// What the body of an attribute holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Form {
    Plain,
    OfParameters,
    OfTypes,
    /// That of `AnnotationDefault`.
    Default,
}

/// The body with what `renumber` gives for each index, up to its first fault.
pub fn renumbered(form: Form, body: &[u8], mut renumber: impl FnMut(u16) -> u16) -> Vec<u8> {
    let mut copy = body.to_vec();
    let visit =
        |position: usize, index| copy[position..][..2].copy_from_slice(&renumber(index).to_be_bytes());
    _ = Walk { input: Reader::new(body), visit }.attribute(form);
    copy
}

/// Reads past annotations, and gives the position and value of each index to `visit`.
pub(crate) struct Walk<'a, V> {
    pub input: Reader<'a>,
    pub visit: V,
}

impl<V: FnMut(usize, u16)> Walk<'_, V> {
    fn attribute(&mut self, form: Form) -> Result<(), Truncated> {
        match form {
            Form::Plain => (0..self.input.u16()?).try_for_each(|_| self.annotation(0).map(drop)),
            Form::OfParameters => (0..self.input.u8()?).try_for_each(|_| self.attribute(Form::Plain)),
            Form::OfTypes => (0..self.input.u16()?).try_for_each(|_| self.type_annotation()),
            Form::Default => self.element_value(0),
        }
    }

    fn index(&mut self) -> Result<u16, Truncated> {
        let position = self.input.position() as usize;
        self.input.u16().inspect(|&index| (self.visit)(position, index))
    }

    /// Gives its `type_index`.
    pub fn annotation(&mut self, depth: u32) -> Result<u16, Truncated> {
        let type_index = self.index()?;
        for _ in 0..self.input.u16()? {
            self.index()?;
            self.element_value(depth + 1)?;
        }
        Ok(type_index)
    }

    fn element_value(&mut self, depth: u32) -> Result<(), Truncated> {
        match self.input.u8()? {
            _ if depth > MAX_NESTING => Err(Truncated),
            b'@' => self.annotation(depth).map(drop),
            b'[' => (0..self.input.u16()?).try_for_each(|_| self.element_value(depth + 1)),
            b'e' => self.index().and_then(|_| self.index()).map(drop),
            _ => self.index().map(drop),
        }
    }

    fn type_annotation(&mut self) -> Result<(), Truncated> {
        let target_length = match self.input.u8()? {
            0x13..=0x15 => 0,
            0x00 | 0x01 | 0x16 => 1,
            0x10..=0x12 | 0x17 | 0x42..=0x46 => 2,
            0x47..=0x4b => 3,
            0x40 | 0x41 => 6 * usize::from(self.input.u16()?),
            _ => return Err(Truncated),
        };
        self.input.take(target_length)?;
        let path_length = self.input.u8()?;
        self.input.take(2 * usize::from(path_length))?;
        self.annotation(0).map(drop)
    }
}
