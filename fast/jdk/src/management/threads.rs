//! Counts of threads, and their processor times and allocations.

use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use parking_lot::Mutex;
use vm::object::Array;
use vm::{KnownField, Local, Result, Scope, Thread};

use crate::builtin::{Function, natives};
use crate::diagnostics::locks::java_threads;
use crate::threads::{alive, with_native};

pub static ID: KnownField<i64> = KnownField::new("java/lang/Thread", "tid");

struct Counts {
    started: i64,
    live: i32,
    daemons: i32,
    peak: i32,
    /// The bytes that threads which have ended allocated.
    allocated: usize,
}

static COUNTS: Mutex<Counts> = Mutex::new(Counts { started: 0, live: 0, daemons: 0, peak: 0, allocated: 0 });
static IS_TIMING: AtomicBool = AtomicBool::new(true);
static TELLS_ALLOCATION: AtomicBool = AtomicBool::new(true);
pub static IS_TIMING_WAITS: AtomicBool = AtomicBool::new(false);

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
        b"setThreadCpuTimeEnabled0" => |_, is_on: bool| set(&IS_TIMING, is_on),
        b"isThreadAllocatedMemoryEnabled" => |_| Ok(TELLS_ALLOCATION.load(Relaxed)),
        b"setThreadAllocatedMemoryEnabled0" => |_, is_on: bool| set(&TELLS_ALLOCATION, is_on),
        b"isThreadContentionMonitoringEnabled" => |_| Ok(IS_TIMING_WAITS.load(Relaxed)),
        b"setThreadContentionMonitoringEnabled0" => |_, is_on: bool| {
            vm::thread::measure_waits(is_on);
            set(&IS_TIMING_WAITS, is_on)
        },
        b"resetContentionTimes0" => reset_waits,
        b"getThreadAllocatedMemory0" => |cx: &Scope, id: i64| Ok(if id == 0 { cx.allocated_bytes() as i64 } else { allocations(cx, &[id])[0] }),
        b"getThreadAllocatedMemory1" => fill_allocations,
        b"getTotalThreadAllocatedMemory" => total_allocation,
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

fn set(switch: &AtomicBool, is_on: bool) -> Result<()> {
    switch.store(is_on, Relaxed);
    Ok(())
}

/// The library asks this only for all threads.
fn reset_waits(cx: &Scope) -> Result<()> {
    cx.stop_the_world(|world| world.threads().for_each(|thread| thread.reset_wait_times(world)));
    Ok(())
}

/// The current thread is about to detach.
pub fn count_allocation(cx: &Scope) {
    COUNTS.lock().allocated += cx.take_allocated_bytes();
}

/// -1 for a thread that is not alive.
fn allocations(cx: &Scope, ids: &[i64]) -> Vec<i64> {
    cx.stop_the_world(|world| {
        let threads = java_threads(world);
        let of =
            |id: i64| Some(threads[threads.binary_search_by_key(&id, |thread| ID.get(thread.1)).ok()?].0);
        ids.iter().map(|&id| of(id).map_or(-1, |thread| thread.allocated_bytes() as i64)).collect()
    })
}

fn fill_allocations(cx: &Scope, ids: Array<'_>, results: Array<'_>) -> Result<()> {
    results.write(0, &allocations(cx, &ids.to_vec()));
    Ok(())
}

fn total_allocation(cx: &Scope) -> Result<i64> {
    let total = |world: &vm::World<'_>| {
        world.threads().map(Thread::allocated_bytes).sum::<usize>() + COUNTS.lock().allocated
    };
    Ok(cx.stop_the_world(total) as i64)
}

fn clock(thread: &Thread, kind: i32) -> Option<Duration> {
    const PER_THREAD: i32 = 4;
    let mut time = libc::timespec { tv_sec: 0, tv_nsec: 0 };
    // SAFETY: the call only fills in `time`.
    let is_read =
        unsafe { libc::clock_gettime(!thread.system_id() << 3 | PER_THREAD | kind, &mut time) } == 0;
    is_read.then(|| Duration::new(time.tv_sec as u64, time.tv_nsec as u32))
}

pub fn processor_time(thread: &Thread) -> Option<Duration> {
    clock(thread, TOTAL)
}

/// In nanoseconds; -1 if the thread is not alive.
fn read_clock(thread: Option<Local<'_>>, kind: i32) -> i64 {
    thread
        .and_then(|thread| with_native(thread, |thread| clock(thread, kind))?)
        .map_or(-1, |time| time.as_nanos() as i64)
}

pub fn with_id<'s>(threads: &[Local<'s>], id: i64) -> Option<Local<'s>> {
    threads.iter().copied().find(|&thread| ID.get(thread) == id)
}

/// 0 is the current thread.
fn time<const KIND: i32>(cx: &Scope, id: i64) -> Result<i64> {
    Ok(read_clock(if id == 0 { cx.object(cx) } else { with_id(&alive(cx), id) }, KIND))
}

fn times<const KIND: i32>(cx: &Scope, ids: Array<'_>, results: Array<'_>) -> Result<()> {
    let threads = alive(cx);
    (0..ids.len()).for_each(|index| results.set(index, read_clock(with_id(&threads, ids.get(index)), KIND)));
    Ok(())
}
