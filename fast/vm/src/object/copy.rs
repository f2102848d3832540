//! `System.arraycopy`.

use std::sync::atomic::Ordering::Relaxed;

use abi::class::Layout;
use abi::object;

use super::{Primitive, class_at, reference_cell};
use crate::{Class, Local, Result, Scope, error, vm};

/// As `memmove`, which in glibc moves aligned words whole.
///
/// # Safety
/// Both ranges must be valid.
pub(crate) unsafe extern "C" fn copy_memory(destination: usize, source: usize, bytes: usize) {
    // SAFETY: the caller's promise.
    unsafe { std::ptr::copy(source as *const u8, destination as *mut u8, bytes) }
}

/// # Safety
/// Both ranges must be elements of reference arrays, and the types must suit.
pub(crate) unsafe extern "C" fn copy_references(destination: usize, source: usize, count: usize) {
    // SAFETY: the caller's promise.
    unsafe { copy_memory(destination, source, 4 * count) };
    vm().heap.record_range(destination, 4 * count);
}

/// Does every copy that throws nothing, and otherwise changes nothing.
///
/// # Safety
/// `source` and `destination` must each be 0 or an object, and the thread must be running.
pub(crate) unsafe extern "C" fn try_array_copy(
    source: usize,
    from: i32,
    destination: usize,
    to: i32,
    length: i32,
) -> u32 {
    if source == 0 || destination == 0 || (from | to | length) < 0 {
        return 0;
    }
    // SAFETY: both are objects, and the ranges are checked before any element is touched.
    unsafe {
        let (source_class, destination_class) = (class_at(source), class_at(destination));
        let holds = |array: usize, class: &Class, start: i32| {
            class.is_array()
                && start as u32 + length as u32 <= u32::load(array + object::ARRAY_LENGTH as usize, Relaxed)
        };
        if !holds(source, source_class, from) || !holds(destination, destination_class, to) {
            return 0;
        }
        let shift = source_class.header().element_shift;
        let element =
            |array: usize, index: i32| array + object::ARRAY_ELEMENTS as usize + ((index as usize) << shift);
        let (source, destination, length) =
            (element(source, from), element(destination, to), length as usize);
        match (source_class.header().layout, destination_class.header().layout, destination_class.component())
        {
            (Layout::PrimitiveArray, ..) if source_class == destination_class => {
                copy_memory(destination, source, length << shift);
            }
            (Layout::ReferenceArray, Layout::ReferenceArray, _)
                if source_class.is_subtype_of(destination_class) =>
            {
                copy_references(destination, source, length);
            }
            (Layout::ReferenceArray, Layout::ReferenceArray, Some(component)) => {
                return u32::from(copy_checked(destination, source, length, component));
            }
            _ => return 0,
        }
    }
    1
}

/// Copies between different arrays if every element suits. Another thread may be changing the source,
/// so what is stored is what was checked.
///
/// # Safety
/// Both ranges must be elements of reference arrays.
unsafe fn copy_checked(destination: usize, source: usize, count: usize, component: &Class) -> bool {
    // SAFETY: the caller's promise.
    unsafe {
        let elements: smallvec::SmallVec<[u32; 64]> =
            (0..count).map(|index| reference_cell(source + 4 * index).load(Relaxed)).collect();
        let suits = |&element: &u32| {
            element == 0 || class_at((element as usize) << object::REFERENCE_SHIFT).is_subtype_of(component)
        };
        let all_suit = elements.iter().all(suits);
        if all_suit {
            copy_references(destination, elements.as_ptr().addr(), count);
        }
        all_suit
    }
}

impl Scope {
    /// `System.arraycopy`, with HotSpot's messages.
    pub fn array_copy(
        &self,
        source: Local<'_>,
        from: i32,
        destination: Local<'_>,
        to: i32,
        length: i32,
    ) -> Result<()> {
        // SAFETY: handles hold objects.
        if unsafe { try_array_copy(source.address(), from, destination.address(), to, length) } != 0 {
            return Ok(());
        }
        let mismatch = |message: String| self.throw(error::ARRAY_STORE, format!("arraycopy: {message}"));
        let out_of_range = |message: String| self.throw(error::ARRAY_INDEX, format!("arraycopy: {message}"));
        let [source, destination] =
            [("source", source), ("destination", destination)].map(|(role, object)| {
                object.as_array().ok_or_else(|| format!("{role} type {} is not an array", object.class()))
            });
        let (source, destination) = (source.map_err(mismatch)?, destination.map_err(mismatch)?);
        let [from_kind, to_kind] = [source, destination].map(|array| match array.element_type() {
            abi::BasicType::Reference => "object array",
            primitive => primitive.keyword(),
        });
        if from_kind != to_kind {
            return Err(mismatch(format!("type mismatch: can not copy {from_kind}[] into {to_kind}[]")));
        }
        let ends = [("source", from, source.len()), ("destination", to, destination.len())];
        if let Some((role, index, size)) = ends.iter().find(|(_, index, _)| *index < 0) {
            return Err(out_of_range(format!("{role} index {index} out of bounds for {to_kind}[{size}]")));
        }
        let Ok(length) = usize::try_from(length) else {
            return Err(out_of_range(format!("length {length} is negative")));
        };
        if let Some((role, index, size)) =
            ends.iter().find(|(_, index, size)| *index as usize + length > *size)
        {
            let end = *index as usize + length;
            return Err(out_of_range(format!("last {role} index {end} out of bounds for {to_kind}[{size}]")));
        }

        // The elements before the first that does not suit are copied.
        let [from_class, to_class] =
            [source, destination].map(|array| array.class().component().expect("arrays have components"));
        let copy_one = |cx: &Scope, index: usize| {
            let element = source.reference(cx, from as usize + index);
            let suits = element.is_none_or(|element| element.is_instance_of(to_class));
            suits.then(|| destination.set_reference(to as usize + index, element))
        };
        (0..length).try_for_each(|index| self.nested(|cx| copy_one(cx, index))).ok_or_else(|| {
            mismatch(if to_class.is_subtype_of(from_class) {
                format!(
                    "element type mismatch: can not cast one of the elements of {from_class}[] to the type of \
                     the destination array, {to_class}"
                )
            } else {
                format!("type mismatch: can not copy {from_class}[] into {to_class}[]")
            })
        })
    }
}
