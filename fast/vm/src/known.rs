//! Classes and members of the boot loader that Rust code names. Each is a `static`, looked up on first use.

use std::marker::PhantomData;
use std::sync::OnceLock;

use abi::BasicType;

use crate::object::Primitive;
use crate::{ClassRef, Field, Local, MethodRef, Result, Scope, Value, Vm, error, vm};

pub static OBJECT: KnownClass = KnownClass::new("java/lang/Object");
pub static CLASS: KnownClass = KnownClass::new("java/lang/Class");
pub static STRING: KnownClass = KnownClass::new("java/lang/String");
pub static THROWABLE: KnownClass = KnownClass::new("java/lang/Throwable");
pub static CLONEABLE: KnownClass = KnownClass::new("java/lang/Cloneable");
pub static SERIALIZABLE: KnownClass = KnownClass::new("java/io/Serializable");

#[derive(Debug)]
pub struct KnownClass {
    name: &'static str,
    class: OnceLock<ClassRef>,
}

impl KnownClass {
    pub const fn new(name: &'static str) -> Self {
        Self { name, class: OnceLock::new() }
    }

    /// Loads the class, but does not initialize it.
    #[inline]
    pub fn get(&self, cx: &Scope) -> Result<ClassRef> {
        match self.class.get() {
            Some(class) => Ok(class),
            None => vm().loaders.boot().resolve(cx, self.name.as_bytes()).map(|class| self.remember(class)),
        }
    }

    #[inline]
    pub fn loaded(&self) -> Option<ClassRef> {
        let find = || vm().loaders.boot().find(self.name.as_bytes()).map(|class| self.remember(class));
        self.class.get().copied().or_else(find)
    }

    fn remember(&self, class: ClassRef) -> ClassRef {
        self.class.get_or_init(|| class)
    }

    pub fn initialized(&self, cx: &Scope) -> Result<ClassRef> {
        let class = self.get(cx)?;
        class.initialize(cx).map(|()| class)
    }

    /// Whether `class` is a subtype of this one. It loads nothing.
    pub fn is_supertype_of(&self, class: ClassRef) -> bool {
        self.loaded().is_some_and(|known| class.is_subtype_of(known))
    }
}

/// The type argument of a [`KnownField`] that holds a reference.
#[derive(Debug)]
pub enum Reference {}

/// A declared or injected field of a class that is already loaded. A static's object is the mirror.
/// Access is volatile if the field is, and panics on an object that has no such field.
#[derive(Debug)]
pub struct KnownField<T> {
    class: KnownClass,
    name: &'static str,
    field: OnceLock<Field>,
    ty: PhantomData<fn() -> T>,
}

impl<T> KnownField<T> {
    pub const fn new(class: &'static str, name: &'static str) -> Self {
        Self { class: KnownClass::new(class), name, field: OnceLock::new(), ty: PhantomData }
    }

    #[inline]
    pub fn field(&self) -> Field {
        *self.field.get_or_init(|| {
            let field = self.class.loaded().and_then(|class| class.field_named(self.name.as_bytes()));
            field.unwrap_or_else(|| Vm::abort(&format!("This JDK lacks {}.{}", self.class.name, self.name)))
        })
    }

    #[inline]
    fn field_of(&self, object: Local<'_>, ty: BasicType) -> Field {
        let field = self.field();
        assert!(field.ty == ty && field.is_in(object), "{object:?} has the field {}", self.name);
        field
    }
}

impl<T: Primitive> KnownField<T> {
    #[inline]
    pub fn get(&self, object: Local<'_>) -> T {
        let field = self.field_of(object, T::TYPE);
        // SAFETY: the object has this field, of this type.
        unsafe { object.load(field.offset as usize, field.order()) }
    }

    #[inline]
    pub fn set(&self, object: Local<'_>, value: T) {
        let field = self.field_of(object, T::TYPE);
        // SAFETY: the object has this field, of this type.
        unsafe { object.store(field.offset as usize, value, field.order()) }
    }
}

impl KnownField<Reference> {
    #[inline]
    pub fn get<'s>(&self, cx: &'s Scope, object: Local<'_>) -> Option<Local<'s>> {
        let field = self.field_of(object, BasicType::Reference);
        // SAFETY: the object has this reference field.
        unsafe { object.load_reference(cx, field.offset as usize, field.order()) }
    }

    #[inline]
    pub fn set(&self, object: Local<'_>, value: Option<Local<'_>>) {
        let field = self.field_of(object, BasicType::Reference);
        // SAFETY: the object has this reference field.
        unsafe { object.store_reference(field.offset as usize, value, field.order()) }
    }
}

#[derive(Debug)]
pub struct KnownMethod {
    class: KnownClass,
    name: &'static str,
    descriptor: &'static str,
    method: OnceLock<MethodRef>,
}

impl KnownMethod {
    /// A method that `class` itself declares.
    pub const fn new(class: &'static str, name: &'static str, descriptor: &'static str) -> Self {
        Self { class: KnownClass::new(class), name, descriptor, method: OnceLock::new() }
    }

    /// Initializes the class.
    pub fn get(&self, cx: &Scope) -> Result<MethodRef> {
        let class = self.class.initialized(cx)?;
        if let Some(method) = self.method.get() {
            return Ok(method);
        }
        let missing = || cx.throw(error::NO_SUCH_METHOD, format!("{class}.{}{}", self.name, self.descriptor));
        let method =
            class.find_method(self.name.as_bytes(), self.descriptor.as_bytes()).ok_or_else(missing)?;
        Ok(self.method.get_or_init(|| method))
    }

    /// Calls a static method, or an instance method by the class of its first argument.
    pub fn call<'s>(&self, cx: &'s Scope, arguments: &[Value<'_>]) -> Result<Value<'s>> {
        self.get(cx)?.call_virtual(cx, arguments)
    }

    /// Makes an instance with this constructor.
    pub fn construct<'s>(&self, cx: &'s Scope, arguments: &[Value<'_>]) -> Result<Local<'s>> {
        self.get(cx)?.construct(cx, arguments)
    }
}
