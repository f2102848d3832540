//! The fields that only a platform thread has. JDK 17 keeps them in the `Thread`, and later ones in an object apart.

use vm::object::Primitive;
use vm::{KnownField, Local, Reference, Scope};

use crate::release::{Release, release};

const THREAD: &str = "java/lang/Thread";

static HOLDER: KnownField<Reference> = KnownField::new(THREAD, "holder");
pub static DAEMON: PlatformField<bool> = PlatformField::new("daemon");
pub static PRIORITY: PlatformField<i32> = PlatformField::new("priority");
pub static STACK_SIZE: PlatformField<i64> = PlatformField::new("stackSize");
pub static STATUS: PlatformField<i32> = PlatformField::new("threadStatus");

/// A virtual thread lacks it, as does an attached one until its constructor has run. It then reads as zero, and
/// stores are lost. No access reaches a safepoint.
pub struct PlatformField<T> {
    own: KnownField<T>,
    held: KnownField<T>,
}

impl<T: Primitive> PlatformField<T> {
    const fn new(name: &'static str) -> Self {
        Self {
            own: KnownField::new(THREAD, name),
            held: KnownField::new("java/lang/Thread$FieldHolder", name),
        }
    }

    #[inline]
    pub fn get(&self, cx: &Scope, thread: Local<'_>) -> T {
        if release() == Release::Jdk17 {
            return self.own.get(thread);
        }
        cx.nested(|cx| HOLDER.get(cx, thread).map(|holder| self.held.get(holder))).unwrap_or_default()
    }

    #[inline]
    pub fn set(&self, cx: &Scope, thread: Local<'_>, value: T) {
        if release() == Release::Jdk17 {
            return self.own.set(thread, value);
        }
        cx.nested(|cx| HOLDER.get(cx, thread).map(|holder| self.held.set(holder, value)));
    }
}
