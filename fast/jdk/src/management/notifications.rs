//! What the memory beans tell of single collections: `GcInfo`, and notifications of them and of thresholds.

use std::sync::mpsc::Receiver;

use parking_lot::Mutex;
use vm::collect::Pause;
use vm::known::OBJECT;
use vm::object::Array;
use vm::thread::native_stack_size;
use vm::{KnownClass, KnownField, KnownMethod, Local, Reference, Result, Scope, error, vm};

use super::memory::{self, COLLECTOR, POOL, USAGE};
use crate::boot::{self, launch};
use crate::builtin::{Function, natives, nothing};
use crate::export::{Unused, non_null};
use crate::{exception, threads};

const SENSOR: &str = "sun/management/Sensor";
const THREAD_NAME: &str = "Notification Thread";

static USAGE_CLASS: KnownClass = KnownClass::new(USAGE);
static NEW_INFO: KnownMethod = KnownMethod::new(
    "com/sun/management/GcInfo",
    "<init>",
    "(Lcom/sun/management/internal/GcInfoBuilder;JJJ[Ljava/lang/management/MemoryUsage;\
     [Ljava/lang/management/MemoryUsage;[Ljava/lang/Object;)V",
);
static BUILDER: KnownMethod =
    KnownMethod::new(COLLECTOR, "getGcInfoBuilder", "()Lcom/sun/management/internal/GcInfoBuilder;");
static NOTIFY: KnownMethod = KnownMethod::new(
    COLLECTOR,
    "createGCNotification",
    "(JLjava/lang/String;Ljava/lang/String;Ljava/lang/String;Lcom/sun/management/GcInfo;)V",
);
static TRIGGER: KnownMethod = KnownMethod::new(SENSOR, "trigger", "(ILjava/lang/management/MemoryUsage;)V");
static CLEAR: KnownMethod = KnownMethod::new(SENSOR, "clear", "()V");
static IS_ON: KnownField<bool> = KnownField::new(SENSOR, "on");
/// Of the usage threshold, then of the collection threshold.
static SENSORS: [KnownField<Reference>; 2] =
    [KnownField::new(POOL, "usageSensor"), KnownField::new(POOL, "gcSensor")];

#[derive(Clone, Copy)]
struct Interest {
    has_thread: bool,
    /// In young collections, and in full ones.
    has_listeners: [bool; 2],
    /// As in [`SENSORS`]. 0 is none.
    thresholds: [usize; 2],
}

static INTEREST: Mutex<Interest> =
    Mutex::new(Interest { has_thread: false, has_listeners: [false; 2], thresholds: [0; 2] });

pub fn find(name: &[u8]) -> Option<Function> {
    natives! { name;
        b"getNumGcExtAttributes" => |_| Ok(0i32),
        b"fillGcAttributeInfo" | b"setPoolUsageSensor" | b"setPoolCollectionSensor" => nothing,
        b"getLastGcInfo0" => last_info,
        b"setNotificationEnabled" => |cx, _: Unused, collector: Local<'_>, is_on: bool| {
            let is_full = memory::is_full_collector(cx, collector)?;
            change(cx, |interest| interest.has_listeners[usize::from(is_full)] = is_on)
        },
        b"setUsageThreshold0" => |cx, _: Unused, _: i64, new: i64| change(cx, |interest| interest.thresholds[0] = new as usize),
        b"setCollectionThreshold0" => |cx, _: Unused, _: i64, new: i64| change(cx, |interest| interest.thresholds[1] = new as usize),
    }
}

fn last_info<'s>(cx: &'s Scope, builder: Local<'s>, collector: Local<'s>) -> Result<Option<Local<'s>>> {
    let pause = vm().collections.last(memory::is_full_collector(cx, collector)?);
    pause.map(|pause| info(cx, builder, &pause)).transpose()
}

fn info<'s>(cx: &'s Scope, builder: Local<'_>, pause: &Pause) -> Result<Local<'s>> {
    let usages = |when: usize| -> Result<Array<'s>> {
        let pools = [memory::heap_figures(pause.heap[when]), memory::low_figures(pause.low_memory[when])];
        cx.array_with(USAGE_CLASS.get(cx)?, pools.into_iter(), |cx, figures| {
            memory::new_usage(cx, figures).map(Some)
        })
    };
    let start = pause.started.saturating_duration_since(launch().started);
    let [start, end] = [start, start + pause.duration].map(|time| time.as_millis() as i64);
    let (before, after, extras) = (usages(0)?, usages(1)?, cx.new_array_of(OBJECT.get(cx)?, 0)?);
    let count = pause.count as i64;
    NEW_INFO.construct(
        cx,
        &[builder.into(), count.into(), start.into(), end.into(), before.into(), after.into(), extras.into()],
    )
}

/// The first interest starts the thread that calls listeners.
fn change(cx: &Scope, edit: impl FnOnce(&mut Interest)) -> Result<()> {
    let mut interest = INTEREST.lock();
    edit(&mut interest);
    if !interest.has_thread {
        let pauses = vm().collections.watch();
        let builder = std::thread::Builder::new().name(THREAD_NAME.into());
        let builder = builder.stack_size(native_stack_size(vm().options.stack_size));
        interest.has_thread = builder.spawn(move || serve(&pauses)).is_ok();
    }
    let has_thread = interest.has_thread;
    drop(interest);
    if has_thread { Ok(()) } else { Err(cx.throw(error::OUT_OF_MEMORY, "unable to create native thread")) }
}

fn serve(pauses: &Receiver<Pause>) {
    for pause in pauses {
        let attach = || threads::attach(Some(THREAD_NAME.as_bytes()), true, boot::system_group);
        let interest = *INTEREST.lock();
        vm::Thread::current().or_else(attach).inspect(|thread| {
            thread.run(|cx| {
                exception::ignore(cx, cx.guard(|| check_thresholds(cx, &pause, interest.thresholds)));
                if interest.has_listeners[usize::from(pause.is_full)] {
                    exception::ignore(cx, cx.guard(|| announce(cx, &pause)));
                }
            })
        });
    }
}

fn announce(cx: &Scope, pause: &Pause) -> Result<()> {
    let (collector, name) = memory::collector(cx, pause.is_full)?;
    let builder = non_null(cx, BUILDER.call(cx, &[collector.into()])?.reference())?;
    let action = if pause.is_full { "end of major GC" } else { "end of minor GC" };
    let (name, action, cause) =
        (cx.new_string(name)?, cx.new_string(action)?, cx.new_string(&pause.cause.to_string())?);
    let (time, info) = (os::clock::current_time_millis(), info(cx, builder, pause)?);
    NOTIFY
        .call(cx, &[collector.into(), time.into(), name.into(), action.into(), cause.into(), info.into()])
        .map(drop)
}

/// Both are compared with what a collection leaves, or garbage would set them off. The usage threshold notifies
/// when it is crossed, and the other whenever it is exceeded.
fn check_thresholds(cx: &Scope, pause: &Pause, thresholds: [usize; 2]) -> Result<()> {
    let after = pause.heap[1];
    for (repeats, (sensor, threshold)) in [false, true].into_iter().zip(SENSORS.iter().zip(thresholds)) {
        let Some(sensor) = memory::existing_heap_pool(cx).and_then(|pool| sensor.get(cx, pool)) else {
            continue;
        };
        match (threshold != 0 && after.used >= threshold, IS_ON.get(sensor)) {
            (true, is_on) if repeats || !is_on => {
                let usage = memory::new_usage(cx, memory::heap_figures(after))?;
                TRIGGER.call(cx, &[sensor.into(), 1.into(), usage.into()])?;
            }
            (false, true) => _ = CLEAR.call(cx, &[sensor.into()])?,
            _ => {}
        }
    }
    Ok(())
}
