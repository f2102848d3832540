//! Elements of primitive arrays, lent as slices between two safepoints.

use std::marker::PhantomData;
use std::slice::{from_raw_parts, from_raw_parts_mut};

use abi::class::Layout;
use abi::{BasicType, object};
use vm::{Class, Local, Scope};

/// The most bytes that a slow loop takes between two chances for a safepoint.
pub const PIECE: usize = 1 << 16;

/// A part of an array, whose bytes are seen as `T`s. Any bits must be a `T`.
///
/// The closures that get slices are `Send`, so they can use no scope and reach no safepoint. Other threads may write
/// the elements meanwhile, which can only change the values that are seen.
#[derive(Clone, Copy)]
pub struct Span<'s, T> {
    array: Local<'s>,
    /// In bytes, from the array's address.
    offset: usize,
    length: usize,
    element: PhantomData<T>,
}

impl<'s, T: Copy> Span<'s, T> {
    /// All of a primitive array.
    #[inline(always)]
    pub fn of(array: Option<Local<'s>>) -> Option<Self> {
        let (array, offset) = (array?, object::ARRAY_ELEMENTS as usize);
        let header = Some(array.class().header()).filter(|header| header.layout == Layout::PrimitiveArray)?;
        let length = (array.as_array()?.len() << header.element_shift) / size_of::<T>();
        Some(Self { array, offset, length, element: PhantomData })
    }

    /// A new array. If there is no room for it, the bytecode will find that too.
    pub fn allocate(cx: &'s Scope, element: BasicType, length: usize) -> Option<Self> {
        let array = cx.new_array_of(Class::primitive(Some(element)), length);
        Self::of(array.map(|array| *array).map_err(|thrown| cx.catch(thrown)).ok())
    }

    #[inline(always)]
    pub fn array(self) -> Local<'s> {
        self.array
    }

    #[inline(always)]
    pub fn len(self) -> usize {
        self.length
    }

    #[inline(always)]
    pub fn part(self, start: usize, length: usize) -> Option<Self> {
        let offset = self.offset + start * size_of::<T>();
        (length <= self.length.checked_sub(start)?).then_some(Self { offset, length, ..self })
    }

    #[inline(always)]
    pub fn between(self, start: usize, end: usize) -> Option<Self> {
        self.part(start, end.checked_sub(start)?)
    }

    /// Consecutive parts, with a chance for a safepoint before each. All but the last have a multiple of `unit`
    /// elements.
    #[inline(always)]
    pub fn pieces(self, cx: &Scope, unit: usize) -> impl Iterator<Item = (usize, Self)> {
        let size = PIECE / size_of::<T>() / unit * unit;
        (0..self.length).step_by(size).map(move |start| {
            cx.yield_to_safepoint();
            let offset = self.offset + start * size_of::<T>();
            (start, Self { offset, length: size.min(self.length - start), ..self })
        })
    }

    /// Valid until the next safepoint.
    #[inline(always)]
    pub fn as_ptr(self) -> *mut T {
        std::ptr::with_exposed_provenance_mut(self.array.address() + self.offset)
    }

    #[inline(always)]
    pub fn overlaps<U: Copy>(self, other: Span<'_, U>) -> bool {
        self.array == other.array
            && self.offset < other.offset + other.length * size_of::<U>()
            && other.offset < self.offset + self.length * size_of::<T>()
    }

    #[inline(always)]
    pub fn read<R>(self, body: impl FnOnce(&[T]) -> R + Send) -> R {
        // SAFETY: the elements are in the array, which stays where it is meanwhile.
        body(unsafe { from_raw_parts(self.as_ptr(), self.length) })
    }

    #[inline(always)]
    pub fn read_with<U: Copy, R>(self, other: Span<'_, U>, body: impl FnOnce(&[T], &[U]) -> R + Send) -> R {
        // SAFETY: as above.
        unsafe {
            body(from_raw_parts(self.as_ptr(), self.length), from_raw_parts(other.as_ptr(), other.length))
        }
    }

    #[inline(always)]
    pub fn write<R>(self, body: impl FnOnce(&mut [T]) -> R + Send) -> R {
        // SAFETY: as above, and `body` can hold no other span.
        body(unsafe { from_raw_parts_mut(self.as_ptr(), self.length) })
    }

    /// `None` if the spans overlap.
    #[inline(always)]
    pub fn write_from<U: Copy, R>(
        self,
        source: Span<'_, U>,
        body: impl FnOnce(&mut [T], &[U]) -> R + Send,
    ) -> Option<R> {
        if self.overlaps(source) {
            return None;
        }
        // SAFETY: as above, and the spans are apart.
        Some(unsafe {
            body(
                from_raw_parts_mut(self.as_ptr(), self.length),
                from_raw_parts(source.as_ptr(), source.length),
            )
        })
    }

    /// The first elements.
    #[inline(always)]
    pub fn load<const N: usize>(self) -> Option<[T; N]> {
        self.read(|elements| elements.first_chunk().copied())
    }

    /// # Panics
    /// If there are fewer elements.
    #[inline(always)]
    pub fn store<const N: usize>(self, values: [T; N])
    where
        T: Send,
    {
        self.write(move |elements| elements[..N].copy_from_slice(&values));
    }
}

impl Span<'_, u8> {
    /// Goes on with a checksum.
    #[inline]
    pub fn sum(self, cx: &Scope, sum: u32, update: fn(u32, &[u8]) -> u32) -> u32 {
        self.pieces(cx, 1).fold(sum, |sum, (_, piece)| piece.read(|bytes| update(sum, bytes)))
    }
}
