//! Counts of threads, and their processor times.

use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use parking_lot::Mutex;
use vm::object::Array;
use vm::{KnownField, Local, Result, Scope, Thread};

use crate::builtin::{Function, natives};
use crate::threads::{alive, with_native};

pub static ID: KnownField<i64> = KnownField::new("java/lang/Thread", "tid");

struct Counts {
    started: i64,
    live: i32,
    daemons: i32,
    peak: i32,
}

static COUNTS: Mutex<Counts> = Mutex::new(Counts { started: 0, live: 0, daemons: 0, peak: 0 });
static IS_TIMING: AtomicBool = AtomicBool::new(true);

/// Linux's clocks of a thread's processor time.
const USER: i32 = 1;
const TOTAL: i32 = 2;

pub fn count_start(is_daemon: bool) {
    let counts = &mut *COUNTS.lock();
    counts.started += 1;
    counts.live += 1;
    counts.daemons += i32::from(is_daemon);
    counts.peak = counts.peak.max(counts.live);
}

pub fn count_end(is_daemon: bool) {
    let counts = &mut *COUNTS.lock();
    counts.live -= 1;
    counts.daemons -= i32::from(is_daemon);
}

pub fn find(name: &[u8]) -> Option<Function> {
    natives! { name;
        b"getTotalThreadCount" => |_| Ok(COUNTS.lock().started),
        b"getLiveThreadCount" => |_| Ok(COUNTS.lock().live),
        b"getDaemonThreadCount" => |_| Ok(COUNTS.lock().daemons),
        b"getPeakThreadCount" => |_| Ok(COUNTS.lock().peak),
        b"resetPeakThreadCount0" => reset_peak,
        b"isThreadCpuTimeEnabled" => |_| Ok(IS_TIMING.load(Relaxed)),
        b"setThreadCpuTimeEnabled0" => set_timing,
        b"getThreadTotalCpuTime0" => time::<TOTAL>,
        b"getThreadUserCpuTime0" => time::<USER>,
        b"getThreadTotalCpuTime1" => times::<TOTAL>,
        b"getThreadUserCpuTime1" => times::<USER>,
    }
}

fn reset_peak(_: &Scope) -> Result<()> {
    let counts = &mut *COUNTS.lock();
    counts.peak = counts.live;
    Ok(())
}

fn set_timing(_: &Scope, is_on: bool) -> Result<()> {
    IS_TIMING.store(is_on, Relaxed);
    Ok(())
}

/// In nanoseconds; -1 if the thread is not alive.
fn read_clock(thread: Option<Local<'_>>, kind: i32) -> i64 {
    const PER_THREAD: i32 = 4;
    let Some(id) = thread.and_then(|thread| with_native(thread, Thread::system_id)) else { return -1 };
    let mut time = libc::timespec { tv_sec: 0, tv_nsec: 0 };
    // SAFETY: the call only fills in `time`.
    let failed = unsafe { libc::clock_gettime(!id << 3 | PER_THREAD | kind, &mut time) } != 0;
    if failed { -1 } else { time.tv_sec * 1_000_000_000 + time.tv_nsec }
}

pub fn with_id<'s>(threads: &[Local<'s>], id: i64) -> Option<Local<'s>> {
    threads.iter().copied().find(|&thread| ID.get(thread) == id)
}

/// 0 is the current thread.
fn time<const KIND: i32>(cx: &Scope, id: i64) -> Result<i64> {
    Ok(read_clock(if id == 0 { cx.current_thread() } else { with_id(&alive(cx), id) }, KIND))
}

fn times<const KIND: i32>(cx: &Scope, ids: Array<'_>, results: Array<'_>) -> Result<()> {
    let threads = alive(cx);
    (0..ids.len()).for_each(|index| results.set(index, read_clock(with_id(&threads, ids.get(index)), KIND)));
    Ok(())
}
