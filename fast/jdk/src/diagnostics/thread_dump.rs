//! Every thread's stack and locks, in the form that tools know from HotSpot.

use std::fmt::{Display, Formatter, Result, Write};
use std::time::SystemTime;

use classfile::mutf8;
use os::calendar::{self, Zone};
use vm::frame::JavaFrame;
use vm::log::one_line;
use vm::thread::Status;
use vm::{Class, Local, Scope, Thread, World};

use super::locks::{self, Locking, Stuck, Synchronizers, Waiting};
use crate::boot::launch;
use crate::management::threads::{ID, processor_time};
use crate::options::{VM_NAME, VM_VERSION};
use crate::release::{Release, release};
use crate::thread_fields::{DAEMON, PRIORITY, STATUS};
use crate::threads;

#[derive(Clone, Copy, Default)]
pub struct Detail {
    /// Whether the locks of `java.util.concurrent` are listed.
    pub synchronizers: bool,
    pub allocation: bool,
}

/// Each status, as a thread's first line and as its second name it.
const STATES: [(Status, &str, &str); 6] = [
    (Status::Sleeping, "waiting on condition", "TIMED_WAITING (sleeping)"),
    (Status::Waiting, "in Object.wait()", "WAITING (on object monitor)"),
    (Status::TimedWaiting, "in Object.wait()", "TIMED_WAITING (on object monitor)"),
    (Status::Parked, "waiting on condition", "WAITING (parking)"),
    (Status::TimedParked, "waiting on condition", "TIMED_WAITING (parking)"),
    (Status::Blocked, "waiting for monitor entry", "BLOCKED (on object monitor)"),
];

pub fn describe(cx: &Scope, detail: Detail) -> String {
    let time = calendar::format(SystemTime::now(), Zone::Local, "%F %T");
    let mut text =
        format!("{time}\nFull thread dump {VM_NAME} ({VM_VERSION} {}):\n\n", launch().options.mode());
    cx.stop_the_world(|world| Dump { world, text: &mut text }.all(detail)).expect("a string takes all text");
    text
}

/// A name from a class file, with dots between its packages. It cannot pass for further lines.
fn write_name(f: &mut Formatter<'_>, name: &[u8]) -> Result {
    char::decode_utf16(mutf8::units(name)).try_for_each(|letter| {
        match letter.unwrap_or(char::REPLACEMENT_CHARACTER) {
            '/' => f.write_char('.'),
            letter if letter.is_control() => write!(f, "{}", letter.escape_default()),
            letter => f.write_char(letter),
        }
    })
}

/// A frame as in a stack trace. Showing it allocates nothing, for a crash inside the allocator.
pub(super) struct Position(pub JavaFrame);

impl Display for Position {
    fn fmt(&self, f: &mut Formatter<'_>) -> Result {
        let JavaFrame { method, bytecode_index } = self.0;
        let class = method.class();
        let hidden_part = class.name().iter().rposition(|&byte| byte == b'+').filter(|_| class.is_hidden());
        write_name(f, &class.name()[..hidden_part.unwrap_or(class.name().len())])?;
        if let Some(start) = hidden_part {
            f.write_char('/')?;
            write_name(f, &class.name()[start + 1..])?;
        }
        f.write_char('.')?;
        write_name(f, method.name())?;
        f.write_char('(')?;
        if let Some(module) = class.module().descriptor() {
            write_name(f, module.name.as_bytes())?;
            module
                .version
                .iter()
                .try_for_each(|version| f.write_char('@').and_then(|()| write_name(f, version.as_bytes())))?;
            f.write_char('/')?;
        }
        match class.declared_image().source_file() {
            _ if method.flags().is_native() => f.write_str("Native Method")?,
            Some(file) => {
                write_name(f, file)?;
                method.line_at(bytecode_index).iter().try_for_each(|line| write!(f, ":{line}"))?;
            }
            None => f.write_str("Unknown Source")?,
        }
        f.write_char(')')
    }
}

fn lock(object: Local<'_>) -> String {
    let mirrored = Class::of_mirror(object).map(|class| format!(" for {class}")).unwrap_or_default();
    one_line(&format!("<{:#018x}> (a {}{mirrored})", object.address(), object.class()))
}

struct Dump<'a, 's> {
    world: &'a World<'s>,
    text: &'a mut String,
}

impl Dump<'_, '_> {
    fn name(&self, thread: Local<'_>) -> String {
        format!("\"{}\"", one_line(&threads::name(self.world.scope(), thread)))
    }

    fn all(&mut self, detail: Detail) -> Result {
        let (world, cx) = (self.world, self.world.scope());
        let synchronizers = detail.synchronizers.then(|| Synchronizers::find(world));
        for (thread, object) in locks::java_threads(world) {
            let state = STATES.iter().find(|state| state.0 as i32 == STATUS.get(cx, object));
            let (activity, state) = state.map_or(("runnable", "RUNNABLE"), |state| (state.1, state.2));
            let (name, daemon) = (self.name(object), if DAEMON.get(cx, object) { " daemon" } else { "" });
            write!(self.text, "{name} #{}", ID.get(object))?;
            if release() >= Release::Jdk21 {
                write!(self.text, " [{}]", thread.system_id())?;
            }
            write!(self.text, "{daemon} prio={}", PRIORITY.get(cx, object))?;
            self.measures(thread, detail)?;
            let page = thread.header().exit_frame.get() & !0xfff;
            writeln!(self.text, " {activity}  [{page:#018x}]")?;
            let passenger = thread.passenger(cx);
            match passenger {
                Some(passenger) => writeln!(self.text, "   Carrying virtual thread #{}", ID.get(passenger))?,
                None => writeln!(self.text, "   java.lang.Thread.State: {state}")?,
            }
            self.stack(thread)?;
            passenger.into_iter().try_for_each(|passenger| self.passenger(object, passenger))?;
            if let Some(held) = synchronizers.as_ref().map(|all| all.of(object)) {
                writeln!(
                    self.text,
                    "\n   Locked ownable synchronizers:{}",
                    if held.is_empty() { "\n\t- None" } else { "" }
                )?;
                held.iter().try_for_each(|&object| writeln!(self.text, "\t- {}", lock(object)))?;
            }
            writeln!(self.text)?;
        }
        for thread in world.threads() {
            if let Some(task) = thread.jit.task() {
                write!(self.text, "\"Compiler\"")?;
                self.measures(thread, Detail::default())?;
                writeln!(
                    self.text,
                    " runnable\n   Compiling: ({}) {}\n",
                    task.request.level,
                    one_line(&format!("{:?}", task.method))
                )?;
            }
        }
        let cycles = locks::deadlocks(world, true);
        cycles.iter().try_for_each(|cycle| self.deadlock(cycle))?;
        match cycles.len() {
            0 => Ok(()),
            1 => writeln!(self.text, "Found 1 deadlock.\n"),
            count => writeln!(self.text, "Found {count} deadlocks.\n"),
        }
    }

    fn measures(&mut self, thread: &Thread, detail: Detail) -> Result {
        let (time, age) = (processor_time(thread).unwrap_or_default(), thread.age());
        write!(
            self.text,
            " os_prio=0 cpu={:.2}ms elapsed={:.2}s",
            time.as_secs_f64() * 1e3,
            age.as_secs_f64()
        )?;
        if detail.allocation {
            write!(self.text, " allocated={}K", thread.allocated_bytes() >> 10)?;
        }
        write!(self.text, " tid={:#018x}", std::ptr::from_ref(thread).addr())?;
        match release() {
            Release::Jdk17 => write!(self.text, " nid={:#x}", thread.system_id()),
            Release::Jdk21 | Release::Jdk25 => write!(self.text, " nid={}", thread.system_id()),
        }
    }

    fn stack(&mut self, thread: &Thread) -> Result {
        let obstacle = locks::obstacle(self.world, thread).map(|obstacle| (obstacle.how, obstacle.object));
        self.frames(locks::frames(self.world, thread), obstacle)
    }

    fn passenger(&mut self, carrier: Local<'_>, thread: Local<'_>) -> Result {
        let (cx, (frames, awaited)) = (self.world.scope(), locks::virtual_frames(self.world, thread));
        writeln!(self.text, "   Mounted virtual thread #{}", ID.get(thread))?;
        self.frames(frames, locks::blocker(cx, thread, STATUS.get(cx, carrier), awaited))
    }

    fn frames(&mut self, frames: Vec<Locking<'_>>, mut obstacle: Option<(Waiting, Local<'_>)>) -> Result {
        for Locking { frame, monitors } in frames {
            writeln!(self.text, "\tat {}", Position(frame))?;
            if let Some((how, object)) = obstacle.take() {
                let is_in_wait = frame.method.class().name() == b"java/lang/Object";
                let words = match how {
                    Waiting::ToLock if is_in_wait => "waiting to re-lock in wait()",
                    Waiting::ToLock => "waiting to lock",
                    Waiting::ForNotification => "waiting on",
                    Waiting::Parked => "parking to wait for ",
                };
                writeln!(self.text, "\t- {words} {}", lock(object))?;
            }
            monitors.into_iter().try_for_each(|object| writeln!(self.text, "\t- locked {}", lock(object)))?;
        }
        Ok(())
    }

    fn deadlock(&mut self, cycle: &[Stuck<'_, '_>]) -> Result {
        writeln!(self.text, "\nFound one Java-level deadlock:\n{:=<29}", "")?;
        for (stuck, owner) in cycle.iter().zip(cycle.iter().cycle().skip(1)) {
            let (address, class) =
                (stuck.obstacle.object.address(), one_line(&stuck.obstacle.object.class().to_string()));
            let wish = match stuck.obstacle.how {
                Waiting::Parked => format!("for ownable synchronizer {address:#018x}, (a {class})"),
                _ => format!("to lock monitor {address:#018x} (object {address:#018x}, a {class})"),
            };
            let (name, owner) = (self.name(stuck.object), self.name(owner.object));
            writeln!(self.text, "{name}:\n  waiting {wish},\n  which is held by {owner}\n")?;
        }
        writeln!(self.text, "Java stack information for the threads listed above:\n{:=<51}", "")?;
        for stuck in cycle {
            let name = self.name(stuck.object);
            writeln!(self.text, "{name}:")?;
            self.stack(stuck.thread)?;
        }
        writeln!(self.text)
    }
}
