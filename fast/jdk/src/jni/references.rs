//! Local, global and weak references.

use std::ptr;

use heap::{RootSlot, Strength};
use vm::{Class, Local, Scope, error, vm};

use super::{Env, Object, functions};

const INVALID: i32 = 0;
const LOCAL: i32 = 1;
const GLOBAL: i32 = 2;
const WEAK_GLOBAL: i32 = 3;

fn new_global(cx: &Scope, strength: Strength, object: Option<Local<'_>>) -> vm::Result<Object> {
    let Some(object) = object else { return Ok(Object::NULL) };
    let root = vm().heap.root(strength, object.address());
    let root = root.ok_or_else(|| cx.throw(error::OUT_OF_MEMORY, "C heap space"))?;
    Ok(Object(ptr::with_exposed_provenance_mut(root.into_raw() as usize)))
}

/// Local references have no limit, so only a senseless request fails.
fn check_capacity(capacity: i32) -> i32 {
    if capacity < 0 { super::FAILED } else { super::OK }
}

functions! {
    pub fn NewLocalRef(_, object: Option<Local<'s>>) -> Option<Local<'s>> {
        Ok(object)
    }

    pub fn DeleteLocalRef(cx, object: Object) {
        Env::of(cx.thread()).delete_local(cx, object);
        Ok(())
    }

    pub fn EnsureLocalCapacity(_, capacity: i32) -> i32 {
        Ok(check_capacity(capacity))
    }

    pub fn PushLocalFrame(cx, capacity: i32) -> i32 {
        let status = check_capacity(capacity);
        if status == super::OK {
            Env::of(cx.thread()).push_frame();
        }
        Ok(status)
    }

    pub fn PopLocalFrame(cx, result: Option<Local<'s>>) -> Option<Local<'s>> {
        Env::of(cx.thread()).pop_frame();
        Ok(result)
    }

    pub fn NewGlobalRef(cx, object: Option<Local<'s>>) -> Object {
        new_global(cx, Strength::Strong, object)
    }

    pub fn NewWeakGlobalRef(cx, object: Option<Local<'s>>) -> Object {
        new_global(cx, Strength::Weak, object)
    }

    pub fn DeleteGlobalRef(_, object: Object) {
        if object != Object::NULL {
            // SAFETY: the reference is a root that `new_global` gave away.
            drop(unsafe { RootSlot::from_raw(object.0.addr() as u32) });
        }
        Ok(())
    }

    pub fn IsSameObject(_, a: Option<Local<'s>>, b: Option<Local<'s>>) -> bool {
        Ok(a == b)
    }

    pub fn GetObjectRefType(cx, object: Object) -> i32 {
        let is_local = cx.native_handles.index_of(object.0).is_some() || os::stack::bounds().is_ok_and(|stack| stack.contains(&object.0.addr()));
        Ok(match u32::try_from(object.0.addr()) {
            _ if is_local => LOCAL,
            Ok(root) if !os::low::extent().contains(&(root as usize)) => INVALID,
            Err(_) => INVALID,
            // A stub passes a static method its class's own root.
            // SAFETY: a reference in low memory is a root.
            Ok(root) if unsafe { object.get(cx) }.and_then(Class::of_mirror).is_some_and(|class| class.header().mirror == root) => LOCAL,
            // SAFETY: any other reference in low memory is a root that `new_global` gave away.
            Ok(root) if unsafe { RootSlot::borrow(root) }.strength() == Strength::Weak => WEAK_GLOBAL,
            Ok(_) => GLOBAL,
        })
    }
}
