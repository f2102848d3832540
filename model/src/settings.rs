//! The settings that rules read. A log's first line gives their values; the rules say what they mean.

use serde::Deserialize;

use crate::Level;

#[derive(Debug, Deserialize)]
pub struct Settings {
    pub tiers: Tiers,
    pub sampling: Sampling,
    pub profiles: Profiles,
    pub inlining: Inlining,
    pub passes: Passes,
    pub atomics: Atomics,
    pub hot_fields: HotFields,
}

#[derive(Debug, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Tiers {
    pub first_level: Level,
    pub second_level: Level,
    pub opt_level: Option<Level>,
    pub no_recompile: bool,
    pub sample_interpreter: bool,
    pub warm_count: i64,
    pub hot_count: i64,
    pub hot_loop_count: i64,
    pub scorching_count: i64,
    pub disable_profiling: bool,
    pub loop_level: Level,
    pub disable_loop_entry: bool,
    pub max_invalidations: i64,
    pub max_deoptimizations: i64,
    pub max_redefinitions: i64,
    pub restrict_cached_code: bool,
}

#[derive(Debug, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Profiles {
    pub disable_j_profiling_in_profiling_compilations: bool,
    pub enable_j_profiling: bool,
    pub profile_all: bool,
    pub quick_profile: bool,
    pub burst_frequency: Option<u64>,
    pub burst_count: Option<u64>,
    pub max_clone_size: u64,
}

#[derive(Debug, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Sampling {
    pub sampling_period: i128,
    pub mimic_interpreter_frame_shape: bool,
    pub sample_interval: i128,
    pub hot_span: i128,
    pub scorching_span: i128,
    pub neutral_code_size: i128,
    pub max_window_factor: i128,
    pub small_application_classes: i128,
    pub aggressive_switching_to_profiling: bool,
    pub enable_fast_hot_recompilation: bool,
    pub enable_fast_scorching_recompilation: bool,
}

#[derive(Debug, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Inlining {
    pub disable_inlining: bool,
    pub disable_hierarchy_inlining: bool,
    pub disable_abstract_inlining: bool,
    pub symbol_validation: bool,
    pub inline_minimized: bool,
    pub disable_mutable_call_site_guards: bool,
    pub disable_profiled_inlining: bool,
    pub disable_multi_target_inlining: bool,
    pub min_profiled_call_frequency: Option<f32>,
    pub min_receiver_share: f32,
    pub min_single_share: f32,
    pub second_best_share: f32,
    pub max_targets: usize,
    pub disable_guard_deoptimization: bool,
    pub conclusive_calls: u64,
    #[serde(rename = "disableEDO")]
    pub disable_edo: bool,
    pub catch_threshold: u64,
    pub prefer_profiles: bool,
    pub narrow_profiles: bool,
    pub cover_receivers: bool,
    #[serde(rename = "disableOSRCallSiteRemat")]
    pub disable_osr_call_site_remat: bool,
    pub scaled_sizes: bool,
    pub server_mode: bool,
    pub inliner_border_frequency: Option<i64>,
    pub inliner_very_cold_border_frequency: Option<i64>,
    pub always_worth_inlining_threshold: i64,
    pub disable_conservative_inlining: bool,
    pub trivial_size: i64,
    pub rare_frequency: i64,
    pub frequent_frequency: i64,
    pub ordinary_size: i64,
    pub warm_frequent_size: i64,
    pub hot_frequent_size: i64,
    pub max_compiled_size: i64,
    pub warm_growth: i64,
    pub hot_growth: i64,
    pub scorching_growth: i64,
    pub multi_leaf_nodes: i64,
    pub warm_nodes: i64,
    pub hot_nodes: i64,
    pub max_yield_points: i64,
    pub small_size: i64,
    pub max_sites: i64,
    pub max_depth: i64,
    pub max_forced_depth: i64,
    pub max_recursion: i64,
}

#[derive(Debug, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Passes {
    pub first_opt_index: u32,
    pub last_opt_index: u32,
    pub disabled_passes: Vec<String>,
    pub disable_opt_index: Vec<u32>,
}

#[derive(Debug, Deserialize)]
pub struct Atomics {
    #[serde(rename = "disableCASInlining")]
    pub disable_cas_inlining: bool,
    #[serde(rename = "disableCAEInlining")]
    pub disable_cae_inlining: bool,
}

#[derive(Debug, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct HotFields {
    pub disable_marking_of_hot_fields: bool,
    pub hot_field_reduction: crate::hot_fields::Reduction,
    pub hot_field_threshold: i64,
    pub dbf_max_hot_field_list_length: usize,
    pub dbf_min_cpu_util: i64,
    pub dbf_disable_depth_copy_two_paths: bool,
    pub dbf_depth_copy_three_paths: bool,
    pub third_hot_field_hotness: i64,
}
