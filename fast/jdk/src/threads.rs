//! The life of a `java.lang.Thread` and of the VM thread behind it.

use std::ptr;
use std::sync::Arc;
use std::sync::mpsc::sync_channel;

use parking_lot::{Condvar, Mutex};
use vm::thread::{Status, native_stack_size};
use vm::{Global, KnownClass, KnownField, KnownMethod, Local, Reference, Result, Scope, Thread, error, vm};

use crate::jni::Env;
use crate::release::{Release, release};
use crate::thread_fields::{DAEMON, PRIORITY, STACK_SIZE};
use crate::{exception, management};

const THREAD: &str = "java/lang/Thread";
const NORMAL_PRIORITY: i32 = 5;
/// HotSpot's smallest, which `new Thread(.., stackSize)` cannot go below.
const SMALLEST_STACK: usize = 136 << 10;

pub static THREAD_CLASS: KnownClass = KnownClass::new(THREAD);
/// The address of the VM's thread while the Java thread is alive, else 0.
static NATIVE: KnownField<i64> = KnownField::new(THREAD, "eetop");
pub static NAME: KnownField<Reference> = KnownField::new(THREAD, "name");
/// In JDK 17: set if the thread was stopped before it was started.
pub static STILLBORN: KnownField<bool> = KnownField::new(THREAD, "stillborn");
static NAMED: KnownMethod =
    KnownMethod::new(THREAD, "<init>", "(Ljava/lang/ThreadGroup;Ljava/lang/String;)V");
static UNNAMED: KnownMethod =
    KnownMethod::new(THREAD, "<init>", "(Ljava/lang/ThreadGroup;Ljava/lang/Runnable;)V");
static RUN: KnownMethod = KnownMethod::new(THREAD, "run", "()V");
static EXIT: KnownMethod = KnownMethod::new(THREAD, "exit", "()V");
static DISPATCH: KnownMethod =
    KnownMethod::new(THREAD, "dispatchUncaughtException", "(Ljava/lang/Throwable;)V");
static ADD_TO_GROUP: KnownMethod = KnownMethod::new("java/lang/ThreadGroup", "add", "(Ljava/lang/Thread;)V");

/// How many threads keep the VM alive.
static USER_THREADS: Mutex<usize> = Mutex::new(0);
static USER_THREAD_ENDED: Condvar = Condvar::new();

/// Threads that have ended, which a running thread may have got from [`with_native`] just before.
static ENDED: Mutex<Vec<Arc<Thread>>> = Mutex::new(Vec::new());

/// Runs `body`, which must reach no safepoint, on the VM's thread of a live `java.lang.Thread`.
#[inline]
pub fn with_native<T>(object: Local<'_>, body: impl FnOnce(&Thread) -> T) -> Option<T> {
    // SAFETY: a thread's record outlives the clearing of the field by a safepoint; see `retire`.
    unsafe { ptr::with_exposed_provenance::<Thread>(NATIVE.get(object) as usize).as_ref() }.map(body)
}

fn retire(cx: &Scope) {
    const BATCH: usize = 64;
    let mut ended = ENDED.lock();
    // Stopping takes a time in proportion to the threads that are left.
    let is_due = ended.len() >= BATCH
        && ended.len().is_power_of_two()
        && ended.len() >= vm().threads.count(|_| true) / 4;
    let batch = if is_due { std::mem::take(&mut *ended) } else { Vec::new() };
    ended.push(cx.share());
    drop(ended);
    if !batch.is_empty() {
        cx.stop_the_world(|_| drop(batch));
    }
}

pub fn name(cx: &Scope, object: Local<'_>) -> String {
    NAME.get(cx, object).map(|name| cx.text_of(name)).unwrap_or_default()
}

pub fn current_name(cx: &Scope) -> String {
    cx.current_thread().map(|object| name(cx, object)).unwrap_or_default()
}

/// The threads that have started and not ended.
pub fn alive(cx: &Scope) -> Vec<Local<'_>> {
    let objects =
        |world: &vm::World<'_>| world.threads().filter_map(|thread| thread.object(cx)).collect::<Vec<_>>();
    cx.stop_the_world(objects).into_iter().filter(|&object| NATIVE.get(object) != 0).collect()
}

/// Renames the current native thread, unless it belongs to C code.
pub fn rename_native(name: &str) {
    if std::thread::current().name().is_some() {
        // SAFETY: the name is a C string, of which the kernel takes as much as it has room for.
        unsafe { libc::prctl(libc::PR_SET_NAME, crate::c::string(name).as_ptr()) };
    }
}

fn bind(cx: &Scope, object: Local<'_>) {
    cx.set_object(Some(object));
    NATIVE.set(object, ptr::from_ref(cx.thread()).expose_provenance() as i64);
}

fn come_alive(cx: &Scope, object: Local<'_>) {
    management::threads::count_start(DAEMON.get(cx, object));
    cx.set_status(Status::Runnable);
    if !DAEMON.get(cx, object) {
        *USER_THREADS.lock() += 1;
    }
}

/// Gives the current thread, which Java code did not start, a `java.lang.Thread` in `group`.
pub fn adopt(cx: &Scope, group: Local<'_>, name: Option<&[u8]>, is_daemon: bool) -> Result<()> {
    let object = cx.new_instance(THREAD_CLASS.get(cx)?)?;
    // JDK 17's constructor copies from the current thread, which is the new one itself.
    PRIORITY.set(cx, object, NORMAL_PRIORITY);
    bind(cx, object);
    let construct = || {
        let name = name.map(|name| cx.string_from_mutf8(name)).transpose()?;
        let constructor = if name.is_some() { &NAMED } else { &UNNAMED };
        constructor.get(cx)?.call(cx, &[object.into(), group.into(), name.into()])
    };
    construct().inspect_err(|_| {
        NATIVE.set(object, 0);
        cx.set_object(None);
    })?;
    DAEMON.set(cx, object, is_daemon);
    come_alive(cx, object);
    Ok(())
}

/// Attaches the current native thread, as a member of `group`. `None` if memory is out.
pub fn attach(
    name: Option<&[u8]>,
    is_daemon: bool,
    group: impl for<'s> FnOnce(&'s Scope) -> Option<Local<'s>>,
) -> Option<&'static Thread> {
    let thread = Thread::attach();
    let joined = thread.run(|cx| {
        let group = group(cx)?;
        let joined = adopt(cx, group, name, is_daemon).and_then(|()| match release() {
            Release::Jdk17 => ADD_TO_GROUP.call(cx, &[group.into(), cx.current_thread().into()]).map(drop),
            // Their groups list no threads.
            Release::Jdk21 | Release::Jdk25 => Ok(()),
        });
        exception::ignore(cx, joined).map(|()| thread)
    });
    if joined.is_none() {
        // SAFETY: nothing has got hold of the thread.
        unsafe { detach(thread) };
    }
    joined
}

/// `Thread.start`. The thread is alive when this returns.
pub fn start(cx: &Scope, object: Local<'_>) -> Result<()> {
    let stack_size = match usize::try_from(STACK_SIZE.get(cx, object)) {
        Ok(size @ 1..) => size.max(SMALLEST_STACK),
        _ => vm().options.stack_size,
    };
    let name = name(cx, object).replace('\0', "");
    let (object, (announce, alive)) = (Global::strong(object), sync_channel(1));
    let life = move || {
        let thread = Thread::attach();
        thread.run(|cx| {
            let object = { object }.get(cx).expect("the reference is strong");
            bind(cx, object);
            come_alive(cx, object);
            announce.send(()).expect("the starter waits");
            let is_stillborn = release() == Release::Jdk17 && STILLBORN.get(object);
            // What it throws stays pending, for `detach` to report.
            let _uncaught = (!is_stillborn).then(|| cx.guard(|| RUN.call(cx, &[object.into()])));
        });
        // SAFETY: this is the last use of the thread.
        unsafe { detach(thread) };
    };
    os::reserve::replenish();
    let builder = std::thread::Builder::new().stack_size(native_stack_size(stack_size)).name(name);
    if cx.safely(move || builder.spawn(life).is_ok() && alive.recv().is_ok()) {
        return Ok(());
    }
    let message = "unable to create native thread: possibly out of memory or process/resource limits reached";
    Err(cx.throw(error::OUT_OF_MEMORY, message))
}

/// Ends the current thread's Java life: reports a pending exception, and wakes whoever joins it.
///
/// # Safety
/// Neither `thread` nor its `JNIEnv` may be used afterwards.
pub unsafe fn detach(thread: &'static Thread) {
    thread.run(|cx| {
        if let Some(object) = cx.current_thread() {
            end(cx, object);
        }
        management::threads::count_allocation(cx);
        retire(cx);
        // SAFETY: the caller's promise. The thread is running, so no dump is reading its environment.
        unsafe { Env::discard(thread) };
    });
    // SAFETY: the caller's promise.
    unsafe { Thread::detach() };
}

fn end(cx: &Scope, object: Local<'_>) {
    if let Some(uncaught) = exception::take(cx)
        && let Err(thrown) = DISPATCH.call(cx, &[object.into(), uncaught.into()])
    {
        let (class, name) = (cx.catch(thrown).class(), current_name(cx));
        eprintln!("\nException: {class} thrown from the UncaughtExceptionHandler in thread \"{name}\"");
    }
    exception::ignore(cx, EXIT.call(cx, &[object.into()]));
    management::threads::count_end(DAEMON.get(cx, object));
    for held in Env::of(cx.thread()).entered.take() {
        held.get(cx).and_then(|held| exception::ignore(cx, cx.unlock(held)));
    }
    let announced = cx.synchronized(object, || {
        cx.set_status(Status::Terminated);
        NATIVE.set(object, 0);
        cx.notify(object, true)
    });
    exception::ignore(cx, announced);
    if !DAEMON.get(cx, object) {
        *USER_THREADS.lock() -= 1;
        USER_THREAD_ENDED.notify_all();
    }
}

/// Blocks until no other thread keeps the VM alive.
pub fn await_user_threads(cx: &Scope) {
    let own = usize::from(cx.current_thread().is_some_and(|object| !DAEMON.get(cx, object)));
    cx.safely(|| USER_THREAD_ENDED.wait_while(&mut USER_THREADS.lock(), |count| *count > own));
}
