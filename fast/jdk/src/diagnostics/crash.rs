//! The report on a fault or an abort that ends the process.
//!
//! It is written in the signal handler, by a thread that may hold any lock, over memory that may be damaged. So it
//! comes in sections, of which the first allocate nothing. A section that faults, or is stopped for hanging, enters
//! the handler again, which goes on with the next.

use std::fs::File;
use std::io::{self, Write};
use std::mem::ManuallyDrop;
use std::os::fd::{FromRawFd, IntoRawFd};
use std::path::{Path, PathBuf};
use std::sync::OnceLock;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicBool, AtomicI32, AtomicUsize};
use std::time::Duration;

use cache::guard::{Existing, create_private};
use os::signal::{self, Context};
use os::unwind::{self, NativeFrame, Place};
use vm::code::{Body, Content};
use vm::log::{expand_path, one_line};
use vm::{Thread, vm};

use super::{facts, flags, listing, run_commands, thread_dump};
use crate::options::flags::table as flag;
use crate::options::{VM_NAME, VM_VERSION};

const MOST_FRAMES: usize = 200;
const PATIENCE: Duration = Duration::from_secs(20);
/// Once a section has hung, others are likely to wait for the same lock.
const LESSER_PATIENCE: Duration = Duration::from_secs(1);

/// Where the report goes, then where it goes if that fails. They are named in advance, since that allocates.
static PATHS: OnceLock<[PathBuf; 2]> = OnceLock::new();
/// Why the VM itself has aborted.
static REASON: OnceLock<String> = OnceLock::new();
/// The kernel's number for the thread that writes the report.
static REPORTER: AtomicI32 = AtomicI32::new(0);
static CRASH: OnceLock<Crash> = OnceLock::new();

struct Crash {
    signal: i32,
    /// `None` if the signal was sent.
    address: Option<usize>,
    is_stack_overflow: bool,
    frame: NativeFrame,
    registers: [usize; Context::REGISTERS as usize],
    descriptor: i32,
    path: Option<&'static Path>,
    next_section: AtomicUsize,
    has_hung: AtomicBool,
    timer: OnceLock<Option<usize>>,
    /// The newest frame of generated code.
    generated: OnceLock<NativeFrame>,
    /// The code that was running, or had called a leaf function.
    suspect: OnceLock<&'static Body>,
}

type Section = fn(&Crash, &mut File) -> io::Result<()>;

const SECTIONS: [Section; 11] = [
    Crash::announce,
    Crash::native_frames,
    Crash::registers,
    Crash::java_frames,
    Crash::thread,
    Crash::compilations,
    Crash::source_lines,
    |_, out| write!(out, "\n{}", facts::summary()),
    |_, out| write!(out, "\nMemory map:\n{}", facts::memory_map()),
    |_, _| {
        listing::withdraw();
        crate::attach::stop();
        Ok(())
    },
    |_, out| writeln!(out, "\nEND."),
];

pub fn prepare() {
    let name = PathBuf::from(format!("hs_err_pid{}.log", std::process::id()));
    let given = Some(flags().get(flag::ErrorFile)).filter(|given| !given.is_empty());
    let spare = Path::new("/tmp").join(&name);
    PATHS.get_or_init(|| [given.map_or(name, |given| expand_path(given.as_ref())), spare]);
    signal::on_fatal(report);
}

pub fn abort(reason: String) -> ! {
    REASON.get_or_init(|| reason);
    std::process::abort()
}

/// An orderly end must not cut a report short, nor hide the crash behind its exit code.
pub fn yield_to_report() {
    while REPORTER.load(SeqCst) != 0 {
        std::thread::sleep(PATIENCE);
    }
}

/// It takes no lock, unlike `std::io::stdout`.
fn borrow(descriptor: i32) -> ManuallyDrop<File> {
    // SAFETY: the file is never closed.
    ManuallyDrop::new(unsafe { File::from_raw_fd(descriptor) })
}

fn report(context: &Context<'_>) -> ! {
    // SAFETY: the call has no preconditions.
    let own = unsafe { libc::gettid() };
    let is_again = REPORTER.compare_exchange(0, own, SeqCst, SeqCst).is_err_and(|reporter| {
        if reporter != own {
            yield_to_report();
        }
        true
    });
    let crash = CRASH.get_or_init(|| Crash::new(context));
    let out = &mut *borrow(crash.descriptor);
    if is_again && context.signal() == libc::SIGILL && !context.is_fault() {
        crash.has_hung.store(true, SeqCst);
        _ = writeln!(out, "\n[this part of the report hung]");
    } else if is_again {
        _ = writeln!(out, "\n[this part of the report failed with {}]", signal_name(context.signal()));
    }
    let has_hung = crash.has_hung.load(SeqCst);
    let watch = |patience| {
        let timer = signal::watch_over(crash.timer.get().copied().flatten(), patience);
        crash.timer.get_or_init(|| timer);
    };
    while let Some(section) = SECTIONS.get(crash.next_section.fetch_add(1, SeqCst)) {
        watch(if has_hung { LESSER_PATIENCE } else { PATIENCE });
        _ = section(crash, out);
    }
    // The user's commands may take as long as they like, such as a debugger, unless starting them may hang too.
    watch(if has_hung { PATIENCE } else { Duration::ZERO });
    if crash.next_section.load(SeqCst) == SECTIONS.len() + 1 {
        run_commands("OnError", &flags().get(flag::OnError));
    }
    // SAFETY: the process ends here.
    unsafe {
        if !flags().get(flag::CreateCoredumpOnCrash) {
            libc::_exit(1);
        }
        libc::signal(libc::SIGABRT, libc::SIG_DFL);
        libc::abort()
    }
}

fn signal_name(signal: i32) -> &'static str {
    match signal {
        libc::SIGSEGV => "SIGSEGV",
        libc::SIGBUS => "SIGBUS",
        libc::SIGILL => "SIGILL",
        libc::SIGFPE => "SIGFPE",
        libc::SIGTRAP => "SIGTRAP",
        _ => "SIGABRT",
    }
}

/// Only a file that the user has named is replaced. It is private, since it has the command line.
fn open() -> (i32, Option<&'static Path>) {
    if flags().get(flag::ErrorFileToStdout) {
        return (libc::STDOUT_FILENO, None);
    }
    let paths = PATHS.get().filter(|_| !flags().get(flag::ErrorFileToStderr));
    let file = paths.and_then(|[first, spare]| {
        let existing =
            if first.file_name() == spare.file_name() { Existing::Refuse } else { Existing::Overwrite };
        let create =
            |path: &'static PathBuf, existing| create_private(path, existing).map(|file| (file, path));
        create(first, existing).or_else(|_| create(spare, Existing::Refuse)).ok()
    });
    file.map_or((libc::STDERR_FILENO, None), |(file, path)| (file.into_raw_fd(), Some(path.as_path())))
}

fn body_of(frame: NativeFrame) -> Option<&'static Body> {
    // SAFETY: these are frames of the current thread.
    unsafe { vm::crash::body_at(frame.pc) }
}

impl Crash {
    fn new(context: &Context<'_>) -> Self {
        let (descriptor, path) = open();
        Self {
            signal: context.signal(),
            address: context.is_fault().then(|| context.fault_address()),
            is_stack_overflow: context.is_stack_overflow(),
            frame: NativeFrame { pc: context.pc(), fp: context.fp() },
            registers: std::array::from_fn(|number| context.register(number as u8)),
            descriptor,
            path,
            next_section: AtomicUsize::new(0),
            has_hung: AtomicBool::new(false),
            timer: OnceLock::new(),
            generated: OnceLock::new(),
            suspect: OnceLock::new(),
        }
    }

    fn announce(&self, out: &mut File) -> io::Result<()> {
        let headline = |out: &mut File| {
            let (name, pid, thread) = (signal_name(self.signal), std::process::id(), REPORTER.load(SeqCst));
            writeln!(out, "#\n# A fatal error has been detected by the Java Runtime Environment:\n#")?;
            writeln!(
                out,
                "#  {name} ({:#x}) at pc={:#018x}, pid={pid}, tid={thread}",
                self.signal, self.frame.pc
            )?;
            self.address
                .map_or(Ok(()), |address| writeln!(out, "#  The faulting address is {address:#018x}"))?;
            if self.is_stack_overflow {
                writeln!(out, "#  Native code has overflowed the thread's stack, whose size -Xss sets")?;
            }
            REASON.get().map_or(Ok(()), |reason| writeln!(out, "#  {reason}"))?;
            writeln!(out, "#\n# Java VM: {VM_NAME} ({VM_VERSION})")
        };
        let culprit = |out: &mut File| match body_of(self.frame) {
            Some(body) => {
                writeln!(out, "# Problematic frame:\n# J  {}\n#", generated_place(body, self.frame))
            }
            None => writeln!(out, "# Problematic frame:\n# C  {}\n#", Place(self.frame.pc)),
        };
        let console = &mut *borrow(libc::STDOUT_FILENO);
        if let Some(path) = self.path {
            _ = headline(console)
                .and_then(|()| writeln!(console, "# A report is saved as {}", path.display()));
        }
        headline(out)?;
        self.path.inspect(|_| _ = culprit(console));
        culprit(out)
    }

    fn native_frames(&self, out: &mut File) -> io::Result<()> {
        if body_of(self.frame).is_some() {
            self.generated.get_or_init(|| self.frame);
            return Ok(());
        }
        writeln!(out, "\nNative frames:")?;
        let mut shown = 0;
        unwind::walk(&mut |frame| {
            if os::low::extent().contains(&frame.pc) {
                self.generated.get_or_init(|| frame);
                return false;
            }
            // The handler's own frames come first.
            if shown != 0 || frame.pc == self.frame.pc {
                _ = writeln!(out, "C  {}", Place(frame.pc));
                shown += 1;
            }
            shown < MOST_FRAMES
        });
        Ok(())
    }

    fn source_lines(&self, out: &mut File) -> io::Result<()> {
        // This walk has no limit, and the handler has overwritten some of the frames.
        if self.is_stack_overflow {
            return Ok(());
        }
        write!(out, "\nNative frames, with source lines:\n{}", std::backtrace::Backtrace::force_capture())
    }

    fn registers(&self, out: &mut File) -> io::Result<()> {
        const X64: [&str; 8] = ["rax", "rcx", "rdx", "rbx", "rsp", "rbp", "rsi", "rdi"];
        writeln!(out, "\nRegisters:")?;
        for (number, value) in self.registers.iter().enumerate() {
            match X64.get(number).filter(|_| cfg!(target_arch = "x86_64")) {
                Some(name) => write!(out, "{name}")?,
                None => write!(out, "r{number:<2}")?,
            }
            write!(out, "={value:#018x}{}", if number % 4 == 3 { "\n" } else { "  " })?;
        }
        Ok(())
    }

    fn java_frames(&self, out: &mut File) -> io::Result<()> {
        let Some(thread) = Thread::current() else { return Ok(()) };
        writeln!(out, "\nJava frames:")?;
        // SAFETY: this handler never returns.
        let (interrupted, callers) = unsafe { vm::crash::java_frames(thread, self.generated.get().copied()) };
        if let Some((frame, body)) = interrupted.and_then(|frame| Some((frame, body_of(frame)?))) {
            self.suspect.get_or_init(|| body);
            writeln!(out, "\tin {}", generated_place(body, frame))?;
        }
        callers.take(MOST_FRAMES).try_for_each(|frame| writeln!(out, "\tat {}", thread_dump::Position(frame)))
    }

    fn thread(&self, out: &mut File) -> io::Result<()> {
        let Some(thread) = Thread::current() else {
            return writeln!(out, "\nThe thread is not attached to the VM");
        };
        // SAFETY: this handler never returns.
        unsafe { thread.abandon_frames() };
        writeln!(out, "\nCurrent thread: \"{}\"", one_line(&thread.run(crate::threads::current_name)))
    }

    /// A replay file for the code that faulted, and one for each compilation that was running.
    fn compilations(&self, out: &mut File) -> io::Result<()> {
        let tasks: Vec<_> = vm().threads.all().iter().filter_map(|thread| thread.jit.task()).collect();
        let report = self.path.or(PATHS.get().map(|paths| paths[1].as_path())).unwrap_or(Path::new(""));
        let mut save = |what: String, extension: String, contents: Option<Vec<u8>>| {
            let path = report.with_extension(extension);
            _ = std::fs::remove_file(&path);
            let saved = contents
                .ok_or(io::ErrorKind::TimedOut.into())
                .and_then(|contents| create_private(&path, Existing::Refuse)?.write_all(&contents));
            match saved {
                Ok(()) => writeln!(
                    out,
                    "\n{}\nTo compile it again: scorch-tool replay {}",
                    one_line(&what),
                    path.display()
                ),
                Err(error) => writeln!(out, "\n{}\nIt has no replay file: {error}", one_line(&what)),
            }
        };
        if let Some(body @ Body { content: Content::Optimized(optimized), .. }) = self.suspect.get() {
            save(
                format!("The fault is in {}", body.title()),
                "replay".into(),
                vm::jit::task_of(optimized).replay_file(),
            )?;
        }
        tasks.into_iter().zip(1..).try_for_each(|(task, number)| {
            let what = format!("A compilation was running: ({}) {:?}", task.request.level, task.method);
            save(what, format!("{number}.replay"), task.replay_file())
        })
    }
}

fn generated_place(body: &Body, frame: NativeFrame) -> String {
    format!("{} +{:#x}", one_line(&body.title()), body.offset_of(frame.pc))
}
