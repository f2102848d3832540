//! Calls a C function whose signature is known only at run time.
//!
//! The arguments are laid out in one buffer of words: the floating registers, the general registers, then
//! the stack.

use std::mem::MaybeUninit;

use abi::{Isa, Kind, call};
use isa::{FLOATING, GENERAL};

/// The most parameters that a function may have: Java's 255, and the two that JNI adds.
const MAX_PARAMETERS: usize = 257;
const REGISTERS: usize = FLOATING + GENERAL;

/// Assigns a signature's parameters, in order, to words of [`Arguments`].
#[derive(Clone, Copy, Debug, Default)]
pub struct Layout {
    floating: u16,
    general: u16,
    stack: u16,
}

/// Where one parameter goes.
#[derive(Clone, Copy, Debug)]
pub struct Place(u16);

impl Place {
    /// As generated code names it, which has only some of POWER's floating registers for arguments.
    pub fn for_stub(self) -> Option<call::Place> {
        match usize::from(self.0) {
            word @ ..FLOATING => (word < call::FLOATING_ARGUMENTS).then_some(call::Place::Floating(word)),
            word @ FLOATING..REGISTERS => Some(call::Place::General(word - FLOATING)),
            word => Some(call::Place::Stack(word - REGISTERS)),
        }
    }

    /// The word that carries a `float` with these bits here.
    pub fn float(self, bits: u64) -> u64 {
        if usize::from(self.0) < FLOATING { Isa::HOST.to_floating_register(Kind::Float, bits) } else { bits }
    }
}

impl Layout {
    pub fn place(&mut self, floating: bool) -> Place {
        if !floating || usize::from(self.floating) == FLOATING {
            return if floating && !isa::FLOATS_TAKE_SLOTS { self.next_on_stack() } else { self.next_slot() };
        }
        if isa::FLOATS_TAKE_SLOTS {
            self.next_slot();
        }
        self.floating += 1;
        Place(self.floating - 1)
    }

    fn next_slot(&mut self) -> Place {
        if usize::from(self.general) == GENERAL {
            return self.next_on_stack();
        }
        self.general += 1;
        Place(FLOATING as u16 + self.general - 1)
    }

    fn next_on_stack(&mut self) -> Place {
        assert!(usize::from(self.stack) < MAX_PARAMETERS);
        self.stack += 1;
        Place(REGISTERS as u16 + self.stack - 1)
    }
}

/// The buffer. Words that no parameter takes stay uninitialized, and the callee ignores them.
#[repr(C)]
pub struct Arguments([MaybeUninit<u64>; REGISTERS + MAX_PARAMETERS.next_multiple_of(2)]);

/// What a function left in both result registers.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Returned {
    pub general: u64,
    /// The bits of a double.
    pub floating: u64,
}

impl Returned {
    pub fn float(self) -> f32 {
        f32::from_bits(Isa::HOST.from_floating_register(Kind::Float, self.floating) as u32)
    }
}

impl Arguments {
    #[inline]
    pub fn new() -> Self {
        Self([const { MaybeUninit::uninit() }; _])
    }

    /// An integer must already be extended to 64 bits.
    #[inline]
    pub fn set(&mut self, place: Place, bits: u64) {
        self.0[usize::from(place.0)].write(bits);
    }

    /// # Safety
    /// `function` must take the parameters of `layout`, and each must be set.
    #[inline]
    pub unsafe fn call(&self, function: usize, layout: Layout) -> Returned {
        // SAFETY: the buffer holds an even number of stack words, which keeps the stack aligned.
        unsafe { isa::enter(function, self, usize::from(layout.stack).next_multiple_of(2)) }
    }
}

#[cfg(target_arch = "x86_64")]
mod isa {
    pub const FLOATING: usize = 8;
    pub const GENERAL: usize = 6;
    pub const FLOATS_TAKE_SLOTS: bool = false;

    #[unsafe(naked)]
    pub unsafe extern "C" fn enter(
        function: usize,
        arguments: &super::Arguments,
        stack_words: usize,
    ) -> super::Returned {
        std::arch::naked_asm!(
            "push rbp; mov rbp, rsp; mov r11, rdi; mov rax, rsi",
            "test rdx, rdx; jz 3f",
            "2: push qword ptr [rax + 8 * rdx + 104]; dec rdx; jnz 2b",
            "3:",
            ".irp n, 0, 1, 2, 3, 4, 5, 6, 7",
            "movq xmm\\n, qword ptr [rax + 8 * \\n]",
            ".endr",
            "mov rdi, [rax + 64]; mov rsi, [rax + 72]; mov rdx, [rax + 80]",
            "mov rcx, [rax + 88]; mov r8, [rax + 96]; mov r9, [rax + 104]",
            "call r11",
            "movq rdx, xmm0",
            "leave; ret",
        )
    }
}

#[cfg(target_arch = "powerpc64")]
mod isa {
    pub const FLOATING: usize = 13;
    pub const GENERAL: usize = 8;
    pub const FLOATS_TAKE_SLOTS: bool = true;

    /// The frame is the 32-byte header and a parameter save area for the registers and the stack words.
    #[unsafe(naked)]
    pub unsafe extern "C" fn enter(
        function: usize,
        arguments: &super::Arguments,
        stack_words: usize,
    ) -> super::Returned {
        std::arch::naked_asm!(
            "mflr 0; std 0, 16(1); mr 12, 3; mr 11, 4",
            "sldi 6, 5, 3; subfic 6, 6, -96; stdux 1, 1, 6; std 2, 24(1)",
            "cmpdi 5, 0; beq 3f",
            "mtctr 5; addi 6, 11, 160; addi 7, 1, 88",
            "2: ldu 0, 8(6); stdu 0, 8(7); bdnz 2b",
            "3:",
            ".irp n, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13",
            "lfd \\n, 8 * \\n - 8(11)",
            ".endr",
            ".irp n, 3, 4, 5, 6, 7, 8, 9, 10",
            "ld \\n, 8 * \\n + 80(11)",
            ".endr",
            "mtctr 12; bctrl; ld 2, 24(1)",
            "mffprd 4, 1",
            "ld 1, 0(1); ld 0, 16(1); mtlr 0; blr",
        )
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Fifteen pairs of an int and a float outgrow both register classes of both ISAs.
    macro_rules! digits {
        ($($int:ident $float:ident)*) => {
            extern "C" fn digits(seen: &mut Vec<f32>, $($int: i32, $float: f32),*) -> f32 {
                $(seen.extend([$int as f32, $float]);)*
                0.5
            }
        };
    }
    digits!(a0 a1 b0 b1 c0 c1 d0 d1 e0 e1 f0 f1 g0 g1 h0 h1 i0 i1 j0 j1 k0 k1 l0 l1 m0 m1 n0 n1 o0 o1);

    #[test]
    fn passes_arguments_in_registers_and_on_the_stack() {
        let (mut layout, mut arguments, mut seen) = (Layout::default(), Arguments::new(), Vec::<f32>::new());
        arguments.set(layout.place(false), &raw mut seen as u64);
        for n in (-10..20).step_by(2) {
            arguments.set(layout.place(false), n as u64);
            let (place, value) = (layout.place(true), (n + 1) as f32);
            arguments.set(place, place.float(value.to_bits().into()));
        }
        // SAFETY: the layout is that of `digits`.
        let returned = unsafe { arguments.call(digits as *const () as usize, layout) };
        assert_eq!(seen, (-10..20).map(|n| n as f32).collect::<Vec<_>>());
        assert_eq!(returned.float(), 0.5);
    }
}
