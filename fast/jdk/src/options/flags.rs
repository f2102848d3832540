//! HotSpot's commonest `-XX` flags, so that existing scripts keep working.

use super::Options;
use super::parse::{Problem, parse_size};
use vm::Verification;

/// Switches and values that tune what Scorch does otherwise or not at all. They are accepted and do nothing.
const IGNORED_SWITCHES: &str = "AlwaysPreTouch BackgroundCompilation ClassUnloading CompactStrings \
    CrashOnOutOfMemoryError DebugNonSafepoints DoEscapeAnalysis \
    ExplicitGCInvokesConcurrent HeapDumpOnOutOfMemoryError IgnoreUnrecognizedVMOptions \
    OptimizeStringConcat ParallelRefProcEnabled PerfDisableSharedMem PreserveFramePointer PrintWarnings \
    TieredCompilation UnlockDiagnosticVMOptions UnlockExperimentalVMOptions UseAdaptiveSizePolicy \
    UseBiasedLocking UseCodeCacheFlushing UseCompressedClassPointers UseCompressedOops UseG1GC \
    UseGCOverheadLimit UseLargePages UseNUMA UseParallelGC UsePerfData UseSerialGC UseShenandoahGC \
    UseStringDeduplication UseTLAB UseTransparentHugePages UseZGC";
const IGNORED_VALUES: &str = "CICompilerCount CompileCommand CompileThreshold \
    CompressedClassSpaceSize ConcGCThreads ErrorFile G1HeapRegionSize G1ReservePercent GCTimeRatio HeapDumpPath \
    InitialCodeCacheSize InitiatingHeapOccupancyPercent MaxGCPauseMillis MaxHeapFreeRatio MaxInlineLevel \
    MaxInlineSize MaxJavaStackTraceDepth MaxMetaspaceSize MaxNewSize MaxTenuringThreshold MetaspaceSize \
    MinHeapFreeRatio MinHeapSize MinRAMPercentage NativeMemoryTracking NewRatio NewSize OnError \
    OnOutOfMemoryError ReservedCodeCacheSize SharedArchiveFile SoftRefLRUPolicyMSPerMB SurvivorRatio \
    TieredStopAtLevel";

fn lists(names: &str, name: &str) -> bool {
    names.split(' ').any(|listed| listed == name)
}

/// The flags that count only once all options are known.
#[derive(Default)]
pub struct Flags {
    memory: Option<usize>,
    initial_percentage: Option<f64>,
    maximum_percentage: Option<f64>,
}

impl Flags {
    /// `flag` is what follows `-XX:`.
    pub fn set(&mut self, flag: &str, options: &mut Options) -> Result<(), Problem> {
        let unknown = |name: &str| Problem::Unknown(format!("Unrecognized VM option '{name}'"));
        if let Some(name) = flag.strip_prefix(['+', '-']) {
            let on = flag.starts_with('+');
            match name {
                "BytecodeVerificationRemote" if !on => options.vm.verification = Verification::None,
                "DisableAttachMechanism" => options.agents.disable_attach = on,
                "EnableDynamicAgentLoading" => options.agents.refuse_dynamic = !on,
                "StartAttachListener" => options.agents.start_listener = on,
                "DisableExplicitGC" => options.ignore_explicit_gc = on,
                "ExitOnOutOfMemoryError" => options.vm.exit_when_exhausted = on,
                "OmitStackTraceInFastThrow" => options.vm.keep_stack_traces = !on,
                "PrintGC" | "PrintGCDetails" => options.vm.log_collections = on,
                "ReduceSignalUsage" => options.reduce_signals = on,
                "ShowCodeDetailsInExceptionMessages" => options.plain_null_messages = !on,
                "UseContainerSupport" => options.ignore_container = !on,
                _ if lists(IGNORED_SWITCHES, name) => {}
                _ => return Err(unknown(name)),
            }
            return Ok(());
        }
        let (name, value) = flag.split_once('=').ok_or_else(|| unknown(flag))?;
        let improper = || Problem::Invalid(format!("Improperly specified VM option '{flag}'"));
        let size = || parse_size(value).ok_or_else(improper);
        let count = || {
            value.parse::<i32>().map(|n| usize::try_from(n).ok().filter(|&n| n > 0)).map_err(|_| improper())
        };
        let percentage =
            || value.parse().ok().filter(|share| (0.0..=100.0).contains(share)).ok_or_else(improper);
        match name {
            "ActiveProcessorCount" => options.processors = count()?,
            "AutoBoxCacheMax" => {
                options.properties.set("java.lang.Integer.IntegerCache.high", size()?.to_string())
            }
            "InitialHeapSize" => options.vm.heap.initial = Some(size()?),
            "InitialRAMPercentage" => self.initial_percentage = Some(percentage()?),
            "MaxDirectMemorySize" => {
                options.properties.set("sun.nio.MaxDirectMemorySize", size()?.to_string())
            }
            "MaxHeapSize" => options.vm.heap.maximum = Some(size()?),
            "MaxRAM" => self.memory = Some(size()?),
            "MaxRAMPercentage" => self.maximum_percentage = Some(percentage()?),
            "ParallelGCThreads" => options.vm.heap.threads = count()?,
            "ThreadStackSize" => options.vm.stack_size = size()?.saturating_mul(1024),
            _ if lists(IGNORED_VALUES, name) => {}
            _ => return Err(unknown(flag)),
        }
        Ok(())
    }

    /// Derives the heap sizes that were not given outright.
    pub fn size_heap(&self, options: &mut Options) {
        /// A share of a large machine must stay within the reach of compressed references.
        const LARGEST_SHARE: usize = 30 << 30;
        let share = |percentage: f64| {
            let memory = self.memory.unwrap_or_else(os::limits::memory);
            ((memory as f64 * percentage / 100.0) as usize).min(LARGEST_SHARE)
        };
        let maximum = self.maximum_percentage.or(self.memory.map(|_| 25.0)).map(share);
        options.vm.heap.maximum =
            options.vm.heap.maximum.or(maximum.max(maximum.and(options.vm.heap.initial)));
        let initial = self
            .initial_percentage
            .map(|percentage| share(percentage).min(options.vm.heap.maximum.unwrap_or(usize::MAX)));
        options.vm.heap.initial = options.vm.heap.initial.or(initial);
    }
}
