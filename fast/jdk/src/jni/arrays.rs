//! Arrays. An array knows its element size, so one function serves every primitive type.

use std::ops::Range;
use std::ptr;

use classfile::descriptor;
use vm::object::{Array, Primitive};
use vm::{Class, ClassRef, Local, Result, Scope, error, vm};

use super::{IsCopy, functions, region};

/// The modes of releasing elements.
const COMMIT: i32 = 1;
const ABORT: i32 = 2;

/// The bytes of a primitive array's `elements`, until the next safepoint.
fn bytes(array: Array<'_>, elements: Range<usize>) -> *mut [u8] {
    assert!(array.element_type() != abi::BasicType::Reference, "the array is primitive");
    let shift = array.class().header().element_shift;
    let start = array.address() + abi::object::ARRAY_ELEMENTS as usize + (elements.start << shift);
    ptr::slice_from_raw_parts_mut(ptr::with_exposed_provenance_mut(start), elements.len() << shift)
}

fn checked_bytes(cx: &Scope, array: Array<'_>, start: i32, count: i32) -> Result<*mut [u8]> {
    let length = array.len();
    region(start, count, length).map(|elements| bytes(array, elements)).ok_or_else(|| {
        let end = i64::from(start) + i64::from(count);
        let message = match count {
            ..0 => format!("Length {count} is negative"),
            _ => format!("Array region {start}..{end} out of bounds for length {length}"),
        };
        cx.throw(error::ARRAY_INDEX, message)
    })
}

fn checked_index(cx: &Scope, array: Array<'_>, index: i32) -> Result<usize> {
    let outside =
        || cx.throw(error::ARRAY_INDEX, format!("Index {index} out of bounds for length {}", array.len()));
    region(index, 1, array.len()).map(|elements| elements.start).ok_or_else(outside)
}

functions! {
    pub fn GetArrayLength(_, array: Array<'s>) -> i32 {
        Ok(array.len() as i32)
    }

    pub fn NewArray<T: Primitive>(cx, length: i32) -> Array<'s> {
        cx.new_array(Class::primitive(Some(T::TYPE)).array_class(cx)?, length)
    }

    pub fn NewObjectArray(cx, length: i32, component: ClassRef, initial: Option<Local<'s>>) -> Array<'s> {
        component.element().initialize(cx)?;
        let array = cx.new_array(component.array_class(cx)?, length)?;
        if initial.is_some() {
            (0..array.len()).for_each(|index| array.set_reference(index, initial));
        }
        Ok(array)
    }

    pub fn GetObjectArrayElement(cx, array: Array<'s>, index: i32) -> Option<Local<'s>> {
        Ok(array.reference(cx, checked_index(cx, array, index)?))
    }

    pub fn SetObjectArrayElement(cx, array: Array<'s>, index: i32, value: Option<Local<'s>>) {
        let index = checked_index(cx, array, index)?;
        if let (Some(value), Some(component)) = (value, array.class().component())
            && !value.is_instance_of(component)
        {
            let (element, inner) = (component.element(), "[]".repeat(descriptor::dimensions(component.name())));
            let message = format!("type mismatch: can not store {} to {element}[{index}]{inner}", value.class());
            return Err(cx.throw(error::ARRAY_STORE, message));
        }
        array.set_reference(index, value);
        Ok(())
    }

    pub fn GetArrayRegion(cx, array: Array<'s>, start: i32, count: i32, buffer: *mut u8) {
        let source = checked_bytes(cx, array, start, count)?;
        // SAFETY: the region is in the array, and the caller's buffer is as large.
        unsafe { buffer.copy_from(source.cast(), source.len()) };
        Ok(())
    }

    pub fn SetArrayRegion(cx, array: Array<'s>, start: i32, count: i32, buffer: *const u8) {
        let target = checked_bytes(cx, array, start, count)?;
        // SAFETY: the region is in the array, and the caller's buffer is as large.
        unsafe { buffer.copy_to(target.cast(), target.len()) };
        Ok(())
    }

    pub fn GetArrayElements(cx, array: Array<'s>, is_copy: IsCopy) -> *mut u8 {
        // SAFETY: copying reaches no safepoint before it is done.
        is_copy.copy(cx, unsafe { &*bytes(array, 0..array.len()) })
    }

    pub fn ReleaseArrayElements(_, array: Array<'s>, copy: *mut u8, mode: i32) {
        let target = bytes(array, 0..array.len());
        // SAFETY: the copy is what `GetArrayElements` allocated for this array.
        unsafe {
            if mode != ABORT {
                copy.copy_to_nonoverlapping(target.cast(), target.len());
            }
            if mode != COMMIT {
                libc::free(copy.cast());
            }
        }
        Ok(())
    }

    pub fn GetPrimitiveArrayCritical(_, array: Array<'s>, is_copy: IsCopy) -> *mut u8 {
        is_copy.answer(false);
        vm().heap.pin(array.address());
        Ok(bytes(array, 0..0).cast())
    }

    pub fn ReleasePrimitiveArrayCritical(_, array: Array<'s>) {
        vm().heap.unpin(array.address());
        Ok(())
    }
}
