//! Building a [`Class`] whose supertypes are loaded.

use std::sync::atomic::{AtomicPtr, AtomicU8, AtomicU32, Ordering};
use std::sync::{Arc, OnceLock};

use abi::class::{ClassHeader, Layout, SLOW_ALLOCATION, Supertype, VIRTUAL_TABLE};
use abi::{BasicType, object};
use classfile::AccessFlags;
use classfile::bytecode::opcode;
use heap::Strength;
use parking_lot::Mutex;

use super::edition::{Draft, Epoch};
use super::{Class, ClassRef, LowArena, State, layout, supertypes, tables};
use crate::loader::ClassFile;
use crate::module::Module;
use crate::{Global, LoaderRef, vm};

const MAGIC_ACCESSOR: &[u8] = b"jdk/internal/reflect/MagicAccessorImpl";
/// Field offsets must fit a link entry.
const MAX_INSTANCE_SIZE: u32 = 1 << (32 - abi::link::field::OFFSET_SHIFT);

#[derive(Clone)]
pub(crate) enum Form {
    Declared(ClassFile),
    /// With its component.
    Array(ClassRef),
    /// `None` is `void`.
    Primitive(Option<BasicType>),
}

pub(crate) struct Blueprint<'a> {
    pub name: &'a [u8],
    pub form: Form,
    pub digest: cache::Digest,
    pub loader: LoaderRef,
    pub module: &'static Module,
    pub superclass: Option<ClassRef>,
    pub interfaces: Vec<ClassRef>,
    /// An array's covariant supertypes; the first is its parent in the display.
    pub array_supertypes: Vec<ClassRef>,
    pub is_hidden: bool,
    pub is_strong: bool,
    pub is_privileged: bool,
}

impl Blueprint<'_> {
    /// The class, without a mirror and known to no loader. `None` if there is no room for it.
    pub(crate) fn build(&self) -> Option<Box<Class>> {
        let (form, loader, superclass) = (self.form.clone(), self.loader, self.superclass);
        let (image, component) = match &form {
            Form::Declared(file) => (Some(&file.image), None),
            Form::Array(component) => (None, Some(*component)),
            Form::Primitive(_) => (None, None),
        };
        let arena = match component {
            Some(component) => component.arena.clone(),
            None if self.is_strong => loader.arena().clone(),
            None => Arc::default(),
        };
        let place =
            |image| layout::place_instance_fields(image, superclass, loader.is_boot(), self.is_privileged);
        let mut fields = image.map(place).unwrap_or_default();
        let statics = layout::place_statics(image, vm().loaders.bare_mirror_size(), &mut fields.offsets);
        if fields.space.size() > MAX_INSTANCE_SIZE {
            return None;
        }

        let plan = tables::Plan::new(image, loader, superclass);
        let word = arena.bytes(VIRTUAL_TABLE as usize + 4 * plan.virtual_length)?;
        let edition = match &form {
            Form::Declared(file) => {
                let draft =
                    Draft { class: word, file, digest: self.digest, previous: None, epoch: Epoch::default() };
                Some(draft.build(&arena, file.image.methods().zip(plan.dispatch))?)
            }
            Form::Array(_) | Form::Primitive(_) => None,
        };
        let methods = edition.map_or(&[][..], |edition| edition.methods);
        let table_start = (word as usize + VIRTUAL_TABLE as usize) as *const AtomicU32;
        // SAFETY: this much was allocated after the header.
        let virtual_table = unsafe { std::slice::from_raw_parts(table_start, plan.virtual_length) };
        for (own, inherited) in
            virtual_table.iter().zip(superclass.map_or(&[][..], |class| class.virtual_table))
        {
            own.store(inherited.load(Ordering::Relaxed), Ordering::Relaxed);
        }
        for &(position, index) in &plan.entries {
            virtual_table[position].store(methods[usize::from(index)].address(), Ordering::Relaxed);
        }

        let mirror = Global::new(
            if self.is_strong && loader.is_boot() { Strength::Strong } else { Strength::Owned },
            None,
        );
        let mut header = ClassHeader {
            layout: fields.layout,
            reference_offsets: LowArena::address_of(arena.put_all(fields.references.iter().copied())?),
            reference_count: fields.references.len() as u32,
            mirror: mirror.slot(),
            allocation_size: AtomicU32::new(SLOW_ALLOCATION),
            is_hidden: self.is_hidden,
            superclass: superclass.map_or(0, Class::word),
            ..ClassHeader::default()
        };
        describe(&mut header, &form, superclass, fields.space.size());

        let parent = self.array_supertypes.first().copied().or(superclass);
        let flags = AccessFlags::from_bits_retain(header.access_flags);
        let may_be_primary =
            !flags.is_interface() && component.is_none_or(|component| component.is_primary());
        supertypes::fill_display(&mut header, word, parent, may_be_primary);
        let secondaries = supertypes::secondaries(
            self.interfaces.iter().chain(&self.array_supertypes).copied().chain(parent),
        );
        let entry = |class: &ClassRef| {
            let is_needed = !flags.is_abstract() && !flags.is_interface() && class.interface_methods != 0;
            let methods = if is_needed { arena.bytes(4 * class.interface_methods as usize)? } else { 0 };
            Some(Supertype { class: class.word(), methods })
        };
        let own = (header.display_offset == 0).then_some(Some(Supertype { class: word, methods: 0 }));
        let entries: Vec<_> = secondaries.iter().map(entry).chain(own).collect::<Option<_>>()?;
        supertypes::fill_table(&mut header, &arena, &entries)?;

        let place = word as usize as *mut ClassHeader;
        // SAFETY: the place was allocated for the header, in an arena that the class keeps.
        let header = unsafe {
            place.write(header);
            &*place
        };
        let suffix = if self.is_hidden { format!("+{word:#018x}") } else { String::new() };
        let class = Box::new(Class {
            header,
            name: [self.name, suffix.as_bytes()].concat().into(),
            digest: self.digest,
            first_edition: edition,
            edition: AtomicPtr::new(edition.map_or(std::ptr::null(), std::ptr::from_ref).cast_mut()),
            added_constants: Mutex::default(),
            loader,
            module: self.module,
            superclass,
            interfaces: self.interfaces.as_slice().into(),
            secondaries,
            parent,
            field_offsets: fields.offsets.into(),
            injected_fields: fields.injected.into(),
            space: fields.space,
            statics,
            virtual_table,
            interface_methods: plan.interface_methods,
            mirror,
            is_strong: self.is_strong,
            is_privileged: self.is_privileged,
            is_magic: superclass.is_some_and(Class::is_magic)
                || loader.is_boot() && self.name == MAGIC_ACCESSOR,
            nest_host: OnceLock::new(),
            initializer: AtomicU32::new(0),
            initialization_error: OnceLock::new(),
            subtypes: Mutex::default(),
            jit: Default::default(),
            arena,
            form,
        });
        header.vm_data.store((&raw const *class).expose_provenance() as u64, Ordering::Relaxed);
        Some(class)
    }
}

/// Fills in what differs between declared classes, arrays and primitive types.
fn describe(header: &mut ClassHeader, form: &Form, superclass: Option<ClassRef>, instance_size: u32) {
    let sealed = (AccessFlags::ABSTRACT | AccessFlags::FINAL).bits();
    let visibility = (AccessFlags::PUBLIC | AccessFlags::PRIVATE | AccessFlags::PROTECTED).bits();
    match form {
        Form::Declared(ClassFile { image, .. }) => {
            let own_entry =
                image.inner_classes().find(|entry| image.class_name(entry.inner) == Some(image.name()));
            header.access_flags = image.flags().bits();
            header.modifiers = (own_entry.map_or(image.flags(), |entry| entry.flags)
                - AccessFlags::SUPER
                - AccessFlags::MODULE)
                .bits();
            header.instance_size = instance_size;
            header.has_finalizer = !vm().options.ignore_finalizers
                && match image.find_method(b"finalize", b"()V").filter(|method| !method.flags().is_static()) {
                    Some(method) => method.code().is_none_or(|code| code.bytes() != [opcode::RETURN]),
                    None => superclass.is_some_and(|class| class.header.has_finalizer),
                };
            if image.flags().is_interface() {
                header.superclass = 0;
            }
        }
        Form::Array(component) => {
            let ty = component.basic_type().expect("there are no arrays of void");
            header.layout =
                if ty == BasicType::Reference { Layout::ReferenceArray } else { Layout::PrimitiveArray };
            header.element_shift = object::size_shift(ty) as u8;
            header.component = component.word();
            header.modifiers = component.header.modifiers & visibility | sealed;
            header.access_flags = component.header.access_flags & visibility | sealed;
            header.state = AtomicU8::new(State::Initialized as u8);
        }
        Form::Primitive(_) => {
            header.is_primitive = true;
            header.modifiers = AccessFlags::PUBLIC.bits() | sealed;
            header.access_flags = header.modifiers;
            header.state = AtomicU8::new(State::Initialized as u8);
        }
    }
}
