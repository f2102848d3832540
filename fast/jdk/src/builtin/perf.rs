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
static NEW_BUFFER: KnownMethod = KnownMethod::new("java/nio/DirectByteBuffer", "<init>", "(JI)V");
static AS_READ_ONLY: KnownMethod =
    KnownMethod::new("java/nio/DirectByteBuffer", "asReadOnlyBuffer", "()Ljava/nio/ByteBuffer;");
static ADDRESS: KnownField<i64> = KnownField::new("java/nio/Buffer", "address");
/// The counters of other VMs.
static ATTACHED: Mutex<Vec<Mmap>> = Mutex::new(Vec::new());

pub fn find(name: &[u8]) -> Option<Function> {
    natives! { name;
        b"registerNatives" => nothing,
        b"detach" => detach,
        b"attach" => attach,
        b"createLong" => create_long,
        b"createByteArray" => create_bytes,
        b"highResCounter" => |_| Ok(uptime().as_nanos() as i64),
        b"highResFrequency" => |_| Ok(1_000_000_000i64),
    }
}

/// For `jps` and `jstat`, which only read.
fn attach<'s>(cx: &'s Scope, _: Unused, _user: Unused, pid: i32, mode: i32) -> Result<Local<'s>> {
    const READ_ONLY: i32 = 0;
    let file = (mode == READ_ONLY).then(|| cx.safely(|| listing::find(pid))).flatten();
    // SAFETY: only Java code reads the mapping, and that survives a file that shrinks.
    let counters = file.and_then(|file| unsafe { Mmap::map(&file) }.ok());
    let counters = counters.ok_or_else(|| cx.throw(error::ILLEGAL_ARGUMENT, "Process not found"))?;
    let (address, length) =
        (counters.as_ptr().expose_provenance() as i64, counters.len().min(i32::MAX as usize) as i32);
    let buffer = NEW_BUFFER.construct(cx, &[address.into(), length.into()])?;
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
