//! `-Xjit:stress=SEED`: unusual but legal settings. The log records them, so a stressed run still replays.

use std::hash::{DefaultHasher, Hash, Hasher};

use super::Settings;
use crate::Level;

impl Settings {
    /// Under `stress`, one of `choices`, fixed by the seed and `key`.
    pub fn stress_choice<T: Copy>(&self, key: impl Hash, choices: &[T]) -> Option<T> {
        let mut hasher = DefaultHasher::new();
        (self.diagnostics.stress?, key).hash(&mut hasher);
        Some(choices[hasher.finish() as usize % choices.len()])
    }

    pub(super) fn apply_stress(&mut self) {
        macro_rules! draw {
            ($($group:ident.$field:ident in $choices:expr;)*) => {$(
                if let Some(value) = self.stress_choice(stringify!($field), &$choices) {
                    self.$group.$field = value;
                }
            )*};
        }
        draw! {
            tiers.count in [1, 2, 7, 40, 300];
            tiers.sample_interpreter in [false, false, true];
            tiers.second_level in [Level::Warm, Level::Hot, Level::Scorching];
            tiers.warm_count in [3, 50, 2000];
            tiers.hot_count in [1, 5, 1000];
            tiers.profiling_count in [1, 100, 4000];
            tiers.loop_level in [Level::Warm, Level::Hot, Level::Scorching];
            tiers.loop_count in [1, 3000, 20_000];
            tiers.max_invalidations in [0, 2, 20];
            tiers.max_deoptimizations in [1, 40, 400];
            tiers.reprofile_count in [1, 30, 500];
            sampling.sampling_period in [300, 2000];
            sampling.startup_samples in [0, 300, u32::MAX];
            sampling.sample_interval in [1, 2, 6];
            sampling.scorching_span in [20, 100, 2000];
            sampling.aggressive_switching_to_profiling in [false, true];
            profiles.disable_j_profiling_in_profiling_compilations in [false, false, true];
            profiles.quick_profile in [false, true];
            profiles.disable_profiler_thread in [false, false, true];
            inlining.disable_hierarchy_inlining in [false, false, true];
            inlining.disable_multi_target_inlining in [false, false, true];
            inlining.disable_guard_deoptimization in [false, false, true];
            inlining.conclusive_calls in [1, 16];
            inlining.disable_edo in [false, true];
            inlining.prefer_profiles in [false, true];
            inlining.narrow_profiles in [false, true, true];
            inlining.cover_receivers in [false, true, true];
            inlining.min_receiver_share in [0.01, 0.1, 0.5];
            inlining.scaled_sizes in [false, false, true];
            inlining.trivial_size in [0, 12, 40];
            inlining.ordinary_size in [10, 35, 120];
            inlining.max_depth in [2, 15, 30];
            inlining.max_recursion in [0, 1, 3];
            hot_fields.hot_field_threshold in [0, 200];
            hot_fields.dbf_depth_copy_three_paths in [false, true];
            hot_fields.dynamic_breadth_first_scan_ordering in [false, true];
            hot_fields.dbf_depth_copy_max in [0, 3, 20];
            atomics.disable_cas_inlining in [false, false, true];
            atomics.disable_cae_inlining in [false, false, true];
        }
    }
}
