//! The `-XX` flags that have an effect. Each one's comment is its line in `scorch -X`.

use std::marker::PhantomData;

use super::{Flag, Key, Kind, Role};

macro_rules! flags {
    (@type Switch) => { bool };
    (@type Size) => { usize };
    (@type Count) => { i64 };
    (@type Share) => { f64 };
    (@type $text:ident) => { std::ffi::OsString };
    ($(#[doc = $help:literal] $role:ident $name:ident: $kind:ident = $default:literal;)*) => {
        $(#[doc = $help]
        #[allow(non_upper_case_globals)]
        pub const $name: Key<flags!(@type $kind)> = Key(
            Flag { name: stringify!($name), kind: Kind::$kind, default: $default, role: Role::$role, help: $help },
            PhantomData,
        );)*
        pub(super) static EFFECTIVE: &[Flag] = &[$($name.0),*];
    };
}

flags! {
    /// the largest heap, as -Xmx
    Product MaxHeapSize: Size = "0";
    /// as -Xms
    Product InitialHeapSize: Size = "0";
    /// the least that is allocated between young collections
    Product NewSize: Size = "0";
    /// the most that is allocated between young collections
    Product MaxNewSize: Size = "0";
    /// the memory that the percentages refer to
    Product MaxRAM: Size = "0";
    /// the largest heap, as a share of memory
    Product MaxRAMPercentage: Share = "25";
    /// the largest heap where that comes to less than 128m
    Product MinRAMPercentage: Share = "50";
    /// -Xms, as a share of memory
    Product InitialRAMPercentage: Share = "0";
    /// the largest heap is memory divided by this
    Product MaxRAMFraction: Count = "4";
    /// -Xms is memory divided by this
    Product InitialRAMFraction: Count = "0";
    /// the most machine code that is kept; 0 is 480m
    Product ReservedCodeCacheSize: Size = "0";
    /// the limit of direct buffers; 0 is that of the heap
    Product MaxDirectMemorySize: Size = "0";
    /// as -Xss, in kilobytes
    Product ThreadStackSize: Size = "1024";
    /// heed the container's limits on memory and processors
    Product UseContainerSupport: Switch = "true";
    /// the processors that the program and the VM count on
    Product ActiveProcessorCount: Count = "-1";
    /// the threads of a collection
    Product ParallelGCThreads: Count = "0";
    /// System.gc() does nothing
    Product DisableExplicitGC: Switch = "false";

    /// the number of compiler threads
    Product CICompilerCount: Count = "0";
    /// off is -Xint
    Product UseCompiler: Switch = "true";
    /// 0 is -Xint; other levels change nothing
    Product TieredStopAtLevel: Count = "4";
    /// off has a thread wait for its compilations, as -Xbatch
    Product BackgroundCompilation: Switch = "true";
    /// exclude,METHOD and compileonly,METHOD; others change nothing
    Product CompileCommand: List = "";
    /// on x86-64, 2 leaves AVX-512 unused, and 1 or 0 AVX2 too
    Product UseAVX: Count = "3";
    /// with AVX-512, vectors have 64 bytes if this allows it, and else 32
    Product MaxVectorSize: Count = "64";
    /// loops may be vectorized
    Product UseSuperWord: Switch = "true";
    /// the largest Integer that boxing shares
    Product AutoBoxCacheMax: Size = "127";
    /// hot code throws shared exceptions without a trace
    Product OmitStackTraceInFastThrow: Switch = "true";
    /// the most frames in a stack trace; 0 is no limit
    Product MaxJavaStackTraceDepth: Size = "1024";
    /// a NullPointerException says what was null
    Manageable ShowCodeDetailsInExceptionMessages: Switch = "true";
    /// verify the classes of the boot loader
    Product BytecodeVerificationLocal: Switch = "false";
    /// verify all other classes
    Product BytecodeVerificationRemote: Switch = "true";
    /// as -Xrs
    Product ReduceSignalUsage: Switch = "false";

    /// dump the heap at the first OutOfMemoryError
    Manageable HeapDumpOnOutOfMemoryError: Switch = "false";
    /// that dump's file or folder
    Manageable HeapDumpPath: Text = "";
    /// from 1 to 9 compresses that dump
    Manageable HeapDumpGzipLevel: Count = "0";
    /// shell commands for the first OutOfMemoryError; %p is the process id
    Product OnOutOfMemoryError: List = "";
    /// at the first OutOfMemoryError, write a crash report and abort
    Product CrashOnOutOfMemoryError: Switch = "false";
    /// at the first OutOfMemoryError, exit with the code 3
    Product ExitOnOutOfMemoryError: Switch = "false";
    /// the crash report's file, in place of hs_err_pid%p.log
    Product ErrorFile: Text = "";
    /// write the crash report to standard output
    Product ErrorFileToStdout: Switch = "false";
    /// write the crash report to standard error
    Product ErrorFileToStderr: Switch = "false";
    /// shell commands for after a crash
    Product OnError: List = "";
    /// off exits with the code 1 after a crash, in place of aborting
    Product CreateCoredumpOnCrash: Switch = "true";
    /// SIGQUIT lists the held locks of java.util.concurrent too
    Manageable PrintConcurrentLocks: Switch = "false";
    /// SIGQUIT prints a histogram of the heap too
    Manageable PrintClassHistogram: Switch = "false";
    /// name compiled code for perf, as -Xjit:perfMap
    Product DumpPerfMapAtExit: Switch = "false";
    /// off hides the process from jps
    Product UsePerfData: Switch = "true";
    /// hide the process from jps
    Product PerfDisableSharedMem: Switch = "false";
    /// let no tool attach
    Product DisableAttachMechanism: Switch = "false";
    /// listen for tools from the start
    Product StartAttachListener: Switch = "false";
    /// let a tool that attaches load an agent
    Product EnableDynamicAgentLoading: Switch = "true";

    /// as -Xlog:gc
    Product PrintGC: Switch = "false";
    /// as -Xlog:gc
    Product PrintGCDetails: Switch = "false";
    /// as -Xjit:verbose
    Product PrintCompilation: Switch = "false";
    /// print every flag with its value
    Product PrintFlagsFinal: Switch = "false";
    /// print every flag with its default, and exit
    Product PrintFlagsInitial: Switch = "false";
    /// print the flags that are set
    Product PrintCommandLineFlags: Switch = "false";
    /// print each flag that is given
    Product PrintVMOptions: Switch = "false";
    /// a file of flags, written without -XX:
    Product Flags: Text = "";
    /// a file of options, which take this one's place
    Product VMOptionsFile: Text = "";
    /// pass over options that are unknown
    Product IgnoreUnrecognizedVMOptions: Switch = "false";
}
