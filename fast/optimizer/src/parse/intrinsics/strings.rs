//! The helpers of strings.

use abi::BasicType;
use ir::{Access, Storage, Value};

use super::{Call, Parser, Step};

/// A character of a byte array that holds UTF-16.
const WIDE_CHARACTER: Access =
    Access { storage: Storage::U16, scale: Some(1), ..Access::element(BasicType::Byte) };

impl Parser<'_, '_, '_> {
    pub(super) fn string_intrinsic(&mut self, call: Call<'_>) -> Option<Step<Value>> {
        // Their callers have checked the bounds.
        Some(match (call.name, call.arguments) {
            ("getChar", &[array, _]) => {
                self.check_not_null(array).map(|()| self.load(WIDE_CHARACTER, call.arguments))
            }
            ("putChar", &[array, _, _]) => self.check_not_null(array).map(|()| {
                self.store(WIDE_CHARACTER, call.arguments);
                Value::NONE
            }),
            _ => return None,
        })
    }
}
