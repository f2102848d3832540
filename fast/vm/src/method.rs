//! Methods.

use std::fmt;
use std::hash::{Hash, Hasher};
use std::sync::OnceLock;
use std::sync::atomic::{AtomicI32, AtomicPtr, AtomicU32, AtomicU64, Ordering};

use abi::Kind;
use abi::call::Shape;
use abi::link::{Dispatch, field};
use abi::method::{HandlePrimitive, MethodHeader, VOID};
use classfile::bytecode::{self, Instruction};
use classfile::{AccessFlags, KnownAnnotations, descriptor, mutf8};

use crate::class::{Edition, Home};
use crate::frame::ReferenceMaps;
use crate::runtime::native::Binding;
use crate::runtime::substitute::Substitution;
use crate::{Class, ClassRef, EditionRef, jit, vm};

/// Valid while the method's class is; see [`ClassRef`].
pub type MethodRef = &'static Method;

/// Why a method does what the VM says, rather than a class file.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Synthetic {
    Primitive(HandlePrimitive),
    /// Calls C for `linkToNative`. Its shape is that of its frames, which keep no arguments.
    Downcall,
    /// `Object`'s constructor, which makes an object finalizable (JLS 12.6.1).
    RootConstructor,
    /// What an interface call selects when several default methods compete. It throws.
    ConflictingDefaults,
    /// What an interface call selects when the class's method is not public. It throws.
    NotPublic,
}

/// Lives in low memory, in its loader's arena.
#[repr(C)]
pub struct Method {
    header: MethodHeader,
    /// That of its signature, at hand for building subclasses' tables.
    pub(crate) key: u32,
    index: u16,
    synthetic: Option<Synthetic>,
    dispatch: Dispatch,
    data: AtomicPtr<MethodData>,
}

/// What only a method that is used needs.
pub struct MethodData {
    shape: Shape,
    pub(crate) native: Binding,
    pub(crate) substitution: OnceLock<Box<Substitution>>,
    /// How often its optimized code has thrown for a null, a bad index or the like.
    pub(crate) failed_checks: AtomicU32,
    pub(crate) reference_maps: ReferenceMaps,
    call_sites: OnceLock<Box<[(u32, &'static AtomicU32)]>>,
    pub jit: jit::MethodState,
}

impl MethodData {
    fn new(shape: Shape) -> Box<Self> {
        Box::new(Self {
            shape,
            native: Binding::default(),
            substitution: OnceLock::new(),
            failed_checks: AtomicU32::new(0),
            reference_maps: ReferenceMaps::default(),
            call_sites: OnceLock::new(),
            jit: jit::MethodState::default(),
        })
    }
}

/// The shape of a call with this descriptor.
pub fn shape_of(descriptor: &[u8], has_receiver: bool) -> Shape {
    let declared = descriptor::parameters(descriptor).map(|parameter| parameter.basic_type.kind());
    Shape {
        parameters: has_receiver.then_some(Kind::Reference).into_iter().chain(declared).collect(),
        result: descriptor::result(descriptor).map(|ty| ty.kind()),
    }
}

/// A method as Java source would declare it: `void p.C.m(int, java.lang.String)`.
pub fn describe(class: impl fmt::Display, name: &[u8], descriptor: &[u8]) -> String {
    let parameters: Vec<_> = descriptor::parameters(descriptor)
        .map(|parameter| descriptor::source_name(parameter.descriptor))
        .collect();
    let result = descriptor::source_name(descriptor::result_descriptor(descriptor));
    format!("{result} {class}.{}({})", mutf8::to_string(name), parameters.join(", "))
}

impl Method {
    pub(crate) fn declared(
        info: classfile::Method<'_>,
        Home { class, edition, links }: Home,
        slot: u16,
        (dispatch, table_offset): (Dispatch, u32),
    ) -> Self {
        let code = info.code();
        let may_store_finals = info.is_constructor() || info.image().version().major < 53;
        let is_root_constructor = info.is_constructor() && info.image().super_name().is_none();
        let header = MethodHeader {
            entry: AtomicU64::new(vm().stubs.first_entry()),
            code: AtomicU64::new(0),
            class,
            links,
            invocations_left: AtomicI32::new(0),
            back_edges_left: AtomicI32::new(0),
            max_locals: code.map_or(info.argument_slots(), |code| code.max_locals()),
            max_stack: code.map_or(0, |code| code.max_stack()),
            access_flags: info.flags().bits(),
            result: info.result().map_or(VOID, |ty| ty as u8),
            put_field_mask: (field::PUT_FIELD | if may_store_finals { field::PUT_FINAL_FIELD } else { 0 })
                as u8,
            host_bits: Default::default(),
            slot,
            table_offset,
            successor: AtomicU32::new(0),
            edition,
            traits: 0.into(),
        };
        Self {
            header,
            key: info.key(),
            index: info.index(),
            synthetic: is_root_constructor.then_some(Synthetic::RootConstructor),
            dispatch,
            data: AtomicPtr::default(),
        }
    }

    /// A method without code that goes by the name of `model`.
    pub(crate) fn synthesized(model: &Self, synthetic: Synthetic, shape: Shape) -> Self {
        let home = Home { class: model.header.class, edition: model.header.edition, links: 0 };
        let mut method = Self::declared(model.info(), home, model.slot(), (Dispatch::Direct, 0));
        method.header.access_flags &= !AccessFlags::SYNCHRONIZED.bits();
        (method.header.max_locals, method.header.max_stack) = (shape.slots() as u16, 0);
        method.synthetic = Some(synthetic);
        method.data = AtomicPtr::new(Box::into_raw(MethodData::new(shape)));
        method
    }

    /// # Safety
    /// `address` must be that of a method whose class is alive.
    #[inline]
    pub unsafe fn from_address(address: u32) -> MethodRef {
        // SAFETY: the caller's promise.
        unsafe { &*(address as usize as *const Self) }
    }

    #[inline]
    pub fn address(&self) -> u32 {
        std::ptr::from_ref(self).addr() as u32
    }

    #[inline]
    pub fn header(&self) -> &MethodHeader {
        &self.header
    }

    #[inline]
    pub fn class(&self) -> ClassRef {
        // SAFETY: a method lives no longer than its class.
        unsafe { Class::from_word(self.header.class) }
    }

    #[inline]
    pub fn edition(&self) -> EditionRef {
        // SAFETY: an edition owns its methods, and lives as long as its class.
        unsafe { &*(self.header.edition as usize as *const Edition) }
    }

    /// The position in its edition's class file.
    pub fn index(&self) -> u16 {
        self.index
    }

    /// The position in [`Class::methods`], which redefinition does not change.
    pub fn slot(&self) -> u16 {
        self.header.slot
    }

    /// Whether it is one of its edition's, rather than one that only goes by such a name.
    pub(crate) fn is_declared(&self) -> bool {
        matches!(self.synthetic, None | Some(Synthetic::RootConstructor))
    }

    /// Whether its class has been redefined. It gets no new frames then, and its entry must stay as it is.
    #[inline]
    pub fn is_obsolete(&self) -> bool {
        self.header.successor.load(Ordering::Relaxed) != 0
    }

    /// The method that a call of this one runs.
    #[inline]
    pub fn current(&'static self) -> MethodRef {
        if self.is_obsolete() { &self.class().methods()[usize::from(self.slot())] } else { self }
    }

    /// The version that the class was defined with.
    pub fn original(&'static self) -> MethodRef {
        self.class().first_edition().version_of(self)
    }

    /// Makes the method obsolete. The world is stopped.
    pub(crate) fn forward_to(&self, successor: &Self, forwarder: u32) {
        self.header.successor.store(successor.address(), Ordering::Relaxed);
        self.header.entry.store(forwarder.into(), Ordering::Release);
    }

    /// Whether an agent may have changed what the method does, so that its name no longer tells.
    pub(crate) fn may_be_instrumented(&'static self) -> bool {
        let is_as_it_was = |new: classfile::Code<'_>| {
            let old = self.original().code().filter(|_| !self.original().edition().file().is_from_agent());
            old.is_some_and(|old| {
                let is_kept = |index| old.image().constant(index) == new.image().constant(index);
                old.bytes() == new.bytes() && (1..old.image().constant_count()).all(is_kept)
            })
        };
        self.edition().file().is_from_agent() && self.code().is_some_and(|code| !is_as_it_was(code))
    }

    /// Stands for the method's code in the cache.
    pub(crate) fn identity(&self) -> (cache::Digest, u16) {
        (self.edition().digest(), self.index)
    }

    /// The declaration. Once the class is linked, its code is free of subroutines.
    #[inline]
    pub fn info(&self) -> classfile::Method<'static> {
        self.edition().executable_image().method(self.index)
    }

    pub fn name(&self) -> &'static [u8] {
        self.info().name()
    }

    pub fn descriptor(&self) -> &'static [u8] {
        self.info().descriptor()
    }

    #[inline]
    pub fn flags(&self) -> AccessFlags {
        AccessFlags::from_bits_retain(self.header.access_flags)
    }

    /// `None` for native, abstract and synthetic methods.
    #[inline]
    pub fn code(&self) -> Option<classfile::Code<'static>> {
        self.info().code().filter(|_| self.synthetic.is_none())
    }

    /// Whether [`code`](Self::code) is there.
    #[inline]
    pub fn runs_bytecode(&self) -> bool {
        self.synthetic.is_none() && !self.flags().intersects(AccessFlags::NATIVE | AccessFlags::ABSTRACT)
    }

    pub fn synthetic(&self) -> Option<Synthetic> {
        self.synthetic
    }

    /// The annotations that count, which is none in an unprivileged class.
    pub fn annotations(&self) -> KnownAnnotations {
        if self.class().is_privileged() { self.info().known_annotations() } else { KnownAnnotations::empty() }
    }

    /// Whether stack traces leave this method's frames out.
    pub fn is_hidden(&self) -> bool {
        self.class().is_hidden()
            || self.only_throws()
            || self.synthetic == Some(Synthetic::Downcall)
            || self.annotations().contains(KnownAnnotations::HIDDEN)
    }

    /// Whether a call of this method is a linkage error.
    pub fn only_throws(&self) -> bool {
        self.flags().is_abstract()
            || matches!(self.synthetic, Some(Synthetic::ConflictingDefaults | Synthetic::NotPublic))
    }

    /// How a virtual or interface call finds this method's overriders.
    pub fn dispatch(&self) -> Dispatch {
        self.dispatch
    }

    /// The source line of an instruction of [`code`](Self::code).
    pub fn line_at(&self, bytecode_index: u32) -> Option<u16> {
        self.code()?.line_at(bytecode_index)
    }

    /// # Panics
    /// Unless an instruction starts at `bytecode_index`.
    pub fn instruction(&self, bytecode_index: u32) -> (Instruction<'static>, u32) {
        bytecode::decode(self.code().expect("the method has code").bytes(), bytecode_index)
    }

    #[inline]
    pub fn shape(&self) -> &Shape {
        &self.data().shape
    }

    /// The data, if anything has needed it yet.
    #[inline]
    pub fn existing_data(&self) -> Option<&MethodData> {
        // SAFETY: the pointer is null or a box that lives until `self` is dropped.
        unsafe { self.data.load(Ordering::Acquire).as_ref() }
    }

    #[inline]
    pub fn data(&self) -> &MethodData {
        self.existing_data().unwrap_or_else(|| self.make_data())
    }

    #[cold]
    fn make_data(&self) -> &MethodData {
        let new = Box::into_raw(MethodData::new(shape_of(self.descriptor(), !self.flags().is_static())));
        if self.data.compare_exchange(std::ptr::null_mut(), new, Ordering::AcqRel, Ordering::Acquire).is_err()
        {
            // SAFETY: the box lost the race, so nothing else has seen it.
            drop(unsafe { Box::from_raw(new) });
        }
        self.data()
    }

    /// The word behind `Symbol::CallSite`; `None` if low memory is exhausted.
    ///
    /// # Panics
    /// Unless an `invokedynamic` starts at `bytecode_index`.
    pub fn call_site(&self, bytecode_index: u32) -> Option<&'static AtomicU32> {
        let cells = &self.data().call_sites;
        if cells.get().is_none() {
            let sites = bytecode::instructions(self.code()?.bytes())
                .filter(|(_, instruction)| matches!(instruction, Instruction::InvokeDynamic(_)))
                .map(|(index, _)| Some((index, self.class().arena().put(AtomicU32::new(0))?)))
                .collect::<Option<_>>()?;
            cells.get_or_init(|| sites);
        }
        let sites = cells.get()?;
        Some(sites[sites.binary_search_by_key(&bytecode_index, |site| site.0).expect("an invokedynamic")].1)
    }
}

impl Drop for Method {
    fn drop(&mut self) {
        let data = *self.data.get_mut();
        if !data.is_null() {
            // SAFETY: the method owns this box.
            drop(unsafe { Box::from_raw(data) });
        }
    }
}

impl PartialEq for Method {
    fn eq(&self, other: &Self) -> bool {
        std::ptr::eq(self, other)
    }
}

impl Eq for Method {}

impl Hash for Method {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.address().hash(state);
    }
}

/// As HotSpot's messages name a method: `void p.C.m(int)`.
impl fmt::Display for Method {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&describe(self.class(), self.name(), self.descriptor()))
    }
}

/// As logs and `-Xjit` patterns name a method: `p/C.m(I)V`.
impl fmt::Debug for Method {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let [class, name, descriptor] =
            [self.class().name(), self.name(), self.descriptor()].map(mutf8::to_string);
        write!(f, "{class}.{name}{descriptor}")
    }
}
