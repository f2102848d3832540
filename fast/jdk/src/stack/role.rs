//! What a method is to those who walk stacks. It is worked out once, and kept in the method.

use std::sync::atomic::Ordering::Relaxed;

use classfile::KnownAnnotations;
use vm::{KnownClass, MethodRef};

static METHOD_ACCESSOR: KnownClass = KnownClass::new("jdk/internal/reflect/MethodAccessorImpl");

bitflags::bitflags! {
    #[derive(Clone, Copy)]
    pub struct Role: u8 {
        /// Sets every role apart from one that has not been worked out.
        const KNOWN = 1 << 0;
        const HIDDEN = 1 << 1;
        const CONSTRUCTOR = 1 << 2;
        const FILLS_IN_STACK_TRACE = 1 << 3;
        /// Its class can be unloaded.
        const MORTAL = 1 << 4;
        /// Only passes a call on, for reflection or a method handle.
        const INTERMEDIARY = 1 << 5;
        const CALLER_SENSITIVE = 1 << 6;
        /// Runs a privileged action. Its locals 1 and 2 are the context and the caller.
        const PRIVILEGE_BOUNDARY = 1 << 7;
    }
}

impl Role {
    #[inline]
    pub fn of(method: MethodRef) -> Self {
        match method.header().host_bits.load(Relaxed) {
            0 => Self::work_out(method),
            bits => Self::from_bits_retain(bits),
        }
    }

    /// Whether `method` has this role.
    #[inline]
    pub fn fits(self, method: MethodRef) -> bool {
        Self::of(method).intersects(self)
    }

    #[cold]
    fn work_out(method: MethodRef) -> Self {
        let (class, annotations) = (method.class(), method.annotations());
        let is = |holder: &[u8], name: &[u8]| class.name() == holder && method.name() == name;
        let is_intermediary = METHOD_ACCESSOR.is_supertype_of(class)
            || is(b"java/lang/reflect/Method", b"invoke")
            || method.synthetic().is_some()
            || annotations.contains(KnownAnnotations::LAMBDA_FORM_COMPILED);
        let mut role = Self::KNOWN;
        role.set(Self::HIDDEN, method.is_hidden());
        role.set(Self::CONSTRUCTOR, method.info().is_constructor());
        role.set(Self::FILLS_IN_STACK_TRACE, method.name() == b"fillInStackTrace");
        role.set(Self::MORTAL, !class.is_permanent());
        role.set(Self::INTERMEDIARY, is_intermediary);
        role.set(Self::CALLER_SENSITIVE, annotations.contains(KnownAnnotations::CALLER_SENSITIVE));
        role.set(Self::PRIVILEGE_BOUNDARY, is(b"java/security/AccessController", b"executePrivileged"));
        method.header().host_bits.store(role.bits(), Relaxed);
        role
    }
}
