//! Strings.

use std::ffi::{CStr, c_void};
use std::ops::Range;

use classfile::mutf8;
use vm::object::strings::storage;
use vm::{Local, Result, Scope};

use super::{IsCopy, functions, items, region};
use crate::export::Unused;

fn length(cx: &Scope, string: Local<'_>) -> usize {
    let (value, is_wide) = storage(cx, string);
    value.map_or(0, |value| value.len() >> u8::from(is_wide))
}

/// Takes time for the part alone, however long the string is.
fn part(cx: &Scope, string: Local<'_>, start: i32, count: i32) -> Result<Vec<u16>> {
    let outside = || cx.throw_plain("java/lang/StringIndexOutOfBoundsException");
    let Range { start, end } = region(start, count, length(cx, string)).ok_or_else(outside)?;
    Ok(match storage(cx, string) {
        (None, _) => Vec::new(),
        (Some(value), false) => (start..end).map(|index| value.get::<u8>(index).into()).collect(),
        (Some(value), true) => (start..end)
            .map(|index| u16::from_ne_bytes([value.get(2 * index), value.get(2 * index + 1)]))
            .collect(),
    })
}

functions! {
    pub fn NewString(cx, units: *const u16, length: i32) -> Local<'s> {
        // SAFETY: the caller passes that many units.
        cx.string_from_utf16(unsafe { items(units, length) })
    }

    pub fn NewStringUTF(cx, text: Option<&'s CStr>) -> Option<Local<'s>> {
        text.map(|text| cx.string_from_mutf8(text.to_bytes())).transpose()
    }

    pub fn GetStringLength(cx, string: Local<'s>) -> i32 {
        Ok(length(cx, string) as i32)
    }

    pub fn GetStringUTFLength(cx, string: Local<'s>) -> i32 {
        Ok(cx.mutf8_of(string).len().try_into().unwrap_or(i32::MAX))
    }

    pub fn GetStringUTFLengthAsLong(cx, string: Local<'s>) -> i64 {
        Ok(cx.mutf8_of(string).len() as i64)
    }

    pub fn GetStringChars(cx, string: Local<'s>, is_copy: IsCopy) -> *mut u16 {
        is_copy.copy(cx, &cx.utf16_of(string))
    }

    pub fn GetStringUTFChars(cx, string: Local<'s>, is_copy: IsCopy) -> *mut u8 {
        is_copy.copy(cx, &cx.mutf8_of(string))
    }

    pub fn GetStringRegion(cx, string: Local<'s>, start: i32, count: i32, buffer: *mut u16) {
        let units = part(cx, string, start, count)?;
        // SAFETY: the caller's buffer has room for the region.
        unsafe { buffer.copy_from_nonoverlapping(units.as_ptr(), units.len()) };
        Ok(())
    }

    pub fn GetStringUTFRegion(cx, string: Local<'s>, start: i32, count: i32, buffer: *mut u8) {
        let is_whole = start == 0 && count as usize == length(cx, string);
        let mut text = if is_whole { cx.mutf8_of(string) } else { mutf8::from_utf16(part(cx, string, start, count)?) };
        // The specification promises no terminator, but HotSpot writes one and the JDK relies on it.
        text.push(0);
        if !buffer.is_null() {
            // SAFETY: the caller's buffer has room for the region and the terminator.
            unsafe { buffer.copy_from_nonoverlapping(text.as_ptr(), text.len()) };
        }
        Ok(())
    }

    pub fn ReleaseStringChars(_, _string: Unused, copy: *mut c_void) {
        // SAFETY: the copy is null or one that `IsCopy::copy` allocated.
        unsafe { libc::free(copy) };
        Ok(())
    }
}
