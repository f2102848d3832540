//! The H rules.

use policy::hot_fields::{Accumulation, Collection, FieldUse, Ranking};
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::select;

use super::{level, near, rarely};
use crate::{Round, Tally};

/// The history of one class: reports on its fields, each followed by a collection.
pub fn histories(round: Round) -> Result<Tally, String> {
    const OPTIONS: &[&str] = &[
        "disableMarkingOfHotFields",
        "hotFieldThreshold=0",
        "hotFieldReduction=sum",
        "hotFieldReduction=max",
        "dbfMaxHotFieldListLength=3",
        "dbfMinCpuUtil=10",
        "dbfDisableDepthCopyTwoPaths",
        "dbfDepthCopyThreePaths",
    ];
    let frequency =
        prop_oneof![8 => near(&[200, 500, 10_000]).prop_map(u32::cast_signed), 1 => select(&[-1, i32::MAX])];
    let slot = prop_oneof![4 => 2..15u32, 1 => near(&[255, 258])];
    let field = (vec(frequency, 0..4), slot, level(), rarely(), rarely());
    round.replaying(OPTIONS, vec((field, near(&[100, 300, 500, 600, 1200])), 1..24), |policy, history| {
        let mut fields = Vec::new();
        for ((frequencies, slot, level, in_hidden_class, is_weak), number) in history {
            let field = FieldUse {
                frequencies: &frequencies,
                offset: 4 * slot,
                level,
                in_hidden_class,
                is_strong: !is_weak,
            };
            if let Some(report) = policy.decide("case", &field).report {
                fields = policy.decide("case", &Accumulation { fields: &fields, report });
            }
            if policy.decide("case", &Collection { number: number.into() }) {
                policy.decide("case", &Ranking { fields: &fields });
            }
        }
    })
}
