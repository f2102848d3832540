//! Access flags, and the annotations that mean something to the VM.

use serde::{Deserialize, Serialize};

bitflags::bitflags! {
    /// The `access_flags` of a class, field or method. Some bits mean different things for each.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
    pub struct AccessFlags: u16 {
        const PUBLIC = 0x0001;
        const PRIVATE = 0x0002;
        const PROTECTED = 0x0004;
        const STATIC = 0x0008;
        const FINAL = 0x0010;
        const SUPER = 0x0020;
        const SYNCHRONIZED = 0x0020;
        const VOLATILE = 0x0040;
        const BRIDGE = 0x0040;
        const TRANSIENT = 0x0080;
        const VARARGS = 0x0080;
        const NATIVE = 0x0100;
        const INTERFACE = 0x0200;
        const ABSTRACT = 0x0400;
        const STRICT = 0x0800;
        const SYNTHETIC = 0x1000;
        const ANNOTATION = 0x2000;
        const ENUM = 0x4000;
        const MODULE = 0x8000;
    }

    /// The JDK's internal annotations. Anyone can write them, so the VM heeds them only in privileged classes.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
    pub struct KnownAnnotations: u16 {
        const CALLER_SENSITIVE = 1 << 0;
        const FORCE_INLINE = 1 << 1;
        const DONT_INLINE = 1 << 2;
        const HIDDEN = 1 << 3;
        const LAMBDA_FORM_COMPILED = 1 << 4;
        const INTRINSIC_CANDIDATE = 1 << 5;
        const STABLE = 1 << 6;
        const CONTENDED = 1 << 7;
        const RESERVED_STACK_ACCESS = 1 << 8;
        const SCOPED = 1 << 9;
        const INJECTED_PROFILE = 1 << 10;
    }
}

macro_rules! predicates {
    ($($name:ident $flag:ident,)*) => {
        impl AccessFlags {
            $(pub const fn $name(self) -> bool {
                self.contains(Self::$flag)
            })*
        }
    };
}

predicates! {
    is_public PUBLIC,
    is_private PRIVATE,
    is_protected PROTECTED,
    is_static STATIC,
    is_final FINAL,
    is_synchronized SYNCHRONIZED,
    is_volatile VOLATILE,
    is_varargs VARARGS,
    is_native NATIVE,
    is_interface INTERFACE,
    is_abstract ABSTRACT,
}

impl KnownAnnotations {
    pub(crate) fn from_descriptor(descriptor: &[u8]) -> Self {
        match descriptor {
            b"Ljdk/internal/reflect/CallerSensitive;" => Self::CALLER_SENSITIVE,
            b"Ljdk/internal/vm/annotation/ForceInline;" => Self::FORCE_INLINE,
            b"Ljdk/internal/vm/annotation/DontInline;" => Self::DONT_INLINE,
            b"Ljdk/internal/vm/annotation/Hidden;" => Self::HIDDEN,
            b"Ljava/lang/invoke/LambdaForm$Compiled;" => Self::LAMBDA_FORM_COMPILED,
            b"Ljdk/internal/vm/annotation/IntrinsicCandidate;" => Self::INTRINSIC_CANDIDATE,
            b"Ljdk/internal/vm/annotation/Stable;" => Self::STABLE,
            b"Ljdk/internal/vm/annotation/Contended;" => Self::CONTENDED,
            b"Ljdk/internal/vm/annotation/ReservedStackAccess;" => Self::RESERVED_STACK_ACCESS,
            b"Ljdk/internal/misc/ScopedMemoryAccess$Scoped;" => Self::SCOPED,
            b"Ljava/lang/invoke/InjectedProfile;" => Self::INJECTED_PROFILE,
            _ => Self::empty(),
        }
    }

    /// Whether a method is inlined whatever its size.
    pub const fn forces_inlining(self) -> bool {
        self.intersects(Self::FORCE_INLINE.union(Self::LAMBDA_FORM_COMPILED))
    }
}
