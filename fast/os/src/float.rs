//! The processor's floating-point mode. Java rounds to nearest and keeps subnormal numbers, but C code may
//! choose otherwise: on x86-64 merely loading a library that was linked with `-ffast-math` does.

/// Runs `body` in Java's mode.
#[inline]
pub fn in_standard_mode<T>(body: impl FnOnce() -> T) -> T {
    let _restored = (isa::mode() != isa::STANDARD).then(|| {
        let earlier = Restored(isa::mode());
        isa::set_mode(isa::STANDARD);
        earlier
    });
    body()
}

/// Runs `body`, and undoes any change that it makes to the mode.
pub fn keeping_mode<T>(body: impl FnOnce() -> T) -> T {
    let _restored = Restored(isa::mode());
    body()
}

struct Restored(u32);

impl Drop for Restored {
    fn drop(&mut self) {
        isa::set_mode(self.0);
    }
}

#[cfg(target_arch = "x86_64")]
mod isa {
    use std::arch::asm;

    /// All exceptions are masked.
    pub const STANDARD: u32 = 0x1f80;
    /// The bits of `MXCSR` that only record exceptions.
    const FLAGS: u32 = 0x3f;

    #[inline]
    pub fn mode() -> u32 {
        let mut register = 0u32;
        // SAFETY: it writes the local.
        unsafe { asm!("stmxcsr [{}]", in(reg) &raw mut register, options(nostack, preserves_flags)) };
        register & !FLAGS
    }

    pub fn set_mode(mode: u32) {
        // SAFETY: the mode is Rust's own, or the one that this thread's C code had chosen.
        unsafe { asm!("ldmxcsr [{}]", in(reg) &raw const mode, options(nostack)) };
    }
}

#[cfg(target_arch = "powerpc64")]
mod isa {
    use std::arch::asm;

    pub const STANDARD: u32 = 0;
    /// The last byte of `FPSCR`: which exceptions trap, the non-IEEE bit and the rounding.
    const CONTROL: u64 = 0xff;

    #[inline]
    pub fn mode() -> u32 {
        let register: f64;
        // SAFETY: it only reads the register.
        unsafe { asm!("mffs {}", out(freg) register, options(nomem, nostack, preserves_flags)) };
        (register.to_bits() & CONTROL) as u32
    }

    pub fn set_mode(mode: u32) {
        // SAFETY: the mode is Rust's own, or the one that this thread's C code had chosen.
        unsafe { asm!("mtfsf 3, {}", in(freg) f64::from_bits(mode.into()), options(nostack)) };
    }
}
