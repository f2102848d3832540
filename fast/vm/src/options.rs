//! What the command line can set in the VM itself.

/// Which classes are verified.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Verification {
    None,
    /// All but the boot loader's.
    #[default]
    Remote,
    All,
}

#[derive(Clone, Debug, Default)]
pub struct Options {
    pub heap: heap::Config,
    /// The bytes of stack for a Java thread's frames (`-Xss`).
    pub stack_size: usize,
    /// `-Xint`
    pub interpret_only: bool,
    pub jit: policy::Settings,
    /// `-XX:ReservedCodeCacheSize`, in bytes.
    pub code_memory: Option<usize>,
    /// `-XX:UseAVX`
    pub use_avx: Option<i64>,
    /// `-XX:MaxVectorSize`
    pub max_vector_size: Option<i64>,
    /// `-Xcheck:jit`
    pub check_jit: bool,
    /// `-Xcheck:jit=targets`
    pub check_other_target: bool,
    /// `-Xshareclasses`; `None` if it is off.
    pub cache: Option<cache::Config>,
    /// The main class or jar. The cache prefers what the same program has left.
    pub program: String,
    pub verification: Verification,
    pub enable_preview: bool,
    /// The major version of the class library's own class files.
    pub newest_class_version: Option<u16>,
    /// `--finalization=disabled`
    pub ignore_finalizers: bool,
    /// `-XX:-OmitStackTraceInFastThrow`
    pub keep_stack_traces: bool,
    /// `-Xlog` and `-verbose`, in the order given.
    pub log: Vec<crate::log::Request>,
}
