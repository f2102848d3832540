//! What `Unsafe` does with classes, layouts and threads.

use std::time::Duration;

use abi::object;
use classfile::mutf8;
use vm::object::Array;
use vm::{ClassRef, Local, Result, Scope, Thread, error};

use super::{Function, natives, nothing};
use crate::export::Unused;
use crate::reflection::field_of;
use crate::{classes, jni, threads};

pub fn find(name: &[u8]) -> Option<Function> {
    natives! { name;
        b"registerNatives" => nothing,
        b"objectFieldOffset0" => field_offset::<false>,
        b"staticFieldOffset0" => field_offset::<true>,
        b"objectFieldOffset1" => named_field_offset,
        b"staticFieldBase0" => |cx, _: Unused, field: Local<'_>| field_of(cx, field).map(|field| field.holder),
        b"arrayBaseOffset0" => |cx, _: Unused, class| element_shift(cx, class).map(|_| object::ARRAY_ELEMENTS),
        b"arrayIndexScale0" => |cx, _: Unused, class| element_shift(cx, class).map(|shift| 1i32 << shift),
        b"shouldBeInitialized0" => |_, _: Unused, class: ClassRef| Ok(class.image().is_some() && !class.is_initialized()),
        b"ensureClassInitialized0" => |cx, _: Unused, class: ClassRef| class.initialize(cx),
        b"allocateInstance" => |cx, _: Unused, class| jni::allocate(cx, class),
        b"defineClass0" => define_class,
        b"throwException" => |cx: &Scope, _: Unused, exception: Local<'_>| Err::<(), _>(cx.throw_object(exception)),
        b"park" => park,
        b"unpark" => unpark,
        b"getLoadAverage0" => load_average,
    }
}

fn field_offset<const STATIC: bool>(cx: &Scope, _: Unused, field: Local<'_>) -> Result<i64> {
    let field = field_of(cx, field)?;
    if field.is_static() == STATIC {
        vm::jit::static_field_exposed(field);
        Ok(field.offset.into())
    } else {
        Err(cx.throw_plain(error::ILLEGAL_ARGUMENT))
    }
}

fn named_field_offset(cx: &Scope, _: Unused, class: ClassRef, name: Local<'_>) -> Result<i64> {
    let name = cx.mutf8_of(name);
    let field = class.fields().find(|field| field.name() == name);
    field.map(|field| field.offset.into()).ok_or_else(|| cx.throw(error::INTERNAL, mutf8::to_string(&name)))
}

fn element_shift(cx: &Scope, class: ClassRef) -> Result<u8> {
    if class.is_array() {
        Ok(class.header().element_shift)
    } else {
        Err(cx.throw_plain(error::ILLEGAL_ARGUMENT))
    }
}

#[expect(clippy::too_many_arguments, reason = "the Java method's")]
fn define_class(
    cx: &Scope,
    _: Unused,
    name: Option<Local<'_>>,
    file: Array<'_>,
    start: i32,
    length: i32,
    loader: Option<Local<'_>>,
    domain: Option<Local<'_>>,
) -> Result<ClassRef> {
    if (start | length) < 0 || start as usize + length as usize > file.len() {
        return Err(cx.throw_plain(error::ARRAY_INDEX));
    }
    let mut bytes = vec![0u8; length as usize];
    file.read(start as usize, &mut bytes);
    let name = name.map(|name| classes::internal_name(cx, name));
    classes::define(cx, name.as_deref(), loader, &bytes, domain, "__JVM_DefineClass__")
}

/// An absolute time is in milliseconds since the epoch; a relative one in nanoseconds, 0 meaning for ever.
fn park(cx: &Scope, _: Unused, is_absolute: bool, time: i64) -> Result<()> {
    cx.park(match is_absolute {
        true => {
            Some(Duration::from_millis(time.saturating_sub(os::clock::current_time_millis()).max(0) as u64))
        }
        false => (time != 0).then(|| Duration::from_nanos(time.max(0) as u64)),
    });
    Ok(())
}

fn unpark(_: &Scope, _: Unused, thread: Option<Local<'_>>) -> Result<()> {
    thread.and_then(|thread| threads::with_native(thread, Thread::unpark));
    Ok(())
}

fn load_average(_: &Scope, _: Unused, averages: Array<'_>, count: i32) -> Result<i32> {
    let mut all = [0.0; 3];
    // SAFETY: the call fills in at most three.
    let found = unsafe { libc::getloadavg(all.as_mut_ptr(), count.clamp(0, 3)) };
    averages.write(0, &all[..found.max(0) as usize]);
    Ok(found)
}
