use policy::Level::{self, Cold, Hot, Scorching, VeryHot, Warm};
use policy::ProfilingMode::{JProfiling, JitProfiling};
use policy::recompilation::Profiler::{CatchBlocks, LocalCounters, Values, ValuesAndBlocks};
use policy::recompilation::{NewBody, Plan, Sample, Trigger, Window};
use policy::{ProfilingMode, Settings};

use crate::{agreed, agreed_on};

const PROFILED: Plan =
    Plan { level: VeryHot, profile: true, allow_sampling: false, may_switch_to_profiling: true };

#[test]
fn r13_r18_r20_end_of_compile() {
    let end = |options: &str, level, mode: Option<ProfilingMode>, has_loops, uses_assumptions| {
        let plan = Plan { profile: mode.is_some(), ..Plan::at(level) };
        let compile = NewBody { plan, mode: mode.unwrap_or(JProfiling), has_loops, uses_assumptions };
        let body = agreed(&format!("preset=openj9,{options}"), &compile);
        (body.profiler, body.next_level, body.counter, body.sampled)
    };
    assert_eq!(end("", Warm, None, false, false), (CatchBlocks, Some(Hot), 1000, true));
    assert_eq!(end("", Warm, None, true, false), (CatchBlocks, Some(Hot), 500, true));
    assert_eq!(end("", Hot, None, false, false), (CatchBlocks, Some(Scorching), 10_000, true));
    assert_eq!(end("", VeryHot, Some(JProfiling), false, false), (Values, Some(Scorching), 1, false));
    assert_eq!(
        end("", VeryHot, Some(JitProfiling), false, false),
        (ValuesAndBlocks, Some(Scorching), 1, false)
    );
    assert_eq!(end("", Cold, Some(JitProfiling), false, false), (LocalCounters, Some(Warm), 1, false));
    assert_eq!(end("", Scorching, None, false, false), (CatchBlocks, None, i32::MAX, false));
    assert_eq!(end("", Scorching, None, false, true), (CatchBlocks, None, 0, false));
    assert_eq!(end("noRecompile", Warm, None, false, true), (CatchBlocks, None, 0, false));
}

fn fresh(level: Level, counter: i32, factor: u32) -> Sample {
    Sample {
        window: Window::new(counter, 0),
        level,
        next_level: if level == Warm { Hot } else { Scorching },
        code_size: 3000,
        now: 0,
        peak_rate: 200 * (factor - 1),
        loaded_classes: 500,
        exhausted_before: false,
        code_cache_nearly_full: false,
        queued: None,
    }
}

#[test]
fn r26_thresholds() {
    let thresholds = |neutral, code_size| {
        let settings = Settings::parse(&format!("preset=openj9,neutralCodeSize={neutral}")).unwrap();
        Sample { code_size, ..fresh(Warm, 0, 1) }.thresholds(&settings.sampling)
    };
    assert_eq!(
        [3000, 100, 30_000].map(|size| thresholds(3000, size)),
        [(3000, 240), (3841, 307), (2263, 181)]
    );
    assert_eq!(thresholds(1500, 3000), (2700, 216));
}

/// Gives a body every `k`-th sample. Returns its first plan and when that came, or its counter after 3000.
fn first_plan(options: &str, mut sample: Sample, k: u64) -> Result<(u32, Plan), i32> {
    agreed_on(&format!("preset=openj9,{options}"), |policy| {
        for own in 1..=3000 {
            sample.now += k;
            let outcome = policy.decide("example", &sample);
            if let Some(plan) = outcome.plan {
                return Ok((own, plan));
            }
            sample.window = outcome.window;
        }
        Err(sample.window.counter)
    })
}

#[test]
fn r25_to_r31_sample_histories() {
    let (warm, hot) = (fresh(Warm, 1000, 1), fresh(Hot, 10_000, 1));
    assert_eq!(first_plan("", warm, 8), Ok((30, PROFILED)));
    assert_eq!(
        first_plan("disableProfiling", warm, 8),
        Ok((30, Plan { level: Scorching, profile: false, ..PROFILED }))
    );
    assert_eq!([9, 100].map(|k| first_plan("", warm, k)), [Ok((30, Plan::at(Hot))); 2]);
    assert_eq!(first_plan("", warm, 101), Err(1000));
    assert_eq!(first_plan("", hot, 16), Ok((60, PROFILED)));
    assert_eq!(first_plan("", hot, 17), Err(7000));
    assert_eq!(first_plan("", fresh(Warm, 1000, 2), 8), Ok((60, PROFILED)));
    let no_switch = Plan { may_switch_to_profiling: false, ..Plan::at(Hot) };
    assert_eq!(first_plan("", fresh(Warm, 1000, 2), 150), Ok((60, no_switch)));
    assert_eq!(first_plan("", fresh(Warm, 5, 1), 200), Ok((5, Plan::at(Hot))));
    assert_eq!(first_plan("", fresh(Warm, 0, 1), 200), Ok((1, Plan::at(Warm))));
}

#[test]
fn r33_a_profiling_body_that_trips_raises_the_level() {
    let body =
        agreed("", &NewBody { plan: PROFILED, mode: JProfiling, has_loops: true, uses_assumptions: false });
    assert_eq!(agreed("", &Trigger::Count { next_level: body.next_level }), Some(Plan::at(Scorching)));
}

#[test]
fn r35_a_failed_profiled_compile_is_retried_at_hot_once() {
    let retry = agreed("", &Trigger::Failed { plan: PROFILED, running: Some(Warm) }).unwrap();
    assert_eq!((retry.level, retry.profile), (Hot, false));
    assert_eq!(agreed("", &Trigger::Failed { plan: retry, running: Some(Warm) }), None);
}

#[test]
fn no_trigger_profiles_when_profiling_is_disabled() {
    assert!(!agreed("disableProfiling", &Trigger::Lost { plan: PROFILED }).unwrap().profile);
    let fast = agreed("disableProfiling,enableFastScorchingRecompilation", &fresh(Warm, 1000, 1));
    assert!(!fast.plan.unwrap().profile);
}
