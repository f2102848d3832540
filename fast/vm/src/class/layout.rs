//! Where fields go.

use std::cmp::Reverse;

use abi::class::Layout;
use abi::{BasicType, object};
use classfile::{ClassImage, KnownAnnotations};
use smallvec::SmallVec;

use super::ClassRef;

/// Around `@Contended` fields: two cache lines, since neighbours are prefetched together.
const CONTENTION_PADDING: u32 = 128;

/// A field that the VM needs in a class of the boot loader, and adds unless the class declares it.
struct Special {
    name: &'static str,
    ty: BasicType,
    offset: Option<i32>,
}

const fn fixed(name: &'static str, ty: BasicType, offset: i32) -> Special {
    Special { name, ty, offset: Some(offset) }
}

const fn added(name: &'static str, ty: BasicType) -> Special {
    Special { name, ty, offset: None }
}

/// The layout that a boot class starts for itself and its subclasses, and its special fields.
fn special(class: &[u8]) -> (Option<Layout>, &'static [Special]) {
    use BasicType::{Boolean, Char, Int, Long, Reference};
    use object::{chunk, mirror, reference};
    match class {
        b"java/lang/Class" => (
            Some(Layout::Mirror),
            &const {
                [
                    fixed("vmClass", Int, mirror::CLASS),
                    fixed("vmSize", Int, mirror::SIZE),
                    fixed("vmStaticReferences", Int, mirror::STATIC_REFERENCES),
                    added("protectionDomain", Reference),
                    added("signers", Reference),
                    added("modifiers", Char),
                    added("primitive", Boolean),
                ]
            },
        ),
        b"java/lang/ClassLoader" => {
            (Some(Layout::Loader), &const { [fixed("vmLoader", Int, object::OWNER_TOKEN)] })
        }
        b"jdk/internal/vm/StackChunk" => (
            Some(Layout::Chunk),
            &const {
                [
                    fixed("parent", Reference, chunk::PARENT),
                    fixed("size", Int, chunk::SIZE),
                    fixed("sp", Int, chunk::REFERENCES),
                    fixed("bottom", Int, chunk::DEPTH),
                ]
            },
        ),
        b"jdk/internal/vm/Continuation" => {
            (None, &const { [fixed("tail", Reference, chunk::IN_CONTINUATION)] })
        }
        b"java/lang/Module" => (None, &const { [added("vmModule", Long)] }),
        b"java/lang/invoke/ResolvedMethodName" => {
            (None, &const { [added("vmTarget", Int), added("vmholder", Reference)] })
        }
        b"java/lang/invoke/MemberName" => (None, &const { [added("vmIndex", Long)] }),
        b"java/lang/ref/Reference" => (
            None,
            &const {
                [
                    fixed("referent", Reference, reference::REFERENT),
                    fixed("discovered", Reference, reference::DISCOVERED),
                    fixed("next", Reference, reference::NEXT),
                ]
            },
        ),
        b"java/lang/ref/SoftReference" => {
            (Some(Layout::SoftReference), &const { [fixed("timestamp", Long, reference::TIMESTAMP)] })
        }
        b"java/lang/ref/WeakReference" => (Some(Layout::WeakReference), &[]),
        b"java/lang/ref/FinalReference" => (Some(Layout::FinalReference), &[]),
        b"java/lang/ref/PhantomReference" => (Some(Layout::PhantomReference), &[]),
        _ => (None, &[]),
    }
}

/// The room that a class leaves for its subclasses' fields.
#[derive(Clone, Debug)]
pub(super) struct Space {
    end: u32,
    /// (offset, size)
    holes: SmallVec<[(u32, u32); 2]>,
}

impl Space {
    fn starting_at(end: u32) -> Self {
        Self { end, holes: SmallVec::new() }
    }

    fn take(&mut self, ty: BasicType) -> u32 {
        let size = 1 << object::size_shift(ty);
        let fits = |&(start, length): &(u32, u32)| start.next_multiple_of(size) + size <= start + length;
        let start = self.holes.iter().copied().find(fits).map_or(self.end, |hole| hole.0);
        self.take_at(start.next_multiple_of(size), ty)
    }

    fn take_at(&mut self, offset: u32, ty: BasicType) -> u32 {
        let end = offset + (1 << object::size_shift(ty));
        let (start, limit) =
            match self.holes.iter().position(|hole| (hole.0..hole.0 + hole.1).contains(&offset)) {
                Some(index) => Some(self.holes.remove(index))
                    .map(|(start, size)| (start, start + size))
                    .unwrap_or_default(),
                None => (std::mem::replace(&mut self.end, end), end),
            };
        assert!(start <= offset && end <= limit, "the place is free");
        self.holes
            .extend([(start, offset - start), (end, limit - end)].into_iter().filter(|hole| hole.1 != 0));
        offset
    }

    fn pad(&mut self) {
        *self = Self::starting_at(self.end + CONTENTION_PADDING);
    }

    pub(super) fn size(&self) -> u32 {
        self.end.next_multiple_of(object::ALIGNMENT)
    }
}

impl Default for Space {
    fn default() -> Self {
        Self::starting_at(object::HEADER_SIZE)
    }
}

/// A mirror's extent.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Statics {
    pub references: u32,
    pub mirror_size: u32,
}

#[derive(Default)]
pub(super) struct Fields {
    pub layout: Layout,
    pub space: Space,
    /// By index in the class file. Those of statics are set by [`place_statics`].
    pub offsets: Vec<u32>,
    pub injected: Vec<(&'static str, BasicType, u32)>,
    /// What the collector follows, ascending.
    pub references: Vec<u32>,
}

/// Wide fields first and references last, so that few holes arise and references lie together.
fn placement_order(ty: BasicType) -> impl Ord {
    (ty == BasicType::Reference, Reverse(object::size_shift(ty)))
}

pub(super) fn place_instance_fields(
    image: &ClassImage,
    superclass: Option<ClassRef>,
    is_boot: bool,
    is_privileged: bool,
) -> Fields {
    let (layout, specials) = if is_boot { special(image.name()) } else { (None, &[][..]) };
    let mut space = superclass.map(|class| class.space.clone()).unwrap_or_default();
    let mut references = superclass.map_or(Vec::new(), |class| class.reference_offsets().to_vec());
    let mut offsets = vec![0; image.field_count().into()];
    let mut injected = Vec::new();

    for special in specials {
        let offset = match special.offset {
            Some(offset) => space.take_at(offset as u32, special.ty),
            None => space.take(special.ty),
        };
        match image.fields().find(|field| field.name() == special.name.as_bytes()) {
            Some(declared) => offsets[usize::from(declared.index())] = offset,
            None => injected.push((special.name, special.ty, offset)),
        }
        references.extend((special.ty == BasicType::Reference).then_some(offset));
    }

    let is_contended =
        |annotations: KnownAnnotations| is_privileged && annotations.contains(KnownAnnotations::CONTENDED);
    let mut fields: SmallVec<[_; 16]> = image
        .fields()
        .filter(|field| !field.flags().is_static() && offsets[usize::from(field.index())] == 0)
        .map(|field| {
            (
                is_contended(field.known_annotations() | image.known_annotations()),
                field.basic_type(),
                field.index(),
            )
        })
        .collect();
    fields.sort_by_key(|&(contended, ty, _)| (contended, placement_order(ty)));
    let mut is_padded = false;
    for (contended, ty, index) in fields {
        if contended && !std::mem::replace(&mut is_padded, true) {
            space.pad();
        }
        let offset = space.take(ty);
        offsets[usize::from(index)] = offset;
        references.extend((ty == BasicType::Reference).then_some(offset));
    }
    if is_padded {
        space.pad();
    }

    if layout.is_some_and(|layout| !matches!(layout, Layout::Mirror | Layout::Chunk | Layout::Loader)) {
        references.retain(|&offset| {
            ![object::reference::REFERENT, object::reference::DISCOVERED].contains(&(offset as i32))
        });
    }
    references.sort_unstable();
    let layout = layout.or(superclass.map(|class| class.header.layout)).unwrap_or_default();
    Fields { layout, space, offsets, injected, references }
}

/// Puts the static fields after a mirror's own `start` bytes.
pub(super) fn place_statics(image: Option<&ClassImage>, start: u32, offsets: &mut [u32]) -> Statics {
    let all = image.into_iter().flat_map(ClassImage::fields).filter(|field| field.flags().is_static());
    let mut fields: SmallVec<[_; 16]> = all.map(|field| (field.basic_type(), field.index())).collect();
    fields.sort_by_key(|&(ty, _)| (ty != BasicType::Reference, placement_order(ty)));
    let mut space = Space::starting_at(start);
    fields.iter().for_each(|&(ty, index)| offsets[usize::from(index)] = space.take(ty));
    let references = fields.iter().filter(|field| field.0 == BasicType::Reference).count() as u32;
    Statics { references, mirror_size: space.size() }
}

impl super::Class {
    pub(crate) fn reference_offsets(&self) -> &[u32] {
        let start = self.header.reference_offsets as usize as *const u32;
        // SAFETY: the header points at this many offsets in the class's arena.
        unsafe { std::slice::from_raw_parts(start, self.header.reference_count as usize) }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn narrow_fields_fill_the_holes_that_alignment_leaves() {
        let mut space = Space::default();
        let types = [
            BasicType::Byte,
            BasicType::Long,
            BasicType::Int,
            BasicType::Short,
            BasicType::Byte,
            BasicType::Byte,
        ];
        assert_eq!(types.map(|ty| space.take(ty)), [8, 16, 12, 10, 9, 24]);
        assert_eq!(space.size(), 32);
    }
}
