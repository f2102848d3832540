//! The model recomputes every decision that the policy takes.

#![no_main]

use arbitrary::Arbitrary;
use decisions::{Round, SUITES};
use policy::Level;
use policy::recompilation::{Sample, Speculation, Waiting, Window};
use scorch_fuzz::require;

#[derive(Arbitrary, Debug)]
enum Case {
    /// One case of a suite's own generator.
    Seeded { suite: u8, seed: u64 },
    /// The decisions that turn on arithmetic, with numbers of the fuzzer's choosing.
    Direct { is_openj9: bool, stress: Option<u8>, history: History, counts: [u32; 5], unoptimized: bool },
}

/// One body's samples: each starts from the window that the one before it left.
#[derive(Arbitrary, Debug)]
struct History {
    counter: i32,
    levels: [u8; 2],
    code_size: u32,
    samples: Vec<Moment>,
}

#[derive(Arbitrary, Debug)]
struct Moment {
    gap: u16,
    peak_rate: u32,
    loaded_classes: u32,
    exhausted_before: bool,
    code_cache_nearly_full: bool,
    queued: Option<u8>,
}

fn level(choice: u8) -> Level {
    Level::ALL[usize::from(choice) % Level::ALL.len()]
}

impl History {
    fn decide(&self, policy: &policy::Policy) {
        let (mut window, mut now) = (Window::new(self.counter, 0), 0);
        for moment in &self.samples {
            now += u64::from(moment.gap);
            let sample = Sample {
                window,
                level: level(self.levels[0]),
                next_level: level(self.levels[1]),
                code_size: self.code_size,
                now,
                peak_rate: moment.peak_rate,
                loaded_classes: moment.loaded_classes,
                exhausted_before: moment.exhausted_before,
                code_cache_nearly_full: moment.code_cache_nearly_full,
                queued: moment.queued.map(level),
            };
            window = policy.decide("case", &sample).window;
        }
    }
}

libfuzzer_sys::fuzz_target!(|case: Case| {
    require(match case {
        Case::Seeded { suite, seed } => {
            (SUITES[usize::from(suite) % SUITES.len()].run)(Round { seed, cases: 1 })
        }
        Case::Direct { is_openj9, stress, history, counts, unoptimized } => {
            let preset = if is_openj9 { "preset=openj9" } else { "preset=scorch" };
            let options = stress.map_or(preset.into(), |seed| format!("{preset},stress={seed}"));
            let [invalidations, deoptimizations, redefinitions, requests, size] = counts;
            let ((), log) = decisions::logged(&options, |policy| {
                history.decide(policy);
                policy.decide("case", &Speculation { invalidations, deoptimizations, redefinitions });
                policy.decide("case", &Waiting { requests, unoptimized, size });
            });
            model::replay::replay(log.into_iter())
        }
    });
});
