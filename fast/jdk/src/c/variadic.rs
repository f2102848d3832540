//! C's variable arguments, which stable Rust can neither define nor read.

use std::ffi::c_void;

/// A `va_list` parameter.
#[repr(transparent)]
pub struct VaList(*mut c_void);

impl VaList {
    /// Reads the list without using it up, like `va_copy`.
    pub fn reader(self) -> Reader {
        // SAFETY: only a C caller or a shim makes a `VaList`, from a real list.
        unsafe { Reader::new(self.0) }
    }
}

/// `variadic!(fn name(N, ...) => target)` defines a C function of `N` named integer or pointer parameters
/// and then `...`. It passes them to `target`, followed by a [`VaList`], and returns what that does.
macro_rules! variadic {
    (
        $(#[$attribute:meta])*
        $visibility:vis fn $name:ident $(<$generic:ident: $bound:path>)? ($named:literal, ...) => $target:path
    ) => {
        $(#[$attribute])*
        #[unsafe(naked)]
        #[allow(non_snake_case)]
        $visibility unsafe extern "C" fn $name $(<$generic: $bound>)? () {
            $crate::c::variadic::shim!($named, $target)
        }
    };
}
pub(crate) use {isa::shim, variadic};

pub use isa::Reader;

#[cfg(target_arch = "x86_64")]
mod isa {
    const GENERAL_END: u32 = 6 * 8;
    const FLOATING_END: u32 = GENERAL_END + 8 * 16;

    /// The System V ABI's `__va_list_tag`.
    #[repr(C)]
    pub struct Reader {
        general_offset: u32,
        floating_offset: u32,
        stack: *const u64,
        registers: *const u64,
    }

    impl Reader {
        pub(super) unsafe fn new(list: *mut super::c_void) -> Self {
            // SAFETY: a list is passed as the address of its record.
            unsafe { list.cast::<Self>().read() }
        }

        /// The bits of the next argument: a double if `floating`, else an integer or pointer.
        ///
        /// # Safety
        /// There must be such an argument.
        pub unsafe fn next(&mut self, floating: bool) -> u64 {
            let (offset, end, step) = match floating {
                true => (&mut self.floating_offset, FLOATING_END, 16),
                false => (&mut self.general_offset, GENERAL_END, 8),
            };
            // SAFETY: the argument is in the save area while that lasts, and then on the stack.
            unsafe {
                if *offset < end {
                    *offset += step;
                    self.registers.byte_add((*offset - step) as usize).read()
                } else {
                    self.stack = self.stack.add(1);
                    self.stack.sub(1).read()
                }
            }
        }
    }

    /// The frame holds a `Reader` at 0 and the register save area at 32.
    macro_rules! shim {
        ($named:literal, $target:path) => {
            std::arch::naked_asm!(
                "push rbp; mov rbp, rsp; sub rsp, 208",
                "mov [rsp + 48], rdx; mov [rsp + 56], rcx; mov [rsp + 64], r8; mov [rsp + 72], r9",
                ".irp n, 0, 1, 2, 3, 4, 5, 6, 7",
                "movaps [rsp + 80 + 16 * \\n], xmm\\n",
                ".endr",
                "mov dword ptr [rsp], 8 * {named}; mov dword ptr [rsp + 4], 48",
                "lea rax, [rbp + 16]; mov [rsp + 8], rax",
                "lea rax, [rsp + 32]; mov [rsp + 16], rax",
                ".if {named} == 2; mov rdx, rsp",
                ".elseif {named} == 3; mov rcx, rsp",
                ".elseif {named} == 4; mov r8, rsp",
                ".else; .error \"a shim takes two to four named parameters\"",
                ".endif",
                "call {target}",
                "leave; ret",
                named = const $named,
                target = sym $target,
            )
        };
    }
    pub(crate) use shim;
}

#[cfg(target_arch = "powerpc64")]
mod isa {
    /// In the ELFv2 ABI every unnamed argument, doubles too, takes the next 8-byte slot.
    pub struct Reader(*const u64);

    impl Reader {
        pub(super) unsafe fn new(list: *mut super::c_void) -> Self {
            Self(list.cast())
        }

        /// The bits of the next argument.
        ///
        /// # Safety
        /// There must be one.
        pub unsafe fn next(&mut self, _floating: bool) -> u64 {
            // SAFETY: the slot is in the caller's parameter save area.
            unsafe {
                self.0 = self.0.add(1);
                self.0.sub(1).read()
            }
        }
    }

    /// Completes the caller's parameter save area. The shim is only entered with its address in r12.
    macro_rules! shim {
        ($named:literal, $target:path) => {
            std::arch::naked_asm!(
                "0: addis 2, 12, (.TOC. - 0b)@ha",
                "addi 2, 2, (.TOC. - 0b)@l",
                "std 5, 48(1); std 6, 56(1); std 7, 64(1); std 8, 72(1); std 9, 80(1); std 10, 88(1)",
                "addi 3 + {named}, 1, 32 + 8 * {named}",
                "mflr 0; std 0, 16(1); stdu 1, -32(1)",
                "bl {target}",
                "nop",
                "addi 1, 1, 32; ld 0, 16(1); mtlr 0; blr",
                named = const $named,
                target = sym $target,
            )
        };
    }
    pub(crate) use shim;
}

#[cfg(test)]
mod tests {
    use super::*;

    extern "C" fn collect(into: &mut Vec<f64>, pairs: usize, list: VaList) {
        let mut reader = list.reader();
        for _ in 0..pairs {
            // SAFETY: the test passes that many pairs of an int and a double.
            unsafe { into.extend([f64::from(reader.next(false) as i32), f64::from_bits(reader.next(true))]) };
        }
    }
    variadic!(fn collect_all(2, ...) => collect);

    #[test]
    fn reads_past_the_registers_of_both_classes() {
        let mut seen = Vec::new();
        // SAFETY: that is the shim's real type.
        unsafe {
            let call: unsafe extern "C" fn(&mut Vec<f64>, usize, ...) =
                std::mem::transmute(collect_all as unsafe extern "C" fn());
            call(
                &mut seen, 10, 0, 1., 2, 3., 4, 5., 6, 7., 8, 9., 10, 11., 12, 13., 14, 15., 16, 17., 18, 19.,
            );
        }
        assert_eq!(seen, (0..20).map(f64::from).collect::<Vec<_>>());
    }
}
