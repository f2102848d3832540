//! Keeps POWER's instruction caches in step with code memory.

use std::arch::asm;
use std::ops::Range;
use std::sync::LazyLock;

use super::CodeBlock;

/// No processor has smaller cache blocks.
const LINE: usize = 32;

/// Makes new code fit to run on every thread.
pub fn publish(code: Range<usize>) {
    let lines = (code.start / LINE * LINE..code.end).step_by(LINE);
    // SAFETY: cache maintenance on mapped addresses changes no contents.
    unsafe {
        lines.clone().for_each(|line| asm!("dcbst 0, {}", in(reg) line, options(nostack)));
        asm!("sync", options(nostack));
        lines.for_each(|line| asm!("icbi 0, {}", in(reg) line, options(nostack)));
        asm!("sync", "isync", options(nostack));
    }
    // A call has no fence between loading the callee's entry and running it.
    crate::barrier::on_all_threads();
}

/// Is told of code that is not to run again as it is now.
///
/// qemu 7 ignores `icbi`, and does not notice a write through a second mapping. It does drop its translations of
/// a page that becomes writable.
pub fn retire(code: Range<usize>) {
    static RUNS_STALE_CODE: LazyLock<bool> = LazyLock::new(runs_stale_code);
    if *RUNS_STALE_CODE {
        let start = code.start / crate::page_size() * crate::page_size();
        for extra in [libc::PROT_WRITE, 0] {
            // SAFETY: the pages are code memory, and stay executable throughout.
            unsafe {
                libc::mprotect(start as *mut _, code.end - start, libc::PROT_READ | libc::PROT_EXEC | extra)
            };
        }
    }
}

fn runs_stale_code() -> bool {
    const LOAD_RESULT: u32 = 0x3860_0000;
    const RETURN: u32 = 0x4e80_0020;
    // Dropping the block would ask this very question.
    let Ok(mut block) = CodeBlock::new(8).map(std::mem::ManuallyDrop::new) else { return false };
    // SAFETY: the block holds a whole function whenever it is called.
    let function: extern "C" fn() -> u32 = unsafe { std::mem::transmute(block.address() as usize) };
    [0, 1].into_iter().any(|result| {
        block.write([LOAD_RESULT | result, RETURN].map(u32::to_le_bytes).as_flattened());
        function() != result
    })
}
