//! Plans a switch as a tree of tests, balanced by frequency, with jump tables where cases are dense.

use ir::SwitchCase;

/// A table needs this many runs of cases, and at least one for every so many entries.
const TABLE_RUNS: usize = 5;
const ENTRIES_PER_RUN: i64 = 8;
/// A run that takes this share of what is left is tested first.
const DOMINANT: f32 = 0.6;

/// Consecutive keys that go to one successor.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Run {
    pub low: i32,
    pub high: i32,
    pub successor: u32,
    frequency: f32,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Plan {
    Go(u32),
    /// If the key is in the run, go to its successor.
    Test(Run, Box<Plan>),
    /// The first plan is for keys below this one.
    Split(i32, Box<[Plan; 2]>),
    /// For keys from `low` on. Others go to successor 0, unless there can be none.
    Table {
        low: i32,
        successors: Vec<u32>,
        is_exhaustive: bool,
    },
}

impl Plan {
    /// `frequencies` are those of the successors. Successor 0 is the default.
    pub fn new(cases: &[SwitchCase], frequencies: &[f32]) -> Self {
        let mut keys = vec![0; frequencies.len()];
        cases.iter().for_each(|case| keys[case.successor as usize] += 1);
        let mut runs: Vec<Run> = Vec::new();
        for &SwitchCase { key, successor } in cases.iter().filter(|case| case.successor != 0) {
            let frequency = frequencies[successor as usize] / keys[successor as usize] as f32;
            match runs.last_mut() {
                Some(run) if run.successor == successor && run.high + 1 == key => {
                    (run.high, run.frequency) = (key, run.frequency + frequency);
                }
                _ => runs.push(Run { low: key, high: key, successor, frequency }),
            }
        }
        let default = frequencies[0] / runs.len().max(1) as f32;
        Self::of(&runs, (i32::MIN, i32::MAX), default, 2)
    }

    /// The key is within `bounds`. `default` is the default's frequency per run.
    fn of(runs: &[Run], bounds: (i32, i32), default: f32, early_tests: u32) -> Self {
        let (Some(first), Some(last)) = (runs.first(), runs.last()) else { return Self::Go(0) };
        if (first.low, first.high) == bounds {
            return Self::Go(first.successor);
        }
        let total: f32 = runs.iter().map(|run| run.frequency + default).sum();
        let likeliest =
            (0..runs.len()).max_by(|&a, &b| runs[a].frequency.total_cmp(&runs[b].frequency)).unwrap_or(0);
        if runs.len() <= 3 || (early_tests > 0 && runs[likeliest].frequency > DOMINANT * total) {
            let rest = [&runs[..likeliest], &runs[likeliest + 1..]].concat();
            return Self::Test(
                runs[likeliest],
                Box::new(Self::of(&rest, bounds, default, early_tests.saturating_sub(1))),
            );
        }
        let entries = i64::from(last.high) - i64::from(first.low) + 1;
        if runs.len() >= TABLE_RUNS && entries <= ENTRIES_PER_RUN * runs.len() as i64 {
            let mut successors = vec![0; entries as usize];
            for run in runs {
                successors[run.low.abs_diff(first.low) as usize..=run.high.abs_diff(first.low) as usize]
                    .fill(run.successor);
            }
            return Self::Table {
                low: first.low,
                successors,
                is_exhaustive: (first.low, last.high) == bounds,
            };
        }
        // Every run has some weight, which keeps the depth logarithmic.
        let floor = total / (4 * runs.len()) as f32;
        let mut left = 0.625 * total;
        let below = runs.iter().take_while(|run| {
            left -= run.frequency + default + floor;
            left > 0.0
        });
        let (below, above) = runs.split_at(below.count().clamp(1, runs.len() - 1));
        let pivot = above[0].low;
        let sides = [(below, (bounds.0, pivot - 1)), (above, (pivot, bounds.1))];
        Self::Split(pivot, Box::new(sides.map(|(runs, bounds)| Self::of(runs, bounds, default, early_tests))))
    }
}
