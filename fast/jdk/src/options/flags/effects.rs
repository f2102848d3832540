//! What the flags do to the options, once all are known.

use vm::Verification;

use super::table as flag;
use crate::options::Options;

/// A share of a large machine must stay within the reach of compressed references.
const LARGEST_SHARE: usize = 30 << 30;
/// A heap below this takes `MinRAMPercentage` of memory.
const SMALL_HEAP: usize = 128 << 20;

fn positive(count: i64) -> Option<usize> {
    usize::try_from(count.min(i32::MAX.into())).ok().filter(|&count| count > 0)
}

impl Options {
    /// Gives the `-Xjit` settings that flags stand for.
    pub(in crate::options) fn apply_flags(&mut self) -> Vec<String> {
        let Self { flags, vm, properties, agents, .. } = self;
        if !flags.get(flag::UseContainerSupport) {
            os::limits::ignore_container();
        }
        self.processors = positive(flags.get(flag::ActiveProcessorCount));
        self.reduce_signals = flags.get(flag::ReduceSignalUsage);
        self.ignore_explicit_gc = flags.get(flag::DisableExplicitGC);
        self.deepest_trace = Some(flags.get(flag::MaxJavaStackTraceDepth)).filter(|&depth| depth != 0);
        agents.disable_attach = flags.get(flag::DisableAttachMechanism);
        agents.start_listener = flags.get(flag::StartAttachListener);
        agents.refuse_dynamic = !flags.get(flag::EnableDynamicAgentLoading);
        agents.expect_dynamic = flags.given(flag::EnableDynamicAgentLoading) == Some(true);
        vm.stack_size = flags.get(flag::ThreadStackSize).saturating_mul(1024);
        vm.code_memory = flags.given(flag::ReservedCodeCacheSize).filter(|&size| size != 0);
        (vm.use_avx, vm.max_vector_size) = (flags.given(flag::UseAVX), flags.given(flag::MaxVectorSize));
        vm.keep_stack_traces = !flags.get(flag::OmitStackTraceInFastThrow);
        vm.interpret_only |= !flags.get(flag::UseCompiler) || flags.get(flag::TieredStopAtLevel) == 0;
        vm.heap.threads = positive(flags.get(flag::ParallelGCThreads))
            .or(self.processors.map(|count| count.min(os::limits::processors())));
        vm.verification = match [flag::BytecodeVerificationLocal, flag::BytecodeVerificationRemote]
            .map(|key| flags.get(key))
        {
            [true, _] => Verification::All,
            [false, true] => Verification::Remote,
            [false, false] => Verification::None,
        };
        if let Some(most) = flags.given(flag::AutoBoxCacheMax) {
            properties.set("java.lang.Integer.IntegerCache.high", most.to_string());
        }
        if let Some(size) = flags.given(flag::MaxDirectMemorySize) {
            properties.set("sun.nio.MaxDirectMemorySize", size.to_string());
        }
        self.size_heap();
        self.jit_settings()
    }

    /// A size that is given outright goes before a share of memory.
    fn size_heap(&mut self) {
        let (flags, heap) = (&self.flags, &mut self.vm.heap);
        let size = |key| flags.given(key).filter(|&size: &usize| size != 0);
        let share = |percentage: f64| {
            let memory = size(flag::MaxRAM).unwrap_or_else(os::limits::memory);
            ((memory as f64 * percentage / 100.0) as usize).min(LARGEST_SHARE)
        };
        let percentage = |key, fraction| {
            flags
                .given(key)
                .or_else(|| flags.given(fraction).and_then(positive).map(|parts| 100.0 / parts as f64))
        };
        let most = percentage(flag::MaxRAMPercentage, flag::MaxRAMFraction);
        let is_share =
            most.is_some() || size(flag::MaxRAM).is_some() || flags.given(flag::MinRAMPercentage).is_some();
        let derived = is_share.then(|| match share(flags.get(flag::MinRAMPercentage)) {
            small @ ..SMALL_HEAP => small,
            _ => share(most.unwrap_or_else(|| flags.get(flag::MaxRAMPercentage))).max(SMALL_HEAP),
        });
        let initial = size(flag::InitialHeapSize);
        heap.maximum = flags.given(flag::MaxHeapSize).or(derived.map(|size| size.max(initial.unwrap_or(0))));
        let derived = percentage(flag::InitialRAMPercentage, flag::InitialRAMFraction).map(share);
        heap.initial = initial.or(derived.map(|size| size.min(heap.maximum.unwrap_or(usize::MAX))));
        heap.initial.take_if(|size| *size == 0);
        (heap.least_young, heap.most_young) = (size(flag::NewSize), size(flag::MaxNewSize));
    }

    fn jit_settings(&self) -> Vec<String> {
        let flags = &self.flags;
        let switches = [
            (!flags.get(flag::BackgroundCompilation), "disableAsyncCompilation"),
            (!flags.get(flag::UseSuperWord), "disableVectorization"),
            (flags.get(flag::PrintCompilation), "verbose"),
            (flags.get(flag::DumpPerfMapAtExit), "perfMap"),
        ];
        let processors = self.processors.map(|count| count.min(os::limits::processors()).div_ceil(2));
        let threads = positive(flags.get(flag::CICompilerCount)).or(processors);
        let commands = flags.get(flag::CompileCommand);
        (switches.into_iter().filter(|switch| switch.0).map(|switch| switch.1.to_owned()))
            .chain(threads.map(|count| format!("compilerThreads={count}")))
            .chain(commands.to_string_lossy().lines().filter_map(compile_command))
            .collect()
    }
}

/// A method is spelled `java.lang.String::indexOf`, `java/lang/String.indexOf` or `java/lang/String,indexOf`,
/// perhaps with wildcards and a descriptor.
fn compile_command(command: &str) -> Option<String> {
    let (verb, method) = command.trim().split_once([',', ' '])?;
    let setting = match verb.to_ascii_lowercase().as_str() {
        "exclude" => "exclude",
        "compileonly" => "limit",
        _ => return None,
    };
    let (name, descriptor) =
        method.split_once('(').map_or((method, ""), |(name, rest)| (name.trim_end_matches([',', ' ']), rest));
    let (class, name) = (name.split_once("::"))
        .or_else(|| name.split_once([',', ' ']))
        .or_else(|| name.rsplit_once('.'))
        .unwrap_or((name, "*"));
    Some(format!("{setting}={{{}.{}({descriptor}*}}", class.trim().replace('.', "/"), name.trim()))
}
