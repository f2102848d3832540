//! Objects, their monitors, and direct buffers.

use std::ffi::c_void;
use std::ptr;

use vm::{ClassRef, KnownClass, KnownField, KnownMethod, Local, Result, Scope, error};

use super::{Done, functions, newest_version};
use crate::release::{Release, release};

static DIRECT_BUFFER: KnownClass = KnownClass::new("sun/nio/ch/DirectBuffer");
static NEW_DIRECT_BUFFER: KnownMethod = KnownMethod::new("java/nio/DirectByteBuffer", "<init>", "(JI)V");
static NEW_CHECKED_BUFFER: KnownMethod = KnownMethod::new("java/nio/DirectByteBuffer", "<init>", "(JJ)V");
static VIRTUAL_THREAD: KnownClass = KnownClass::new("java/lang/BaseVirtualThread");
static ADDRESS: KnownField<i64> = KnownField::new("java/nio/Buffer", "address");
static CAPACITY: KnownField<i32> = KnownField::new("java/nio/Buffer", "capacity");

/// An instance on which no constructor has run, as `AllocObject` and `Unsafe.allocateInstance` make.
pub fn allocate(cx: &Scope, class: ClassRef) -> Result<Local<'_>> {
    if class.is_array() || class.is_primitive() || class.is_interface() || class.flags().is_abstract() {
        return Err(cx.throw("java/lang/InstantiationException", class.to_string()));
    }
    if vm::known::CLASS.is_supertype_of(class) {
        return Err(cx.throw("java/lang/IllegalAccessException", class.to_string()));
    }
    cx.new_instance(class)
}

fn direct(buffer: Option<Local<'_>>) -> Option<Local<'_>> {
    buffer.filter(|buffer| DIRECT_BUFFER.is_supertype_of(buffer.class()))
}

/// A `ByteBuffer` over memory that it does not own.
pub fn new_direct_buffer(cx: &Scope, address: usize, capacity: i64) -> Result<Local<'_>> {
    let address = (address as i64).into();
    if release() >= Release::Jdk21 {
        return NEW_CHECKED_BUFFER.construct(cx, &[address, capacity.into()]);
    }
    let too_large =
        |_| cx.throw(error::ILLEGAL_ARGUMENT, format!("JNI NewDirectByteBuffer passed capacity {capacity}"));
    NEW_DIRECT_BUFFER.construct(cx, &[address, i32::try_from(capacity).map_err(too_large)?.into()])
}

functions! {
    pub fn GetVersion(_) -> i32 {
        Ok(newest_version())
    }

    pub fn AllocObject(cx, class: ClassRef) -> Local<'s> {
        allocate(cx, class)
    }

    pub fn GetObjectClass(_, object: Local<'s>) -> ClassRef {
        Ok(object.class())
    }

    pub fn IsInstanceOf(_, object: Option<Local<'s>>, class: ClassRef) -> bool {
        Ok(object.is_none_or(|object| object.is_instance_of(class)))
    }

    pub fn MonitorEnter(cx, object: Local<'s>) -> Done {
        cx.lock(object);
        // No frame accounts for this monitor, so a virtual thread stays with the list that does.
        cx.pin();
        super::Env::of(cx.thread()).entered.borrow_mut().push(vm::Global::strong(object));
        Ok(Done)
    }

    pub fn MonitorExit(cx, object: Local<'s>) -> Done {
        cx.unlock(object)?;
        let mut entered = super::Env::of(cx.thread()).entered.borrow_mut();
        if let Some(index) = entered.iter().rposition(|held| held.holds(object)) {
            entered.remove(index);
            cx.unpin();
        }
        Ok(Done)
    }

    pub fn NewDirectByteBuffer(cx, address: *mut c_void, capacity: i64) -> Local<'s> {
        new_direct_buffer(cx, address.expose_provenance(), capacity)
    }

    pub fn IsVirtualThread(_, object: Option<Local<'s>>) -> bool {
        Ok(object.is_some_and(|object| VIRTUAL_THREAD.is_supertype_of(object.class())))
    }

    pub fn GetDirectBufferAddress(_, buffer: Option<Local<'s>>) -> *mut c_void {
        Ok(ptr::with_exposed_provenance_mut(direct(buffer).map_or(0, |buffer| ADDRESS.get(buffer) as usize)))
    }

    pub fn GetDirectBufferCapacity(_, buffer: Option<Local<'s>>) -> i64 {
        Ok(direct(buffer).map_or(-1, |buffer| CAPACITY.get(buffer).into()))
    }
}
