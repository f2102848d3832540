//! Making objects.

use std::sync::atomic::{Ordering, fence};

use abi::class::Layout;
use abi::object;

use super::{Array, Primitive};
use crate::error::{self, Exhausted};
use crate::{Class, ClassRef, KnownMethod, Local, Result, Scope, vm};

static REGISTER_FINALIZER: KnownMethod =
    KnownMethod::new("java/lang/ref/Finalizer", "register", "(Ljava/lang/Object;)V");

impl Scope {
    /// Zeroed memory with a class word. `describe` stores whatever else tells the object's size.
    pub(crate) fn allocate(
        &self,
        class: &Class,
        size: usize,
        describe: impl FnOnce(Local<'_>),
    ) -> Result<Local<'_>> {
        let address = match self.allocate_memory(size) {
            Some(address) => address,
            None => self.collect_and_allocate(size).ok_or_else(|| self.out_of_memory(Exhausted::Heap))?,
        };
        // SAFETY: the memory is ours, and becomes an object before the next safepoint.
        unsafe { class.word().store(address, Ordering::Relaxed) };
        let object = self.hold(address);
        describe(object);
        // A racy read of the reference must not see the memory without its header.
        fence(Ordering::Release);
        Ok(object)
    }

    /// An instance with all fields zero, as `new` makes it. Initializes the class.
    pub fn new_instance(&self, class: ClassRef) -> Result<Local<'_>> {
        if class.flags().is_abstract() || class.is_interface() {
            return Err(self.throw(error::INSTANTIATION, class.to_string()));
        }
        if class.header().layout.has_own_size() {
            return Err(self.throw(error::ILLEGAL_ACCESS, class.to_string()));
        }
        class.initialize(self)?;
        self.new_bare_instance(class)
    }

    /// An instance of a concrete class, which need not be initialized.
    pub fn new_bare_instance(&self, class: ClassRef) -> Result<Local<'_>> {
        assert!(class.header().instance_size != 0 && !class.header().layout.has_own_size());
        self.allocate(class, class.header().instance_size as usize, |_| ())
    }

    pub(crate) fn register_finalizer(&self, object: Local<'_>) -> Result<()> {
        if object.class().header().has_finalizer {
            REGISTER_FINALIZER.call(self, &[object.into()])?;
        }
        Ok(())
    }

    /// An instance of an array class.
    pub fn new_array(&self, class: ClassRef, length: i32) -> Result<Array<'_>> {
        assert!(class.is_array());
        if length < 0 {
            return Err(self.throw(error::NEGATIVE_ARRAY_SIZE, length.to_string()));
        }
        if length > object::MAX_ARRAY_LENGTH {
            return Err(self.out_of_memory(Exhausted::ArrayLength));
        }
        let size = object::array_size(class.header().element_shift.into(), length as u32);
        // SAFETY: the length of a new array is ours to set.
        let set_length = |array: Local<'_>| unsafe {
            array.store(object::ARRAY_LENGTH as usize, length, Ordering::Relaxed)
        };
        self.allocate(class, size, set_length).map(Array)
    }

    /// An array whose components are of `component`.
    pub fn new_array_of(&self, component: ClassRef, length: usize) -> Result<Array<'_>> {
        self.new_array(component.array_class(self)?, length.try_into().unwrap_or(i32::MAX))
    }

    /// A primitive array with a copy of `values`.
    pub fn array_from<T: Primitive>(&self, values: &[T]) -> Result<Array<'_>> {
        let array = self.new_array_of(Class::primitive(Some(T::TYPE)), values.len())?;
        array.write(0, values);
        Ok(array)
    }

    /// An array of `component` with what `make` gives for each item, in a scope of its own.
    pub fn array_with<T>(
        &self,
        component: ClassRef,
        items: impl ExactSizeIterator<Item = T>,
        mut make: impl for<'e> FnMut(&'e Scope, T) -> Result<Option<Local<'e>>>,
    ) -> Result<Array<'_>> {
        let array = self.new_array_of(component, items.len())?;
        for (index, item) in items.enumerate() {
            self.nested(|cx| make(cx, item).map(|element| array.set_reference(index, element)))?;
        }
        Ok(array)
    }

    /// As `multianewarray`: `class` has at least as many dimensions as there are `lengths`.
    pub fn new_multi_array(&self, class: ClassRef, lengths: &[i32]) -> Result<Array<'_>> {
        if let Some(negative) = lengths.iter().find(|&&length| length < 0) {
            return Err(self.throw(error::NEGATIVE_ARRAY_SIZE, negative.to_string()));
        }
        match (lengths, class.component().and_then(|component| Some((component, component.component()?)))) {
            (&[rows, columns], Some((row, _))) => self.new_matrix(class, rows, row, columns),
            ([length, inner @ ..], Some((component, _))) if !inner.is_empty() => {
                self.array_with(component, 0..*length, |cx, _| {
                    Ok(Some(*cx.new_multi_array(component, inner)?))
                })
            }
            _ => self.new_array(class, lengths[0]),
        }
    }

    /// Cuts the rows from the thread's buffer, as many at a time as it has room for.
    fn new_matrix(&self, class: ClassRef, rows: i32, row: ClassRef, columns: i32) -> Result<Array<'_>> {
        let (matrix, buffer) = (self.new_array(class, rows)?, self.header());
        let size = object::array_size(row.header().element_shift.into(), columns as u32);
        let (mut filled, rows) = (0, rows as usize);
        while filled < rows {
            let (start, elements) =
                (buffer.allocation_top.get(), matrix.address() + object::ARRAY_ELEMENTS as usize);
            let (room, wanted) = (buffer.allocation_end.get() - start, rows - filled);
            let count = if wanted.saturating_mul(size) <= room { wanted } else { room / size };
            if count == 0 {
                self.yield_to_safepoint();
                self.nested(|cx| {
                    cx.new_array(row, columns).map(|made| matrix.set_reference(filled, Some(*made)))
                })?;
                filled += 1;
                continue;
            }
            buffer.allocation_top.set(start + count * size);
            for (index, address) in (0..count).map(|index| (filled + index, start + index * size)) {
                // SAFETY: the zeroed memory is ours, the index is in range, and no other thread has the matrix.
                unsafe {
                    row.word().store(address, Ordering::Relaxed);
                    columns.store(address + object::ARRAY_LENGTH as usize, Ordering::Relaxed);
                    super::reference_cell(elements + 4 * index)
                        .store((address >> object::REFERENCE_SHIFT) as u32, Ordering::Relaxed);
                }
            }
            vm().heap.record_range(elements + 4 * filled, 4 * count);
            filled += count;
        }
        fence(Ordering::Release);
        Ok(matrix)
    }

    /// A shallow copy, as `Object.clone` makes once it has checked for `Cloneable`.
    pub fn clone_object(&self, original: Local<'_>) -> Result<Local<'_>> {
        let (size, header) = (original.size(), object::HEADER_SIZE as usize);
        let copy = self.allocate(original.class(), size, |copy| {
            // SAFETY: both objects have this size and layout, and cannot move now.
            unsafe {
                super::copy::copy_memory(copy.address() + header, original.address() + header, size - header)
            };
            if original.class().header().layout != Layout::PrimitiveArray {
                vm().heap.record_range(copy.address(), size);
            }
        })?;
        self.register_finalizer(copy).map(|()| copy)
    }
}
