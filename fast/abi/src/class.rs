//! The part of a class that generated code and the collector read.

use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicU8, AtomicU32, AtomicU64};

use serde::{Deserialize, Serialize};

/// How the collector sizes and scans a class's objects.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[repr(u8)]
pub enum Layout {
    #[default]
    Instance,
    /// A class loader, with an [`OWNER_TOKEN`](crate::object::OWNER_TOKEN).
    Loader,
    /// A `java.lang.Class`; see [`mirror`](crate::object::mirror).
    Mirror,
    /// Frames of a continuation; see [`chunk`](crate::object::chunk).
    Chunk,
    /// This and the next three leave `referent` and `discovered` out of their reference offsets.
    SoftReference,
    WeakReference,
    FinalReference,
    PhantomReference,
    ReferenceArray,
    PrimitiveArray,
}

impl Layout {
    /// Arrays come last, so that generated code needs one compare.
    #[inline]
    pub const fn is_array(self) -> bool {
        self as u8 >= Self::ReferenceArray as u8
    }

    /// Whether each object holds its [size](crate::object::OWN_SIZE), so that only the VM can make one.
    #[inline]
    pub const fn has_own_size(self) -> bool {
        matches!(self, Self::Mirror | Self::Chunk)
    }
}

/// The value of [`ClassHeader::state`] once the class initializer has returned.
pub const INITIALIZED: u8 = 4;
/// The [`ClassHeader::allocation_size`] of a class that only the runtime may instantiate. No buffer is
/// this large, so the inline path needs no test of its own.
pub const SLOW_ALLOCATION: u32 = 1 << 30;
pub const DISPLAY_DEPTH: usize = 8;

/// Starts at the class word, 8-aligned. The virtual table follows at [`VIRTUAL_TABLE`]: `u32`
/// addresses of [`MethodHeader`](crate::method::MethodHeader)s.
///
/// **Is `sub` a subtype of `sup`?** If `sup.display_offset` is not 0, exactly when the `u32` at that
/// offset in `sub` is `sup`. Otherwise probe `sub`'s table of [`Supertype`]s: start at address
/// `sub.supertypes + (sup & sub.supertype_mask)` and step 8 bytes until the entry's class is `sup`
/// (yes) or 0 (no). The table never wraps, and holds the class itself if the display does not.
#[derive(Debug, Default)]
#[repr(C)]
pub struct ClassHeader {
    pub layout: Layout,
    /// Arrays: [`size_shift`](crate::object::size_shift) of the element type.
    pub element_shift: u8,
    pub display_offset: u8,
    /// Load with acquire order.
    pub state: AtomicU8,
    /// Bytes, header included, a multiple of 8. 0 for arrays.
    pub instance_size: u32,
    /// The address of `reference_count` ascending `u32` offsets of reference fields, inherited ones included.
    pub reference_offsets: u32,
    pub reference_count: u32,
    /// The address of the root slot that holds the `java.lang.Class`. Every instance keeps that alive.
    pub mirror: u32,
    /// Arrays: the component's class word, also for a primitive type. Otherwise 0.
    pub component: u32,
    pub supertype_mask: u32,
    pub supertypes: u32,
    /// The superclasses by depth, `Object` first, then 0.
    pub display: [u32; DISPLAY_DEPTH],
    /// `instance_size` once the class is initialized, if it is concrete and has no finalizer. Else
    /// [`SLOW_ALLOCATION`].
    pub allocation_size: AtomicU32,
    /// The class word of the array of this class, or 0 until that exists.
    pub array_class: AtomicU32,
    /// What `Class.getModifiers` answers.
    pub modifiers: u16,
    /// The flags of the class file, which `Reflection.getClassAccessFlags` answers.
    pub access_flags: u16,
    pub is_primitive: bool,
    pub is_hidden: bool,
    pub has_finalizer: bool,
    /// The class word that `Class.getSuperclass` answers, or 0.
    pub superclass: u32,
    /// See [`hot_offsets`](Self::hot_offsets). A byte for each, from the lowest, in references; then 0.
    pub hot_slots: AtomicU32,
    /// The VM's own record of the class.
    pub vm_data: AtomicU64,
}

impl ClassHeader {
    /// Each slot is one of the `reference_offsets`, divided by 4. There are at most four.
    pub fn select_hot_slots(&self, slots: &[u8]) {
        self.hot_slots.store(slots.iter().rfold(0, |later, &slot| later << 8 | u32::from(slot)), Relaxed);
    }

    /// The fields whose referents a young collection puts right behind an instance, hottest first.
    #[inline]
    pub fn hot_offsets(&self) -> impl Iterator<Item = i32> {
        let slots = self.hot_slots.load(Relaxed).to_le_bytes();
        slots.into_iter().take_while(|&slot| slot != 0).map(|slot| 4 * i32::from(slot))
    }
}

/// An interface, an array of interfaces, or a superclass too deep for the display.
#[derive(Clone, Copy, Debug, Default)]
#[repr(C)]
pub struct Supertype {
    pub class: u32,
    /// For an interface: the address of the `u32` method addresses that its calls select.
    pub methods: u32,
}

crate::offsets!(ClassHeader {
    LAYOUT = layout,
    ELEMENT_SHIFT = element_shift,
    DISPLAY_OFFSET = display_offset,
    STATE = state,
    INSTANCE_SIZE = instance_size,
    MIRROR = mirror,
    COMPONENT = component,
    SUPERTYPE_MASK = supertype_mask,
    SUPERTYPES = supertypes,
    DISPLAY = display,
    ALLOCATION_SIZE = allocation_size,
    ARRAY_CLASS = array_class,
    MODIFIERS = modifiers,
    ACCESS_FLAGS = access_flags,
    IS_PRIMITIVE = is_primitive,
    IS_HIDDEN = is_hidden,
    HAS_FINALIZER = has_finalizer,
    SUPERCLASS = superclass,
});
crate::offsets!(Supertype { SUPERTYPE_CLASS = class, SUPERTYPE_METHODS = methods });

pub const VIRTUAL_TABLE: i32 = size_of::<ClassHeader>() as i32;
