//! Natives of libjava that programs call all the time. Here they cost no change of state and no JNI handles.

use vm::{ClassRef, Local, Result, Scope};

use super::{Function, natives};
use crate::jvm::references;
use crate::reflection::{array, invoke};
use crate::{classes, security, stack};

pub fn find(class: &[u8], name: &[u8]) -> Option<Function> {
    match class {
        b"java/lang/Class" => natives! { name;
            b"isArray" => |_, class: ClassRef| Ok(class.is_array()),
            b"isInterface" => |_, class: ClassRef| Ok(class.is_interface()),
            b"isPrimitive" => |_, class: ClassRef| Ok(class.is_primitive()),
            b"isHidden" => |_, class: ClassRef| Ok(class.is_hidden()),
            b"isInstance" => |_, class: ClassRef, object: Option<Local<'_>>| Ok(object.is_some_and(|object| object.is_instance_of(class))),
            b"isAssignableFrom" => |_, class: ClassRef, other: ClassRef| Ok(other.is_subtype_of(class)),
            b"getSuperclass" => |_, class: ClassRef| Ok(class.superclass().filter(|_| !class.is_interface())),
            b"getModifiers" => |_, class| Ok(classes::modifiers(class)),
            b"initClassName" => classes::name,
            b"forName0" => classes::for_name,
        },
        b"java/lang/System" => natives! { name;
            b"arraycopy" => Scope::array_copy,
            b"identityHashCode" => |cx: &Scope, object: Option<Local<'_>>| Ok(object.map_or(0, |object| cx.identity_hash(object))),
            b"nanoTime" => |_| Ok(os::clock::nano_time()),
            b"currentTimeMillis" => |_| Ok(os::clock::current_time_millis()),
        },
        b"java/lang/Float" => natives! { name;
            b"floatToRawIntBits" => |_, value: f32| Ok(value.to_bits() as i32),
            b"intBitsToFloat" => |_, bits: i32| Ok(f32::from_bits(bits as u32)),
        },
        b"java/lang/Double" => natives! { name;
            b"doubleToRawLongBits" => |_, value: f64| Ok(value.to_bits() as i64),
            b"longBitsToDouble" => |_, bits: i64| Ok(f64::from_bits(bits as u64)),
        },
        b"java/lang/StrictMath" => natives! { name; b"sqrt" => |_, value: f64| Ok(value.sqrt()), },
        b"java/lang/String" => natives! { name; b"intern" => intern, },
        b"java/lang/Thread" => natives! { name;
            b"currentThread" => current_thread,
            b"ensureMaterializedForStackWalk" => super::nothing,
            b"holdsLock" => |cx: &Scope, object: Local<'_>| Ok(cx.holds_lock(object)),
        },
        b"java/lang/Throwable" => natives! { name; b"fillInStackTrace" => fill_in_stack_trace, },
        b"java/lang/ref/Reference" | b"java/lang/ref/PhantomReference" => natives! { name;
            b"refersTo0" => references::refers_to,
            b"clear0" => references::clear,
        },
        b"java/lang/reflect/Array" => natives! { name;
            b"newArray" => array::new_array,
            b"getLength" => array::length,
            b"get" => array::get,
            b"set" => array::set,
        },
        b"java/security/AccessController" => natives! { name;
            b"getStackAccessControlContext" => security::stack_context,
            // Being called is all that it is for.
            b"ensureMaterializedForStackWalk" => super::nothing,
        },
        b"jdk/internal/reflect/Reflection" => natives! { name;
            b"getCallerClass" => stack::caller::caller_class,
            b"getClassAccessFlags" => |_, class| Ok(classes::access_flags(class)),
        },
        b"jdk/internal/reflect/NativeMethodAccessorImpl"
        | b"jdk/internal/reflect/DirectMethodHandleAccessor$NativeAccessor" => {
            natives! { name; b"invoke0" => invoke::invoke, }
        }
        b"jdk/internal/reflect/NativeConstructorAccessorImpl"
        | b"jdk/internal/reflect/DirectConstructorHandleAccessor$NativeAccessor" => {
            natives! { name; b"newInstance0" => invoke::construct, }
        }
        _ if class == stack::walker::WALKER.as_bytes() => stack::walker::find(name),
        _ => None,
    }
}

fn intern<'s>(cx: &'s Scope, string: Local<'s>) -> Result<Local<'s>> {
    Ok(cx.intern(string))
}

fn current_thread(cx: &Scope) -> Result<Option<Local<'_>>> {
    Ok(cx.current_thread())
}

fn fill_in_stack_trace<'s>(cx: &'s Scope, throwable: Local<'s>) -> Result<Local<'s>> {
    stack::fill_in(cx, throwable).map(|()| throwable)
}
