//! `jdk.internal.perf.Perf`. Counters are plain buffers, which no other process can attach to.

use vm::object::Array;
use vm::{KnownMethod, Local, Result, Scope, error};

use super::{Function, natives, nothing};
use crate::export::Unused;
use crate::management::uptime;

static WRAP: KnownMethod = KnownMethod::new("java/nio/ByteBuffer", "wrap", "([B)Ljava/nio/ByteBuffer;");

pub fn find(name: &[u8]) -> Option<Function> {
    natives! { name;
        b"registerNatives" | b"detach" => nothing,
        b"attach" => |cx: &Scope| Err::<(), _>(cx.throw(error::ILLEGAL_ARGUMENT, "Scorch shares no performance counters")),
        b"createLong" => create_long,
        b"createByteArray" => create_bytes,
        b"highResCounter" => |_| Ok(uptime().as_nanos() as i64),
        b"highResFrequency" => |_| Ok(1_000_000_000i64),
    }
}

fn buffer<'s>(cx: &'s Scope, bytes: &[u8]) -> Result<Option<Local<'s>>> {
    WRAP.call(cx, &[cx.array_from(bytes)?.into()]).map(vm::Value::reference)
}

fn create_long<'s>(
    cx: &'s Scope,
    _: Unused,
    _name: Local<'s>,
    _variability: i32,
    _units: i32,
    value: i64,
) -> Result<Option<Local<'s>>> {
    buffer(cx, &value.to_ne_bytes())
}

fn create_bytes<'s>(
    cx: &'s Scope,
    _: Unused,
    _name: Local<'s>,
    _variability: i32,
    _units: i32,
    value: Array<'s>,
    capacity: i32,
) -> Result<Option<Local<'s>>> {
    let mut bytes = value.to_vec();
    bytes.resize(capacity.max(0) as usize + 1, 0);
    buffer(cx, &bytes)
}
