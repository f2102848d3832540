//! A memory barrier that one thread imposes on all others, so that they need no fence of their own.

use std::sync::LazyLock;

fn membarrier(command: libc::c_int) -> bool {
    // SAFETY: the call takes no memory.
    unsafe { libc::syscall(libc::SYS_membarrier, command, 0, 0) == 0 }
}

/// Each running thread takes an interrupt, which orders its accesses and discards the instructions that it has
/// fetched ahead. Tells whether the kernel did that. The first call can take milliseconds.
pub fn on_all_threads() -> bool {
    static COMMAND: LazyLock<libc::c_int> = LazyLock::new(|| {
        if membarrier(libc::MEMBARRIER_CMD_REGISTER_PRIVATE_EXPEDITED_SYNC_CORE) {
            libc::MEMBARRIER_CMD_PRIVATE_EXPEDITED_SYNC_CORE
        } else if membarrier(libc::MEMBARRIER_CMD_REGISTER_PRIVATE_EXPEDITED) {
            libc::MEMBARRIER_CMD_PRIVATE_EXPEDITED
        } else {
            libc::MEMBARRIER_CMD_GLOBAL
        }
    });
    membarrier(*COMMAND)
}

/// The other threads' side of [`on_all_threads`]. Together the two act as full fences.
#[inline]
pub fn light() {
    std::sync::atomic::compiler_fence(std::sync::atomic::Ordering::SeqCst);
}
