//! Generated `-Xjit:` options.

use proptest::prelude::*;
use proptest::sample::{select, subsequence};

/// A preset and a few of `options`.
pub fn drawn_from(options: &'static [&'static str]) -> impl Strategy<Value = String> {
    (select(&["preset=scorch", "preset=openj9"]), subsequence(options, 0..=options.len().min(4)))
        .prop_map(|(preset, chosen)| format!("{preset},{}", chosen.join(",")))
}
