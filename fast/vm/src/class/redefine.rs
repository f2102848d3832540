//! Giving loaded classes new class files.
//!
//! A class keeps its layout, tables and mirror, and gets a new [edition](super::Edition). The methods of the old one
//! become obsolete: their frames go on, and their entries pass each new call on to their successors. So whatever
//! holds a method, be it a link, a method handle or a JNI id, stays right without being found.

use std::sync::atomic::Ordering::Relaxed;

use classfile::{AccessFlags, ClassImage, FormatErrorKind};

use super::edition::{Draft, Epoch};
use super::{ClassRef, EditionRef, digest_of};
use crate::loader::{ClassFile, Transformed};
use crate::{KnownClass, KnownField, Scope, World, error, jit, vm};

/// The class library drops what it has cached for reflection when this changes.
static REDEFINITIONS: KnownField<i32> = KnownField::new("java/lang/Class", "classRedefinedCount");
static OUT_OF_MEMORY: KnownClass = KnownClass::new(error::OUT_OF_MEMORY);

/// Why a class cannot have a class file.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Refusal {
    /// It is an array, a primitive type or hidden.
    Unmodifiable,
    /// The class cannot be linked as it is.
    Unlinkable,
    Malformed,
    UnsupportedVersion,
    WrongName,
    HierarchyChanged,
    ModifiersChanged,
    /// Its nest, its record components or its permitted subclasses.
    AttributeChanged,
    FieldsChanged,
    MethodModifiersChanged,
    MethodAdded,
    MethodDeleted,
    Unverifiable,
    OutOfMemory,
}

/// A class file that its class can take. The class must be kept alive.
pub struct Redefinition {
    class: ClassRef,
    file: ClassFile,
    rewritten: Option<ClassImage>,
}

impl super::Class {
    pub fn is_modifiable(&self) -> bool {
        self.image().is_some() && !self.is_hidden()
    }
}

impl Redefinition {
    /// Links the class, and may load others to verify the new code.
    pub fn check(cx: &Scope, class: ClassRef, new: Transformed) -> Result<Self, Refusal> {
        let refuse = |refusal| {
            move |thrown| match OUT_OF_MEMORY.is_supertype_of(cx.catch(thrown).class()) {
                true => Refusal::OutOfMemory,
                false => refusal,
            }
        };
        if !class.is_modifiable() {
            return Err(Refusal::Unmodifiable);
        }
        // An edition's own file keeps its digest, and with that its cached code.
        let mut known =
            class.edition().into_iter().chain([class.first_edition()]).map(|edition| edition.file());
        let file = new.parse(Some(class.name()), known.find(|file| file.bytes() == new.bytes));
        let file = file.map_err(|error| match error.kind {
            FormatErrorKind::ClassFormat => Refusal::Malformed,
            FormatErrorKind::UnsupportedClassVersion => Refusal::UnsupportedVersion,
            FormatErrorKind::NoClassDefFound => Refusal::WrongName,
        })?;
        if file.image.name() != class.name() {
            return Err(Refusal::WrongName);
        }
        class.link(cx).map_err(refuse(Refusal::Unlinkable))?;
        compare(class.declared_image(), &file.image)?;
        class.verify(cx, &file).map_err(refuse(Refusal::Unverifiable))?;
        let rewritten = file.image.has_subroutines().then(|| classfile::inline_subroutines(&file.image));
        Ok(Self { class, rewritten: rewritten.transpose().map_err(|_| Refusal::Unverifiable)?, file })
    }

    fn changes_nothing(&self) -> bool {
        self.class.edition().is_some_and(|present| {
            present.file.digest == self.file.digest
                && present.file.initial_bytes() == self.file.initial_bytes()
        })
    }

    fn build(&self, epoch: Epoch) -> Option<EditionRef> {
        let Self { class, file, rewritten } = self;
        let methods = class.methods().iter().map(|method| {
            let info = file.image.method_with(method.info().signature()).expect("the methods were compared");
            (info, (method.dispatch(), method.header().table_offset))
        });
        let digest = digest_of(&file.image, file.digest, false);
        let draft = Draft { class: class.word(), file, digest, previous: class.edition(), epoch };
        let edition = draft.build(class.arena(), methods)?;
        rewritten.as_ref().inspect(|&image| _ = edition.rewritten.set(image.clone()));
        Some(edition)
    }

    /// Redefines all the classes at one moment, or none. Of several files for one class, the last counts.
    pub fn apply(cx: &Scope, mut all: Vec<Self>) -> Result<(), Refusal> {
        all.reverse();
        all.sort_by_key(|one| one.class.word());
        all.dedup_by_key(|one| one.class.word());
        all.retain(|one| !one.changes_nothing());
        if all.is_empty() {
            return Ok(());
        }
        let forwarder = vm().stubs.forwarding_entry().ok_or(Refusal::OutOfMemory)?;
        cx.stop_the_world(|world| {
            let before = vm().loaders.epoch();
            let epoch = Epoch(before.0 + 1);
            let editions: Option<Vec<_>> = all.iter().map(|one| one.build(epoch)).collect();
            let editions = editions.ok_or(Refusal::OutOfMemory)?;
            vm().loaders.begin_epoch(epoch);
            editions.iter().for_each(|edition| install(edition, forwarder));
            update_subtypes(world, epoch);
            jit::classes_redefined(world, &editions, before);
            Ok(())
        })
    }
}

/// Every old method is at most two steps from the new one, however many editions there are.
fn install(edition: EditionRef, forwarder: u32) {
    let class = edition.class();
    for ((first, previous), new) in
        class.first_edition().methods.iter().zip(class.methods()).zip(edition.methods)
    {
        if previous != first {
            previous.forward_to(first, forwarder);
        }
        first.forward_to(new, forwarder);
        new.inherit_binding(previous);
    }
    class.edition.store(std::ptr::from_ref(edition).cast_mut(), Relaxed);
    vm().log.write(crate::log::Topic::ClassLoad, format_args!("{class} source: __VM_RedefineClasses__"));
}

/// Attends to the classes that have or inherit the new methods.
fn update_subtypes(world: &World<'_>, epoch: Epoch) {
    let is_new = |class: ClassRef| class.edition().is_some_and(|edition| edition.epoch == epoch);
    for class in vm().loaders.all().into_iter().flat_map(|loader| loader.defined_classes()) {
        if class.superclasses().chain(class.all_interfaces()).any(is_new) {
            class.refresh_tables();
            world.scope().nested(|cx| {
                let mirror = class.mirror(cx);
                REDEFINITIONS.set(mirror, REDEFINITIONS.get(mirror).wrapping_add(1));
            });
        }
    }
}

/// Only code, constants and most attributes may differ. The checks come in HotSpot's order.
fn compare(old: &ClassImage, new: &ClassImage) -> Result<(), Refusal> {
    let require = |holds: bool, refusal| holds.then_some(()).ok_or(refusal);
    let has_same_supertypes =
        old.super_name() == new.super_name() && old.interface_names().eq(new.interface_names());
    require(has_same_supertypes, Refusal::HierarchyChanged)?;
    require(old.flags() == new.flags(), Refusal::ModifiersChanged)?;
    require(Relations::of(old) == Relations::of(new), Refusal::AttributeChanged)?;
    let [old_fields, new_fields] =
        [old, new].map(|image| image.fields().map(|field| (field.flags(), field.signature())));
    require(old_fields.eq(new_fields), Refusal::FieldsChanged)?;
    for method in new.methods() {
        let before = old.method_with(method.signature()).ok_or(Refusal::MethodAdded)?;
        let changed = before.flags().symmetric_difference(method.flags());
        require(AccessFlags::NATIVE.contains(changed), Refusal::MethodModifiersChanged)?;
    }
    require(old.method_count() == new.method_count(), Refusal::MethodDeleted)
}

/// What a class file says of its nest, its subclasses and its record components.
#[derive(PartialEq)]
struct Relations<'a> {
    nest_host: Option<&'a [u8]>,
    nest_members: Vec<&'a [u8]>,
    permitted_subclasses: Option<Vec<&'a [u8]>>,
    components: Option<Vec<[&'a [u8]; 2]>>,
}

impl<'a> Relations<'a> {
    fn of(image: &'a ClassImage) -> Self {
        let sorted = |indexes: &mut dyn Iterator<Item = u16>| {
            let mut names: Vec<_> = indexes.filter_map(|index| image.class_name(index)).collect();
            names.sort_unstable();
            names
        };
        Self {
            nest_host: image.nest_host().and_then(|index| image.class_name(index)),
            nest_members: sorted(&mut image.nest_members()),
            permitted_subclasses: image.permitted_subclasses().map(|mut indexes| sorted(&mut indexes)),
            components: image
                .record_components()
                .map(|all| all.map(|one| [one.name, one.descriptor]).collect()),
        }
    }
}
