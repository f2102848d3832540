//! Classes: an immutable image, and what one loader has made of it.

mod annotations;
mod arena;
mod array;
mod basics;
mod create;
mod digest;
mod edition;
mod initialize;
mod layout;
mod link;
mod mirror;
mod nest;
mod redefine;
mod supertypes;
mod tables;
mod verify;

use std::fmt;
use std::hash::{Hash, Hasher};
use std::sync::atomic::{AtomicPtr, AtomicU32, Ordering};
use std::sync::{Arc, OnceLock};

use abi::BasicType;
use abi::class::ClassHeader;
pub use arena::LowArena;
pub(crate) use basics::Basics;
use classfile::{AccessFlags, ClassImage, Signature, descriptor};
pub(crate) use create::{Blueprint, Form};
pub(crate) use digest::digest_of;
pub use edition::{Edition, EditionRef};
pub(crate) use edition::{Epoch, Home};
pub use mirror::MirrorParts;
use parking_lot::Mutex;
pub use redefine::{Redefinition, Refusal};

use crate::error::Remembered;
use crate::module::Module;
use crate::{Global, LoaderRef, Method, MethodRef, jit, vm};

/// A class is freed by the full collection that finds its mirror dead. So despite its lifetime, a
/// reference is valid across a safepoint only while something keeps the class alive: a handle to its mirror,
/// loader or an instance, a frame of one of its methods, or a live class that has resolved it.
pub type ClassRef = &'static Class;

/// [`ClassHeader::state`]
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[repr(u8)]
pub enum State {
    Loaded,
    Linked,
    Initializing,
    Failed,
    Initialized = abi::class::INITIALIZED,
}

pub struct Class {
    header: &'static ClassHeader,
    /// A hidden class's ends in `+` and its address.
    name: Box<[u8]>,
    form: Form,
    digest: cache::Digest,
    first_edition: Option<EditionRef>,
    edition: AtomicPtr<Edition>,
    added_constants: Mutex<annotations::AddedConstants>,
    loader: LoaderRef,
    module: &'static Module,
    superclass: Option<ClassRef>,
    interfaces: Box<[ClassRef]>,
    /// The proper supertypes that are not in the display, each interface before its own superinterfaces.
    secondaries: Box<[ClassRef]>,
    /// The class whose display this one's extends. Unlike `superclass`, it follows array covariance.
    parent: Option<ClassRef>,
    pub(crate) field_offsets: Box<[u32]>,
    pub(crate) injected_fields: Box<[(&'static str, BasicType, u32)]>,
    space: layout::Space,
    statics: layout::Statics,
    virtual_table: &'static [AtomicU32],
    /// How many methods an implementer's table for this interface has.
    interface_methods: u32,
    mirror: Global,
    /// Unloaded only with its loader, unlike most hidden classes and their arrays.
    is_strong: bool,
    is_privileged: bool,
    /// A subclass of the JDK's `MagicAccessorImpl`, which is neither verified nor access-checked.
    is_magic: bool,
    nest_host: OnceLock<ClassRef>,
    /// The id of the thread that runs the initializer.
    initializer: AtomicU32,
    initialization_error: OnceLock<Remembered>,
    /// The linked classes and interfaces that name this one as a direct supertype.
    subtypes: Mutex<Vec<ClassRef>>,
    pub jit: jit::ClassState,
    /// Last, so that it is dropped after all that points into it.
    arena: Arc<LowArena>,
}

impl Class {
    /// # Safety
    /// `word` must be the class word of a live class.
    #[inline]
    pub unsafe fn from_word(word: u32) -> ClassRef {
        // SAFETY: the caller's promise; a class is finished before its word is known.
        unsafe { &*((*(word as usize as *const ClassHeader)).vm_data.load(Ordering::Relaxed) as *const Self) }
    }

    /// The class of a primitive type, or of `void`.
    pub fn primitive(ty: Option<BasicType>) -> ClassRef {
        vm().basics.get().expect("the basic classes are loaded").primitive(ty)
    }

    #[inline]
    pub fn word(&self) -> u32 {
        std::ptr::from_ref(self.header).addr() as u32
    }

    #[inline]
    pub fn header(&self) -> &ClassHeader {
        self.header
    }

    /// In internal form: `java/lang/String`, `[I`, `int`. `Display` gives what `Class.getName` does.
    pub fn name(&self) -> &[u8] {
        &self.name
    }

    /// The same for the same class in every run. Its supertypes, its loader and redefinitions play no part.
    pub fn digest(&self) -> cache::Digest {
        self.digest
    }

    /// The field descriptor, or `V`.
    pub fn descriptor(&self) -> Vec<u8> {
        match self.form {
            Form::Primitive(ty) => vec![ty.map_or(b'V', BasicType::letter)],
            Form::Array(_) => self.name.to_vec(),
            Form::Declared(_) => [b"L", self.name(), b";"].concat(),
        }
    }

    /// In internal form; empty for the unnamed package. An array's is its element's.
    pub fn package(&self) -> &[u8] {
        self.component().map_or_else(|| package_of(&self.name), |component| component.package())
    }

    pub fn is_in_package_of(&self, other: &Self) -> bool {
        self.loader == other.loader && self.package() == other.package()
    }

    /// The class file that the class was defined with; `None` for arrays and primitive types. A later
    /// [edition](Self::edition) has the same supertypes and members, but other constants and code.
    #[inline]
    pub fn image(&self) -> Option<&ClassImage> {
        match &self.form {
            Form::Declared(file) => Some(&file.image),
            Form::Array(_) | Form::Primitive(_) => None,
        }
    }

    /// # Panics
    /// For arrays and primitive types.
    #[inline]
    pub fn declared_image(&self) -> &ClassImage {
        self.image().expect("only declared classes have members and constants")
    }

    #[inline]
    pub fn loader(&self) -> LoaderRef {
        self.loader
    }

    pub fn module(&self) -> &'static Module {
        self.module
    }

    /// Memory that lasts as long as the class.
    pub fn arena(&self) -> &LowArena {
        &self.arena
    }

    /// The flags of the class file, not those of `InnerClasses`.
    #[inline]
    pub fn flags(&self) -> AccessFlags {
        AccessFlags::from_bits_retain(self.header.access_flags)
    }

    #[inline]
    pub fn is_interface(&self) -> bool {
        self.flags().is_interface()
    }

    #[inline]
    pub fn is_array(&self) -> bool {
        self.header.layout.is_array()
    }

    pub fn is_primitive(&self) -> bool {
        self.header.is_primitive
    }

    pub fn is_hidden(&self) -> bool {
        self.header.is_hidden
    }

    /// Whether the class can have instances of its own.
    pub fn is_concrete(&self) -> bool {
        self.is_array() || !self.flags().intersects(AccessFlags::ABSTRACT | AccessFlags::INTERFACE)
    }

    pub fn is_record(&self) -> bool {
        self.flags().is_final()
            && self.superclass.is_some_and(|class| class.name() == b"java/lang/Record")
            && self.image().is_some_and(|image| image.record_components().is_some())
    }

    /// Whether the JDK's internal annotations count in this class.
    pub fn is_privileged(&self) -> bool {
        self.is_privileged
    }

    pub fn is_magic(&self) -> bool {
        self.is_magic
    }

    /// Whether the class is never unloaded.
    #[inline]
    pub fn is_permanent(&self) -> bool {
        self.is_strong && self.loader.is_permanent()
    }

    pub(crate) fn is_strong(&self) -> bool {
        self.is_strong
    }

    /// The type of a variable of this class; `None` for `void`.
    #[inline]
    pub fn basic_type(&self) -> Option<BasicType> {
        match self.form {
            Form::Primitive(ty) => ty,
            Form::Declared(_) | Form::Array(_) => Some(BasicType::Reference),
        }
    }

    #[inline]
    pub fn component(&self) -> Option<ClassRef> {
        match self.form {
            Form::Array(component) => Some(component),
            Form::Declared(_) | Form::Primitive(_) => None,
        }
    }

    /// The class itself, or an array's innermost component.
    pub fn element(&'static self) -> ClassRef {
        std::iter::successors(Some(self), |class| class.component()).last().unwrap_or(self)
    }

    /// As in the class file: `Object` for interfaces and arrays.
    pub fn superclass(&self) -> Option<ClassRef> {
        self.superclass
    }

    /// This class, then its superclasses.
    pub fn superclasses(&'static self) -> impl Iterator<Item = ClassRef> + Clone {
        std::iter::successors(Some(self), |class| class.superclass)
    }

    /// The direct superinterfaces.
    pub fn interfaces(&self) -> &[ClassRef] {
        &self.interfaces
    }

    /// All superinterfaces, inherited ones included, each once.
    pub fn all_interfaces(&self) -> impl Iterator<Item = ClassRef> + Clone {
        self.secondaries.iter().copied().filter(|class| class.is_interface())
    }

    /// Each direct superinterface followed by its own, as field lookup goes.
    pub(crate) fn interfaces_depth_first(&self) -> impl Iterator<Item = ClassRef> {
        self.interfaces.iter().flat_map(|&direct| [direct].into_iter().chain(direct.all_interfaces()))
    }

    /// The present edition's methods, by [slot](Method::slot).
    #[inline]
    pub fn methods(&self) -> &'static [Method] {
        self.edition().map_or(&[], |edition| edition.methods)
    }

    /// A method that this class declares.
    pub fn find_method(&self, name: &[u8], descriptor: &[u8]) -> Option<MethodRef> {
        self.method_with(Signature::new(name, descriptor))
    }

    pub(crate) fn method_with(&self, signature: Signature<'_>) -> Option<MethodRef> {
        Some(&self.methods()[usize::from(self.image()?.method_with(signature)?.index())])
    }

    #[inline]
    pub fn state(&self) -> State {
        match self.header.state.load(Ordering::Acquire) {
            0 => State::Loaded,
            1 => State::Linked,
            2 => State::Initializing,
            3 => State::Failed,
            _ => State::Initialized,
        }
    }

    #[inline]
    pub fn is_initialized(&self) -> bool {
        self.state() == State::Initialized
    }

    /// The linked classes and interfaces that extend or implement this one directly. Hold
    /// [`Registry::hierarchy`](crate::loader::Registry::hierarchy) for the answer to stay true.
    pub fn direct_subtypes(&self) -> Vec<ClassRef> {
        self.subtypes.lock().clone()
    }

    pub(crate) fn direct_supertypes(&self) -> impl Iterator<Item = ClassRef> {
        self.superclass.into_iter().chain(self.interfaces.iter().copied())
    }

    /// Forgets the subtypes that are being unloaded.
    pub(crate) fn prune_subtypes(&self) {
        self.subtypes.lock().retain(|class| !class.is_dead());
    }

    /// Where the class is, as HotSpot's messages say it: `module java.base of loader 'bootstrap'`.
    pub fn whereabouts(&self) -> String {
        format!("{} of loader {}", self.module, self.loader)
    }

    /// Where two classes are, for the brackets at the end of a message.
    pub fn joint_whereabouts(&self, other: &Self) -> String {
        if std::ptr::eq(self.module, other.module) {
            format!("{self} and {other} are in {}", self.whereabouts())
        } else {
            format!("{self} is in {}; {other} is in {}", self.whereabouts(), other.whereabouts())
        }
    }
}

/// The package of a class name in internal form.
pub fn package_of(name: &[u8]) -> &[u8] {
    &name[..name.iter().rposition(|&byte| byte == b'/').unwrap_or(0)]
}

impl Drop for Class {
    fn drop(&mut self) {
        // SAFETY: the class owns its editions, and nothing refers to them any more. The walk is past each by then.
        self.editions().for_each(|edition| unsafe { LowArena::destroy(std::slice::from_ref(edition)) });
    }
}

impl PartialEq for Class {
    #[inline]
    fn eq(&self, other: &Self) -> bool {
        std::ptr::eq(self, other)
    }
}

impl Eq for Class {}

impl Hash for Class {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.word().hash(state);
    }
}

impl fmt::Display for Class {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let name = descriptor::external_name(&self.name);
        let is_hidden =
            self.component().map_or(self.is_hidden(), |component| component.element().is_hidden());
        match name.rsplit_once('+').filter(|_| is_hidden) {
            Some((given, address)) => write!(f, "{given}/{address}"),
            None => f.write_str(&name),
        }
    }
}

impl fmt::Debug for Class {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}
