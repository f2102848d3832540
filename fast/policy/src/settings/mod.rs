//! Every setting of the JIT, with Scorch's default and its value under `preset=openj9`.
//!
//! A field `foo_bar` of any group is spelled `-Xjit:fooBar=VALUE`, or `-Xjit:fooBar` to turn a switch on.

mod parse;
mod pattern;
mod stress;

use std::num::NonZero;

pub use parse::OptionError;
pub use pattern::MethodPattern;
use serde::{Deserialize, Serialize};

use crate::Level;
use crate::hot_fields::Reduction;

/// Declares a group of settings. A field reads `name: Type = default`, followed by `=> value` where the
/// OpenJ9 preset differs.
macro_rules! group {
    ($(#[$doc:meta])* $group:ident {
        $($(#[$meta:meta])* $field:ident: $type:ty = $default:expr $(=> $openj9:expr)?,)*
    }) => {
        $(#[$doc])*
        #[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
        #[serde(rename_all = "camelCase")]
        pub struct $group {
            $($(#[$meta])* pub $field: $type,)*
        }

        impl Default for $group {
            fn default() -> Self {
                $group { $($field: $default,)* }
            }
        }

        impl $group {
            #[allow(clippy::needless_update, reason = "the preset may differ in every field")]
            fn openj9() -> Self {
                $group { $($($field: $openj9,)?)* ..Self::default() }
            }
        }
    };
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Settings {
    pub tiers: Tiers,
    pub sampling: Sampling,
    pub profiles: Profiles,
    pub inlining: Inlining,
    pub passes: Passes,
    pub atomics: Atomics,
    pub hot_fields: HotFields,
    pub server: Server,
    pub diagnostics: Diagnostics,
}

impl Settings {
    /// The values of `-Xjit:preset=openj9`.
    pub fn openj9() -> Settings {
        Settings {
            tiers: Tiers::openj9(),
            sampling: Sampling::openj9(),
            profiles: Profiles::openj9(),
            inlining: Inlining::openj9(),
            passes: Passes::openj9(),
            atomics: Atomics::openj9(),
            hot_fields: HotFields::openj9(),
            server: Server::openj9(),
            diagnostics: Diagnostics::openj9(),
        }
    }

    /// Whether `limit` and `exclude` allow compiling the method spelled `java/lang/String.length()I`.
    pub fn allows(&self, method: &str) -> bool {
        let Tiers { limit, exclude, .. } = &self.tiers;
        (limit.is_empty() || limit.iter().any(|pattern| pattern.matches(method)))
            && !exclude.iter().any(|pattern| pattern.matches(method))
    }
}

group! {
    /// Which methods are compiled, and when. A count is of calls and back edges.
    Tiers {
        /// R22: the count before a method's first compile; 0 compiles it before its first call.
        count: u32 = 40 => 3000,
        /// R23: a sample in an interpreted method lowers its count.
        sample_interpreter: bool = false => true,
        /// R22: the level of a first compile.
        first_level: Level = Level::Cold => Level::Warm,
        /// R18: the level after cold, if it is above warm.
        second_level: Level = Level::Warm,
        /// R7: compiles every method at this level, once.
        opt_level: Option<Level> = None,
        /// R6: every compile by the optimizer fails at its start.
        fail_recompile: bool = false,
        /// For testing `scorch-tool bisect`: a choice between `0x0BADC0DE` and another value is miscompiled.
        plant_fault: bool = false,
        /// R7: no body asks for a recompile.
        no_recompile: bool = false,
        /// R3: a collection works out the stack maps of an interpreted or cold frame anew each time.
        dont_use_fast_stackwalk: bool = false,
        /// If not empty, only methods that match are compiled.
        limit: Vec<MethodPattern> = Vec::new(),
        /// Methods that match are neither compiled nor inlined.
        exclude: Vec<MethodPattern> = Vec::new(),
        /// If not empty, the optimizer compiles only methods that match. Others still profile, and are inlined.
        optimize_only: Vec<MethodPattern> = Vec::new(),
        /// The optimizer takes only this many requests, and the limits on passes apply to the last alone. It needs
        /// `compilerThreads=1`.
        last_compilation: Option<u32> = None,
        /// R18: the count in a cold body before `secondLevel`.
        warm_count: u32 = 2000 => 3000,
        /// R18: the samples before hot.
        hot_count: u32 = 1000,
        /// R18: the samples before hot, for a method with loops.
        hot_loop_count: u32 = 500,
        /// R18: the samples before scorching.
        scorching_count: u32 = 10_000,
        /// R33: the count in a profiling body before the next level.
        profiling_count: u32 = 4000,
        /// R5: no optimized body profiles.
        disable_profiling: bool = false,
        /// R40: the least level of a body that is entered in mid-loop.
        loop_level: Level = Level::Hot => Level::Warm,
        /// R40: the back edges of one call before its loop is compiled.
        loop_count: u32 = 20_000,
        /// How many back edges count as one call.
        back_edges_per_call: u32 = 8 => 1,
        /// R40: no body is entered in mid-loop.
        disable_loop_entry: bool = false,
        /// R34: after this many invalidations, a method's code no longer relies on the class hierarchy.
        max_invalidations: u32 = 20 => 2,
        /// R34: after this many redefinitions of inlined methods, a method's code guards against more.
        max_redefinitions: u32 = 2,
        /// R5, R14, R37, I12, I14, I17, I31: cached and remote compiles profile and inline less than others.
        restrict_cached_code: bool = false => true,
        /// R41: after this many failed speculations, a method's code no longer speculates.
        max_deoptimizations: u32 = 40,
        /// R41: the count in a cold body before a method that lost its optimized one is compiled again.
        reprofile_count: u32 = 500,
        /// R46: the KiB of memory that one compile by the optimizer may take.
        scratch_space_limit: u32 = 256 << 10,
        /// The number of compiler threads; 0 takes one for every two processors.
        compiler_threads: u32 = 0,
        /// The thread that asks for a compile waits for it. `count=0` implies this.
        disable_async_compilation: bool = false,
    }
}

group! {
    /// R25 to R32: how samples promote optimized bodies. A span is a number of samples in all code.
    Sampling {
        /// R7: the microseconds between samples; 0 turns sampling off.
        sampling_period: u32 = 2000 => 10_000,
        /// R7: samples promote no optimized body.
        mimic_interpreter_frame_shape: bool = false,
        /// R23, I27: start-up lasts for this many samples.
        startup_samples: u32 = 0 => 300,
        /// R28: a body's own samples in one window.
        sample_interval: u32 = 6 => 30,
        /// R26: the longest span of a hot window.
        hot_span: u32 = 1800 => 3000,
        /// R26: the longest span of a scorching window.
        scorching_span: u32 = 100 => 240,
        /// R26: the code size at which the two spans are not scaled.
        neutral_code_size: u32 = 3000 => if cfg!(target_arch = "powerpc64") { 1500 } else { 3000 },
        /// R26: the most windows that make up one long window.
        max_window_factor: u32 = 1 => 8,
        /// R28: an application with fewer loaded classes is always judged aggressively.
        small_application_classes: u32 = 2000,
        /// R30: every hot plan may switch to profiling.
        aggressive_switching_to_profiling: bool = false,
        /// R9: any sample promotes a body to hot.
        enable_fast_hot_recompilation: bool = false,
        /// R9: any sample promotes a body as if it were scorching.
        enable_fast_scorching_recompilation: bool = false,
    }
}

group! {
    /// How optimized bodies profile, and how profiles are freed.
    Profiles {
        /// R10: profiling bodies use JitProfiling.
        disable_j_profiling_in_profiling_compilations: bool = false,
        /// R10: they use JProfiling all the same.
        enable_j_profiling: bool = false,
        /// R5: every optimized body that is entered by calls profiles.
        profile_all: bool = false,
        /// R12: JitProfiling runs the clone often, and soon has enough.
        quick_profile: bool = false,
        /// R12: replaces the frequency.
        burst_frequency: Option<u32> = None,
        /// R12: replaces the count.
        burst_count: Option<u32> = None,
        /// R17: a body with more bytes of code gets no instrumented clone.
        max_clone_size: u32 = 64 << 10,
        /// P17: the milliseconds between the profiler thread's sweeps.
        sweep_period: u32 = 500,
        /// The thread that drops a profile's last reference frees it.
        #[serde(rename = "disableJProfilingThread")]
        disable_profiler_thread: bool = false,
        /// No profile is ever freed.
        disable_profiling_data_reclamation: bool = false,
    }
}

group! {
    /// The inliner's switches and limits. Sizes are bytes of bytecode; frequencies run from 0 to 10000.
    Inlining {
        /// Inlines nothing but forced callees.
        disable_inlining: bool = false,
        /// I13: does not use the classes loaded below the receiver's.
        disable_hierarchy_inlining: bool = false,
        /// I14: does not use the single implementer of an abstract class.
        disable_abstract_inlining: bool = false,
        /// I14: cached code records and validates the classes that it names.
        symbol_validation: bool = true,
        /// I16: gives interface sites no target.
        inline_minimized: bool = false,
        /// I19: gives mutable call sites no target.
        disable_mutable_call_site_guards: bool = false,
        /// I23: does not use receiver profiles.
        disable_profiled_inlining: bool = false,
        /// I25, I27: takes one profiled target at most.
        disable_multi_target_inlining: bool = false,
        /// I25, I30: replaces both `minReceiverShare` and `minSingleShare`.
        min_profiled_call_frequency: Option<f32> = None,
        /// I25: the least share of a receiver class.
        min_receiver_share: f32 = 0.02 => 0.10,
        /// I25, I30: the least share of a target that has to be the only one.
        min_single_share: f32 = 0.65,
        /// I25: the least share of a receiver class once a more frequent one has proved unusable.
        second_best_share: f32 = 0.2275,
        /// I44: the most profiled targets of one site.
        max_targets: u32 = 3 => 10,
        /// I45: a failed guard always makes the original call.
        disable_guard_deoptimization: bool = false => true,
        /// I45: the calls that a profile must have seen before any other receiver counts as impossible.
        conclusive_calls: u32 = 16,
        /// I23, I24: no compile is exception-directed.
        #[serde(rename = "disableEDO")]
        disable_edo: bool = true => false,
        /// I24: a compile is exception-directed once this many exceptions have reached the method's handlers.
        catch_threshold: u32 = 50,
        /// I47: a site with a profile skips the tests of I15 and I18.
        prefer_profiles: bool = true => false,
        /// I48: leaves the classes that the receiver cannot have out of a profile.
        narrow_profiles: bool = true => false,
        /// I49: takes even the rarest classes, where that leaves a site without a call.
        cover_receivers: bool = true => false,
        /// I41: no pending push is mapped to a variable.
        #[serde(rename = "disableOSRCallSiteRemat")]
        disable_osr_call_site_remat: bool = false,

        /// Judges sizes by I32 to I35 instead of I46.
        scaled_sizes: bool = false => true,
        /// I32, I35: favours throughput over compile time.
        server_mode: bool = true,
        /// I32: replaces the hot border.
        inliner_border_frequency: Option<i32> = None,
        /// I32: replaces the cold border.
        inliner_very_cold_border_frequency: Option<i32> = None,
        /// I32: the size from which a warm compile is conservative.
        always_worth_inlining_threshold: u32 = 15,
        /// I32: a warm compile is never conservative.
        disable_conservative_inlining: bool = false,

        /// I46: callees of this size are inlined wherever they are called.
        trivial_size: u32 = 12,
        /// I46: below this frequency, only trivial callees are inlined.
        rare_frequency: i32 = 25,
        /// I46: from this frequency on, a call is frequent.
        frequent_frequency: i32 = 750,
        /// I46: the largest callee of a call that is not frequent.
        ordinary_size: u32 = 35,
        /// I46: the largest callee of a frequent call at warm.
        warm_frequent_size: u32 = 100,
        /// I46: the largest callee of a frequent call above warm.
        hot_frequent_size: u32 = 325,
        /// I46: a callee larger than `ordinarySize` stays a call if its own optimized code has more bytes.
        max_compiled_size: u32 = 4000,
        /// I46: how much bytecode a warm compile may inline.
        warm_growth: u32 = 1200,
        /// I46: how much bytecode a hot compile may inline.
        hot_growth: u32 = 3000,
        /// I46: how much bytecode a veryHot or scorching compile may inline.
        scorching_growth: u32 = 6000,

        /// I36: the node threshold at warm.
        warm_nodes: u32 = 6000 => 3000,
        /// I36: the node threshold above warm.
        hot_nodes: u32 = 16000,
        /// I38: the least node threshold for `multiLeafArrayCopy`.
        multi_leaf_nodes: u32 = 8192,
        /// I36: the yield-point threshold.
        max_yield_points: u32 = 1000 => 60,
        /// I36: the largest callee once a threshold is passed.
        small_size: u32 = 20,
        /// I36: the most inlined sites.
        max_sites: u32 = 4095,
        /// I39: the deepest inline stack.
        max_depth: u32 = 15,
        /// I39: the deepest inline stack under a forced callee.
        max_forced_depth: u32 = 100,
        /// I39: how often a callee may already be on the inline stack.
        max_recursion: u32 = 1,
    }
}

group! {
    /// S9: which passes and transformations run. For bisecting a miscompilation.
    Passes {
        /// Entries before this index are skipped.
        first_opt_index: u32 = 0,
        /// Entries after this index are skipped.
        last_opt_index: u32 = u32::MAX,
        /// Optional transformations after this many are refused.
        last_opt_transformation_index: u32 = u32::MAX,
        /// The names given as `disable<Pass>`.
        disabled_passes: Vec<String> = Vec::new(),
        /// The entry at this index is skipped. May be repeated.
        disable_opt_index: Vec<u32> = Vec::new(),
    }
}

group! {
    /// A21: the switches of the atomic intrinsics.
    Atomics {
        /// Compare-and-set stays a call.
        #[serde(rename = "disableCASInlining")]
        disable_cas_inlining: bool = false,
        /// Compare-and-exchange stays a call.
        #[serde(rename = "disableCAEInlining")]
        disable_cae_inlining: bool = false,
    }
}

group! {
    /// Which reference fields the young collection follows first.
    HotFields {
        /// H1: no field is reported.
        disable_marking_of_hot_fields: bool = false,
        /// H11: `mean`, `sum` or `max` of the frequencies of a field's accesses.
        hot_field_reduction: Reduction = Reduction::Mean,
        /// H13: the least score that is reported.
        hot_field_threshold: u32 = 200,
        /// H15: the most fields that a class keeps count of.
        dbf_max_hot_field_list_length: u32 = 10,
        /// H17: one of several fields needs more weight than this.
        dbf_min_cpu_util: u32 = 1,
        /// H17: one field is selected, not two.
        dbf_disable_depth_copy_two_paths: bool = false,
        /// H17: a third field may be selected.
        dbf_depth_copy_three_paths: bool = false,
        /// H17: the least hotness of that third field.
        third_hot_field_hotness: u32 = 50_000,
        /// H20: the ordinary scan is breadth first, not depth first. Also spelled with `-Xgc:`.
        dynamic_breadth_first_scan_ordering: bool = false => true,
        /// H21: a chain of hot fields puts at most this many objects behind its first.
        dbf_depth_copy_max: u8 = 3,
    }
}

group! {
    /// R37 to R39: the compile server.
    Server {
        /// The `HOST:PORT` on which `scorch-tool serve` listens.
        server: Option<String> = None,
        /// The folder with the VM's key and the servers that it trusts, if not the user's own.
        server_keys: Option<String> = None,
        /// The milliseconds that the server may take for one compile, before the VM makes it itself.
        server_timeout: NonZero<u32> = NonZero::new(2000).expect("it is not zero"),
    }
}

group! {
    /// What the JIT reports. None of these changes a decision, except `stress`.
    Diagnostics {
        /// Prints a line for each compilation, invalidation and deoptimization.
        verbose: bool = false,
        /// Writes every decision to this file, as JSON lines.
        vlog: Option<String> = None,
        /// R36: prints totals at exit.
        stats: bool = false,
        /// Writes `/tmp/perf-PID.map`, which names compiled code for `perf`.
        perf_map: bool = false,
        /// Prints the IR of methods that match.
        trace: Vec<MethodPattern> = Vec::new(),
        /// Writes the machine code of methods that match to files, and prints how to disassemble them.
        dump: Vec<MethodPattern> = Vec::new(),
        /// For testing: a compiler panics when it asks about a method that matches.
        plant_panic: Vec<MethodPattern> = Vec::new(),
        /// Draws thresholds and limits from this seed. No seed may change a program's result.
        stress: Option<u64> = None,
    }
}
