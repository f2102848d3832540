//! `jdk.internal.perf.Perf`. The library's own counters are plain buffers, which no other process sees.

use memmap2::Mmap;
use parking_lot::Mutex;
use vm::object::Array;
use vm::{KnownField, KnownMethod, Local, Result, Scope, error};

use super::{Function, natives, nothing};
use crate::diagnostics::listing;
use crate::export::Unused;
use crate::management::uptime;

static WRAP: KnownMethod = KnownMethod::new("java/nio/ByteBuffer", "wrap", "([B)Ljava/nio/ByteBuffer;");
static AS_READ_ONLY: KnownMethod =
    KnownMethod::new("java/nio/DirectByteBuffer", "asReadOnlyBuffer", "()Ljava/nio/ByteBuffer;");
static ADDRESS: KnownField<i64> = KnownField::new("java/nio/Buffer", "address");
/// The counters of other VMs.
static ATTACHED: Mutex<Vec<Mmap>> = Mutex::new(Vec::new());

const READ_ONLY: i32 = 0;

pub fn find(name: &[u8]) -> Option<Function> {
    natives! { name;
        b"registerNatives" => nothing,
        b"detach" => detach,
        b"attach" => |cx, _: Unused, _user: Unused, pid, mode: i32| attach(cx, pid, mode == READ_ONLY),
        b"attach0" => |cx, _: Unused, pid| attach(cx, pid, true),
        b"createLong" => create_long,
        b"createByteArray" => create_bytes,
        b"highResCounter" => |_| Ok(uptime().as_nanos() as i64),
        b"highResFrequency" => |_| Ok(1_000_000_000i64),
    }
}

/// For `jps` and `jstat`, which only read.
fn attach(cx: &Scope, pid: i32, is_read_only: bool) -> Result<Local<'_>> {
    let file = is_read_only.then(|| cx.safely(|| listing::find(pid))).flatten();
    // SAFETY: only Java code reads the mapping, and that survives a file that shrinks.
    let counters = file.and_then(|file| unsafe { Mmap::map(&file) }.ok());
    let counters = counters.ok_or_else(|| cx.throw(error::ILLEGAL_ARGUMENT, "Process not found"))?;
    let length = counters.len().min(i32::MAX as usize) as i64;
    let buffer = crate::jni::new_direct_buffer(cx, counters.as_ptr().expose_provenance(), length)?;
    ATTACHED.lock().push(counters);
    AS_READ_ONLY.call(cx, &[buffer.into()]).and_then(|view| crate::export::non_null(cx, view.reference()))
}

fn detach<'s>(_: &'s Scope, _: Unused, buffer: Local<'s>) -> Result<()> {
    ATTACHED.lock().retain(|counters| counters.as_ptr().addr() as i64 != ADDRESS.get(buffer));
    Ok(())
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
