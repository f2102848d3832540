//! Faults: `SIGSEGV`, `SIGBUS`, and `SIGTRAP` where instructions can trap on a condition.

mod chain;
mod reception;

use std::ffi::c_void;
use std::io;
use std::sync::OnceLock;

/// Answers whether it dealt with the fault. It runs in a signal handler, perhaps on a small stack.
pub type Handler = fn(&mut Context) -> bool;

pub use isa::SIGNALS;
pub use reception::Reception;

/// Those that stand for a crash.
const FATAL_SIGNALS: [i32; 6] =
    [libc::SIGSEGV, libc::SIGBUS, libc::SIGTRAP, libc::SIGILL, libc::SIGFPE, libc::SIGABRT];

static FATAL: OnceLock<fn(&Context) -> !> = OnceLock::new();
static HANDLER: OnceLock<Handler> = OnceLock::new();

/// Installs the process's one handler. A fault that it declines goes to the program's own.
pub fn install(handler: Handler) -> io::Result<()> {
    HANDLER.set(handler).map_err(|_| io::ErrorKind::AlreadyExists)?;
    // SAFETY: zeros are a valid action.
    let mut action: libc::sigaction = unsafe { std::mem::zeroed() };
    action.sa_sigaction = dispatch as *const () as usize;
    action.sa_flags = libc::SA_SIGINFO | libc::SA_ONSTACK | libc::SA_RESTART;
    chain::take_over(&action)
}

fn set_of(signals: &[i32]) -> libc::sigset_t {
    // SAFETY: zeros are the empty set.
    unsafe {
        let mut set = std::mem::zeroed();
        signals.iter().for_each(|&signal| _ = libc::sigaddset(&mut set, signal));
        set
    }
}

/// Lets these reach the current thread, whatever mask it has inherited.
pub fn unblock(signals: &[i32]) {
    // SAFETY: the pointer is to a temporary.
    unsafe { libc::pthread_sigmask(libc::SIG_UNBLOCK, &set_of(signals), std::ptr::null_mut()) };
}

/// Has `report` called when a fault or an abort that no handler deals with is about to end the process.
/// It runs in the signal handler.
pub fn on_fatal(report: fn(&Context) -> !) {
    FATAL.get_or_init(|| report);
    for signal in FATAL_SIGNALS.into_iter().filter(|signal| !SIGNALS.contains(signal)) {
        // SAFETY: a zeroed `sigaction` is valid, and the pointers are to a local.
        unsafe {
            let mut action: libc::sigaction = std::mem::zeroed();
            if libc::sigaction(signal, std::ptr::null(), &mut action) == 0
                && action.sa_sigaction == libc::SIG_DFL
            {
                action.sa_sigaction = die as *const () as usize;
                action.sa_flags = libc::SA_SIGINFO;
                libc::sigaction(signal, &action, std::ptr::null_mut());
            }
        }
    }
}

/// For one who reports a crash: lets fatal signals reach the current thread again, and sends it one after
/// `patience`, in place of any that an earlier call ordered. Gives the timer to pass the next time.
pub fn watch_over(timer: Option<usize>, patience: std::time::Duration) -> Option<usize> {
    unblock(&FATAL_SIGNALS);
    // SAFETY: zeros are valid for both records, and the pointers are to locals.
    unsafe {
        let (mut event, mut setting): (libc::sigevent, libc::itimerspec) = std::mem::zeroed();
        (event.sigev_notify, event.sigev_signo) = (libc::SIGEV_THREAD_ID, libc::SIGILL);
        event.sigev_notify_thread_id = libc::gettid();
        let mut id = timer.unwrap_or_default() as libc::timer_t;
        if timer.is_none() && libc::timer_create(libc::CLOCK_MONOTONIC, &mut event, &mut id) != 0 {
            return None;
        }
        setting.it_value.tv_sec = patience.as_secs() as libc::time_t;
        libc::timer_settime(id, 0, &setting, std::ptr::null_mut());
        Some(id as usize)
    }
}

extern "C" fn die(signal: i32, info: *mut libc::siginfo_t, state: *mut c_void) {
    // SAFETY: the kernel passes valid records.
    unsafe {
        if let Some(report) = FATAL.get() {
            report(&Context::new(signal, info, state));
        }
        libc::signal(signal, libc::SIG_DFL);
        libc::raise(signal);
    }
}

extern "C" fn dispatch(signal: i32, info: *mut libc::siginfo_t, state: *mut c_void) {
    // SAFETY: the kernel passes valid records.
    unsafe {
        let is_ours =
            |handler: &Handler| (*info).si_code > 0 && handler(&mut Context::new(signal, info, state));
        if !HANDLER.get().is_some_and(is_ours) && !chain::pass_on(signal, info, state) {
            die(signal, info, state);
        }
    }
}

#[cfg(target_arch = "x86_64")]
mod isa {
    use libc::*;

    pub const SIGNALS: [i32; 2] = [SIGSEGV, SIGBUS];
    pub const REGISTERS_OFFSET: usize = std::mem::offset_of!(ucontext_t, uc_mcontext.gregs);
    pub const SAVED: usize = 23;
    pub const PC: usize = REG_RIP as usize;
    pub const GENERAL: u8 = 16;
    pub const SP: u8 = 4;
    pub const FP: u8 = 5;

    pub fn index(number: u8) -> usize {
        let first = [REG_RAX, REG_RCX, REG_RDX, REG_RBX, REG_RSP, REG_RBP, REG_RSI, REG_RDI];
        first.get(number as usize).map_or_else(|| REG_R8 + i32::from(number) - 8, |&index| index) as usize
    }
}

#[cfg(target_arch = "powerpc64")]
mod isa {
    pub const SIGNALS: [i32; 3] = [libc::SIGSEGV, libc::SIGBUS, libc::SIGTRAP];
    pub const REGISTERS_OFFSET: usize = 232;
    pub const SAVED: usize = 48;
    pub const PC: usize = 32;
    pub const LINK: usize = 36;
    pub const CONDITIONS: usize = 38;
    /// The bit of the condition register that a store conditional sets.
    pub const STORED: usize = 1 << 29;
    pub const GENERAL: u8 = 32;
    pub const SP: u8 = 1;
    pub const FP: u8 = 31;

    pub fn index(number: u8) -> usize {
        number as usize
    }
}

/// The state of the thread at a fault.
pub struct Context<'a> {
    signal: i32,
    address: usize,
    is_fault: bool,
    registers: &'a mut [usize; isa::SAVED],
}

impl Context<'_> {
    /// How many general registers there are.
    pub const REGISTERS: u8 = isa::GENERAL;

    /// # Safety
    /// The arguments must be those of a signal handler that is still running.
    unsafe fn new(signal: i32, info: *mut libc::siginfo_t, state: *mut c_void) -> Self {
        // SAFETY: the caller's promise.
        unsafe {
            let registers = &mut *state.byte_add(isa::REGISTERS_OFFSET).cast();
            Self { signal, address: (*info).si_addr() as usize, is_fault: (*info).si_code > 0, registers }
        }
    }

    pub fn signal(&self) -> i32 {
        self.signal
    }

    /// Whether an instruction caused the signal, rather than somebody sending it.
    pub fn is_fault(&self) -> bool {
        self.is_fault
    }

    /// `SIGBUS`, as from a mapped file that was truncated.
    pub fn is_bus_error(&self) -> bool {
        self.signal == libc::SIGBUS
    }

    /// The instruction at the program counter is a trap whose condition holds.
    pub fn is_trap(&self) -> bool {
        self.signal == libc::SIGTRAP
    }

    /// The fault is so near the stack pointer that it is in the guard below the stack.
    pub fn is_stack_overflow(&self) -> bool {
        self.is_fault && self.signal == libc::SIGSEGV && self.address.abs_diff(self.sp()) < 64 << 10
    }

    pub fn fault_address(&self) -> usize {
        self.address
    }

    pub fn pc(&self) -> usize {
        self.registers[isa::PC]
    }

    pub fn sp(&self) -> usize {
        self.register(isa::SP)
    }

    /// `rbp` or `r31`.
    pub fn fp(&self) -> usize {
        self.register(isa::FP)
    }

    /// A general register, by the number that instructions encode.
    pub fn register(&self, number: u8) -> usize {
        assert!(number < Self::REGISTERS);
        self.registers[isa::index(number)]
    }

    /// # Safety
    /// The code at `pc` must be fit to go on with the thread's registers.
    pub unsafe fn set_pc(&mut self, pc: usize) {
        self.registers[isa::PC] = pc;
    }

    /// Goes on after the load or store that has faulted.
    ///
    /// # Safety
    /// The code must be able to do without it.
    pub unsafe fn skip_access(&mut self) {
        let pc = self.pc();
        // SAFETY: only the instruction's own bytes are read.
        #[cfg(target_arch = "x86_64")]
        let length = crate::instruction::x64_length(|at| unsafe { *((pc + at) as *const u8) });
        #[cfg(target_arch = "powerpc64")]
        let length = {
            // SAFETY: only the instruction, or the loop that it starts, is read.
            let word = |index| unsafe { *(pc as *const u32).add(index) };
            let (length, has_reservation) = crate::instruction::power_length(word);
            if has_reservation {
                self.registers[isa::CONDITIONS] |= isa::STORED;
            }
            length
        };
        self.registers[isa::PC] = pc + length;
    }

    /// Goes on at `target`, as if a call instruction just before `return_address` had led there.
    ///
    /// # Safety
    /// As for [`Self::set_pc`], and the faulting code keeps nothing where a call puts its return address.
    pub unsafe fn simulate_call(&mut self, target: usize, return_address: usize) {
        #[cfg(target_arch = "x86_64")]
        {
            self.registers[isa::index(isa::SP)] -= size_of::<usize>();
            // SAFETY: the word is in the red zone, which the signal's own frame leaves alone.
            unsafe { (self.sp() as *mut usize).write(return_address) };
        }
        #[cfg(target_arch = "powerpc64")]
        {
            self.registers[isa::LINK] = return_address;
        }
        self.registers[isa::PC] = target;
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::code::CodeBlock;

    /// A function that loads from its argument and returns; at 16, one that returns 9.
    #[cfg(target_arch = "x86_64")]
    const CODE: [u32; 6] = [0x9007_8b48, 0xc3, 0, 0, 0x09b8, 0xc300];
    /// The first keeps its return address in `r0`.
    #[cfg(target_arch = "powerpc64")]
    const CODE: [u32; 6] = [0x7c08_02a6, 0xe863_0000, 0x7c08_03a6, 0x4e80_0020, 0x3860_0009, 0x4e80_0020];
    const ARGUMENT: u8 = if cfg!(target_arch = "x86_64") { 7 } else { 3 };

    #[test]
    fn a_fault_becomes_a_call() {
        install(|context| {
            let ours = context.fault_address() == 24 && context.register(ARGUMENT) == 24;
            if ours {
                // SAFETY: both addresses are in `CODE`, which uses no stack.
                unsafe { context.simulate_call(context.pc() / 32 * 32 + 16, context.pc() + 4) };
            }
            ours
        })
        .unwrap();
        let mut block = CodeBlock::new(24).unwrap();
        block.write(CODE.map(u32::to_le_bytes).as_flattened());
        // SAFETY: the block starts with a whole function.
        let load: extern "C" fn(usize) -> usize = unsafe { std::mem::transmute(block.address() as usize) };
        assert_eq!(load(std::ptr::from_ref(&5usize) as usize), 5);
        assert_eq!(load(24), 9);
    }
}
