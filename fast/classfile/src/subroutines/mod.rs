//! Removes `jsr` and `ret`, so that nothing after verification has to know them.
//!
//! An instruction is copied once for each set of return addresses that it can run with. In each copy a `ret`
//! has one target and becomes a `goto`, while a `jsr` pushes null in place of the address.

mod copies;
mod emit;
mod pending;

use std::fmt;

use crate::image::layout::{Header, MethodRow, Span};
use crate::parse::code::traits_of;
use crate::{ClassImage, Code};

/// The most bytes of code that a method may grow to. Nested subroutines multiply.
const MAX_CODE_LENGTH: u32 = 1 << 20;
/// The most steps spent on one method, which also bounds memory.
const MAX_STEPS: usize = 1 << 26;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Refusal {
    TooLarge,
    Unverifiable,
}

/// The steps that are left.
struct Budget(usize);

impl Budget {
    fn spend(&mut self, steps: usize) -> Result<(), Refusal> {
        self.0 = self.0.checked_sub(steps).ok_or(Refusal::TooLarge)?;
        Ok(())
    }
}

/// A method's subroutines could not be inlined. The VM throws a `VerifyError` with this text.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct SubroutineError {
    method: String,
    refusal: Refusal,
}

impl fmt::Display for SubroutineError {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let fault = match self.refusal {
            Refusal::TooLarge => "Subroutines are too large or too deeply nested to inline",
            Refusal::Unverifiable => "Illegal use of jsr or ret",
        };
        write!(formatter, "{fault} in {}", self.method)
    }
}

impl std::error::Error for SubroutineError {}

/// The same class, with the same constants and member indexes, but with no subroutines. A rewritten method
/// may have up to 1 MiB of code; [`Code::original_pc`] maps it back. Verify the class first.
pub fn inline_subroutines(image: &ClassImage) -> Result<ClassImage, SubroutineError> {
    if !image.has_subroutines() {
        return Ok(image.clone());
    }
    let bytes = image.as_bytes();
    let mut buffer = bytes[..bytes.len() - size_of::<Header>()].to_vec();
    let mut rows = Vec::new();
    for method in image.methods() {
        let row = match method.code().filter(|code| code.has_subroutines()) {
            Some(code) => rewrite(code, &mut buffer),
            None => Ok(*method.row),
        };
        rows.push(row.map_err(|refusal| SubroutineError { method: format!("{method:?}"), refusal })?);
    }
    let methods = Span::append(&mut buffer, &rows);
    Ok(ClassImage::seal(buffer, Header { methods, ..*image.header() }))
}

/// Adds the new code and its tables to `buffer`.
fn rewrite(code: Code<'_>, buffer: &mut Vec<u8>) -> Result<MethodRow, Refusal> {
    let body = emit::emit(code, &copies::find(code, &mut Budget(MAX_STEPS))?)?;
    let row = MethodRow {
        traits: traits_of(&body.code),
        code: Span::append(buffer, &body.code),
        handlers: Span::append(buffer, &body.handlers),
        origins: Span::append(buffer, &body.origins),
        ..*code.method().row
    };
    // Offsets in an image have 32 bits.
    i32::try_from(buffer.len()).map(|_| row).map_err(|_| Refusal::TooLarge)
}
