use policy::Level::{self, Cold, Hot, Scorching, VeryHot, Warm};
use policy::ProfilingMode::{JProfiling, JitProfiling};
use policy::recompilation::Profiler::{CatchBlocks, LocalCounters, Values, ValuesAndBlocks};
use policy::recompilation::{
    BodyCopy, Cloning, Instrument, InterpretedSample, MethodCopy, NewBody, Plan, Refusal, RemoteInfo, Sample,
    Speculation, Switch, SwitchReason, Trigger, Window,
};
use policy::{ProfilingMode, Settings};

use crate::{agreed, agreed_on, assert_reaches};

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
    assert_eq!(end("secondLevel=hot", Cold, None, false, false), (LocalCounters, Some(Hot), 3000, false));
    assert_eq!(end("secondLevel=cold", Cold, None, false, false), (LocalCounters, Some(Warm), 3000, false));
    assert_eq!(end("secondLevel=scorching", Warm, None, false, false), (CatchBlocks, Some(Hot), 1000, true));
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
    agreed_on(&format!("preset=openj9,neutralCodeSize=3000,{options}"), |policy| {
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

const JIT_PROFILING: &str = "disableJProfilingInProfilingCompilations";

#[test]
fn r5_r10_r12_modes_and_bursts() {
    let instrument = |options: &str, back_edges, relocatable| {
        let found = agreed(options, &Instrument { plan: PROFILED, back_edges, relocatable });
        (found.mode, found.frequency, found.count)
    };
    assert_eq!(instrument("", 0, true), (JProfiling, 53, 10_000));
    assert_eq!(instrument(&format!("{JIT_PROFILING},enableJProfiling"), 0, false).0, JProfiling);
    assert_eq!(instrument("preset=openj9", 0, true).0, ProfilingMode::None);
    assert_eq!(instrument("disableProfiling,profileAll", 0, false).0, ProfilingMode::None);
    assert_eq!(instrument(&format!("{JIT_PROFILING},quickProfile"), 3, false), (JitProfiling, 2, 100));
    let table = [(19, 100), (29, 625), (47, 1250), (47, 2500), (47, 5000), (53, 10_000), (53, 10_000)];
    for (back_edges, (frequency, count)) in (0..).zip(table) {
        assert_eq!(instrument(JIT_PROFILING, back_edges, false), (JitProfiling, frequency, count));
    }
}

#[test]
fn r14_to_r16_a_late_switch_restarts_once() {
    let ask = |options: &str, plan| {
        let switch = Switch {
            plan,
            relocatable: false,
            has_method_info: true,
            can_count: true,
            code_cache_nearly_full: false,
            gate_allows: true,
            counters_skipped: true,
        };
        agreed(options, &switch)
    };
    assert_eq!(ask("", Plan::at(Hot)).reason, SwitchReason::ServerMode);
    let first = ask("serverMode=false", Plan::at(Hot));
    assert_eq!(first.reason, SwitchReason::Restarts);
    assert_eq!(first.plan, Plan { profile: true, may_switch_to_profiling: false, ..Plan::at(Hot) });
    assert_eq!(ask("serverMode=false", first.plan).reason, SwitchReason::AlreadyProfiling);
    assert_eq!(
        ask(&format!("serverMode=false,{JIT_PROFILING}"), Plan::at(Hot)).reason,
        SwitchReason::Switches
    );
}

#[test]
fn r17_switching_away_does_not_bring_back_sampling() {
    let plan = |code_size| agreed("maxCloneSize=100", &Cloning { plan: PROFILED, code_size });
    assert_eq!([plan(100), plan(101)], [PROFILED, Plan { profile: false, ..PROFILED }]);
    let body = NewBody { plan: plan(101), mode: JitProfiling, has_loops: false, uses_assumptions: false };
    assert!(!agreed("", &body).sampled);
}

#[test]
fn r37_to_r39_a_server_checks_what_it_receives() {
    let method = MethodCopy { next_level: Hot, profiling_disabled: false, losses: Speculation::default() };
    let body = BodyCopy { level: Warm, profiling: false, counter: -1 };
    let sent = RemoteInfo::new(method, Some(body));
    assert_eq!(agreed("", &sent), Ok((method, Some(body))));
    assert_eq!(agreed("preset=openj9", &sent), Err(Refusal::ProfilingEnabled));
    assert_eq!(agreed("preset=openj9", &RemoteInfo::new(method, None)), Ok((method, None)));
    assert_eq!(agreed("", &RemoteInfo { method: vec![], ..sent.clone() }), Err(Refusal::NoMethodInfo));
    assert_eq!(agreed("", &RemoteInfo { body: sent.body[1..].to_vec(), ..sent }), Err(Refusal::Malformed));
}

#[test]
fn r23_counts_after_successive_samples() {
    let counts = |options, mut count, has_loops, starting_up| {
        [(); 3].map(|()| {
            count = agreed(options, &InterpretedSample { count, has_loops, starting_up });
            count
        })
    };
    assert_eq!(counts("preset=openj9", 3000, true, false), [187, 11, 0]);
    assert_eq!(counts("preset=openj9", 3000, false, false), [3000; 3]);
    assert_eq!(counts("preset=openj9", 300, false, false), [18, 1, 0]);
    assert_eq!(counts("preset=openj9", 3000, false, true), [46, 0, 0]);
    assert_eq!(counts("", 300, true, true), [300; 3]);
}

#[test]
fn generated_triggers_agree() {
    assert_reaches(
        "triggers",
        500,
        &[
            "trigger",
            "interpretedSample",
            "newBody",
            "speculation",
            "priority",
            "headStart",
            "recheck",
            "shortlist",
        ],
    );
}

#[test]
fn generated_sample_histories_agree() {
    assert_reaches("samples", 1500, &["sample"]);
}

#[test]
fn generated_profiling_compiles_agree() {
    assert_reaches("profiling", 1000, &["instrument", "switchToProfiling", "cloning"]);
}

#[test]
fn generated_messages_agree() {
    assert_reaches("remote-info", 500, &["remoteInfo"]);
}

#[test]
fn r46_r47_generated_shortages_of_memory_agree() {
    assert_reaches("memory", 2000, &["overflow", "occupancy", "sweep"]);
}

#[test]
fn r48_generated_processors_agree() {
    assert_reaches("processors", 2000, &["instructions"]);
}
