//! Classes of every layout, and raw access to their objects.

use abi::class::{ClassHeader, Layout};
use abi::object::{self, REFERENCE_SHIFT, mirror};
use os::low::Arena;

pub struct Class {
    pub word: u32,
    pub layout: Layout,
    size: usize,
    offsets: &'static [u32],
    /// Where the bytes that mean nothing to the collector start.
    data: usize,
}

/// The layout, instance size, reference offsets and start of data.
const SHAPES: [(Layout, usize, &[u32], usize); 15] = [
    (Layout::Instance, 8, &[], 8),
    (Layout::Instance, 16, &[8], 12),
    (Layout::Instance, 24, &[8, 12], 16),
    (Layout::Instance, 40, &[8, 12, 16], 20),
    (Layout::Instance, 48, &[12], 16),
    (Layout::Instance, 72, &[8, 20], 24),
    (Layout::Instance, 1200, &[8, 600, 1100], 1104),
    (Layout::Loader, 24, &[12], 16),
    (Layout::Mirror, 32, &[20, 28], usize::MAX),
    (Layout::SoftReference, 32, &[16, 20], 32),
    (Layout::WeakReference, 32, &[16, 20], 24),
    (Layout::FinalReference, 24, &[16, 20], 24),
    (Layout::PhantomReference, 24, &[16, 20], 24),
    (Layout::ReferenceArray, 0, &[], usize::MAX),
    (Layout::PrimitiveArray, 0, &[], 16),
];

pub const COUNT: usize = SHAPES.len();
pub const LEAF: usize = 0;
pub const PAIR: usize = 2;
pub const TRIPLE: usize = 3;

pub fn with_layout(layout: Layout) -> usize {
    SHAPES.iter().position(|shape| shape.0 == layout).unwrap()
}

pub fn read<T: Copy>(object: usize, offset: i32) -> T {
    // SAFETY: the tests name fields of objects whose addresses are current.
    unsafe { *((object + offset as usize) as *const T) }
}

pub fn write<T>(object: usize, offset: i32, value: T) {
    // SAFETY: as in `read`.
    unsafe { *((object + offset as usize) as *mut T) = value }
}

pub fn load(object: usize, offset: i32) -> usize {
    (read::<u32>(object, offset) as usize) << REFERENCE_SHIFT
}

impl Class {
    pub fn new(index: usize, mirror: u32) -> Self {
        static ARENA: Arena = Arena::new();
        let (layout, size, offsets, data) = SHAPES[index];
        let reference_offsets = ARENA.allocate(16, 4).unwrap();
        (0..).zip(offsets).for_each(|(at, &offset)| write(reference_offsets as usize, 4 * at, offset));
        let word = ARENA.allocate(size_of::<ClassHeader>(), 8).unwrap();
        let header = ClassHeader {
            layout,
            element_shift: if layout == Layout::ReferenceArray { 2 } else { 0 },
            instance_size: size as u32,
            reference_offsets,
            reference_count: offsets.len() as u32,
            mirror,
            ..ClassHeader::default()
        };
        write(word as usize, 0, header);
        Self { word, layout, size, offsets, data }
    }

    /// Selects those of the fields at `indexes` that can be selected.
    pub fn select_hot(&self, indexes: &[usize]) {
        let slots = indexes.iter().filter_map(|&index| u8::try_from(self.fields().get(index)? / 4).ok());
        // SAFETY: the header is never freed.
        unsafe { &*(self.word as usize as *const ClassHeader) }.select_hot_slots(&Vec::from_iter(slots));
    }

    /// `length` counts elements or static references.
    pub fn size(&self, length: usize) -> usize {
        match self.layout {
            Layout::PrimitiveArray => object::array_size(0, length as u32),
            Layout::ReferenceArray => object::array_size(2, length as u32),
            Layout::Mirror => (self.size + 4 * length).next_multiple_of(8),
            _ => self.size,
        }
    }

    /// The fields that a program may set: all but `Reference.next`.
    fn fields(&self) -> &[u32] {
        &self.offsets[usize::from(crate::world::is_reference(self.layout))..]
    }

    pub fn field_count(&self, length: usize) -> usize {
        self.fields().len()
            + if matches!(self.layout, Layout::ReferenceArray | Layout::Mirror) { length } else { 0 }
    }

    pub fn field_offset(&self, index: usize) -> i32 {
        let run = if self.layout == Layout::Mirror { self.size } else { object::ARRAY_ELEMENTS as usize };
        self.fields()
            .get(index)
            .map_or_else(|| (run + 4 * (index - self.fields().len())) as i32, |&at| at as i32)
    }

    fn data(&self, object: usize, length: usize) -> impl Iterator<Item = (usize, u32)> {
        let offsets = (self.data..self.size(length)).step_by(4);
        let id = read::<u32>(object, object::LOCK);
        offsets.map(move |offset| (object + offset, id.wrapping_mul(0x9e37_79b9) ^ offset as u32))
    }

    pub fn initialize(&self, object: usize, id: u32, length: usize) {
        assert!((0..self.size(length)).step_by(8).all(|at| read::<u64>(object + at, 0) == 0), "not zeroed");
        write(object, object::CLASS, self.word);
        write(object, object::LOCK, id);
        if self.layout.is_array() {
            write(object, object::ARRAY_LENGTH, length as u32);
        } else if self.layout == Layout::Mirror {
            write(object, mirror::SIZE, self.size(length) as u32);
            write(object, mirror::STATIC_REFERENCES, length as u32);
        }
        self.data(object, length).for_each(|(address, value)| write(address, 0, value));
    }

    pub fn assert_intact(&self, object: usize) {
        assert_eq!(read::<u32>(object, object::CLASS), self.word);
        let length = if self.layout.is_array() { read::<u32>(object, object::ARRAY_LENGTH) } else { 0 };
        assert!(self.data(object, length as usize).all(|(address, value)| read::<u32>(address, 0) == value));
    }
}
