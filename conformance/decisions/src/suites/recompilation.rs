//! The R rules.

use policy::ProfilingMode;
use policy::recompilation::{
    BodyCopy, Cloning, HeadStart, Instrument, InterpretedSample, MethodCopy, NewBody, Occupancy, Overflow,
    Plan, Recheck, RemoteInfo, Sample, Shortlist, Speculation, Standing, Sweep, Switch, Tenant, Trigger,
    Waiting, Window,
};
use proptest::collection::vec;
use proptest::option;
use proptest::prelude::*;
use proptest::sample::select;

use super::{level, near, rarely, usually};
use crate::{Round, Tally};

fn plan() -> impl Strategy<Value = Plan> {
    (level(), any::<[bool; 3]>()).prop_map(|(level, [profile, allow_sampling, may_switch_to_profiling])| {
        Plan { level, profile, allow_sampling, may_switch_to_profiling }
    })
}

pub fn triggers(round: Round) -> Result<Tally, String> {
    const OPTIONS: &[&str] = &[
        "optLevel=cold",
        "optLevel=veryHot",
        "noRecompile",
        "samplingPeriod=0",
        "mimicInterpreterFrameShape",
        "disableProfiling",
        "disableLoopEntry",
        "loopLevel=cold",
        "firstLevel=hot",
        "secondLevel=cold",
        "secondLevel=veryHot",
        "warmCount=4294967295",
        "hotCount=0",
        "maxInvalidations=0",
        "maxDeoptimizations=1",
    ];
    let cases = (plan(), option::of(level()), select(&ProfilingMode::ALL), any::<[bool; 4]>());
    let counts = (near(&[0, 2, 20, 40]), near(&[0, 40]), near(&[1, u32::MAX]), near(&[1, 65535]));
    let standing = (option::of(0..6u32), level(), any::<bool>())
        .prop_map(|(loop_header, level, is_lost)| Standing { loop_header, level, is_lost });
    let past = (near(&[8, 2000, u32::MAX]), near(&[8, 2000, u32::MAX]), vec(standing, 0..20));
    let cases = (cases, counts, past, near(&[0, 16, 64, 300, 3000, 10_000]));
    round.replaying(OPTIONS, cases, |policy, ((plan, other, mode, flags), counts, past, calls)| {
        let [has_loops, uses_assumptions, unoptimized, starting_up] = flags;
        let (invalidations, deoptimizations, requests, size) = counts;
        for trigger in [
            Trigger::First,
            Trigger::Count { next_level: other },
            Trigger::Loop { next_level: other },
            Trigger::Lost { plan },
            Trigger::Failed { plan, running: other },
        ] {
            policy.decide("case", &trigger);
        }
        policy.decide("case", &InterpretedSample { count: calls, has_loops, starting_up });
        policy.decide("case", &NewBody { plan, mode, has_loops, uses_assumptions });
        policy.decide("case", &Speculation { invalidations, deoptimizations, redefinitions: invalidations });
        policy.decide("case", &Waiting { requests, unoptimized, size });
        let (count, activity, bodies) = past;
        policy.decide("case", &HeadStart { count, activity });
        policy.decide("case", &Recheck { waited: activity });
        policy.decide("case", &Shortlist { bodies: &bodies });
    })
}

pub fn memory(round: Round) -> Result<Tally, String> {
    let tenant = (0..4u32, near(&[1, 100])).prop_map(|(idle, size)| Tenant { idle, size });
    let code = (near(&[800]), near(&[400, 600, 700, 800]), near(&[100]), near(&[16, 25]), near(&[64, 100]));
    let cases = (near(&[0, 4, 6000]), 0..3u32, code, vec(tenant, 0..12));
    round.replaying(&[], cases, |policy, (inlined, retries, code, tenants)| {
        let (limit, used, added, refusals, methods) = code;
        policy.decide("case", &Overflow { inlined, retries });
        policy.decide("case", &Occupancy { limit, used, added, refusals, methods });
        policy.decide("case", &Sweep { limit, used, tenants: &tenants });
    })
}

pub fn processors(round: Round) -> Result<Tally, String> {
    let flag = |values: &'static [i64]| proptest::option::of(select(values));
    let cases =
        (select(&[0, 2, 3, 3]), any::<bool>(), flag(&[-1, 0, 1, 2, 3, 4]), flag(&[0, 32, 63, 64, 128]));
    round.replaying(&[], cases, |policy, (avx, throttles, use_avx, max_vector_size)| {
        policy.decide("case", &policy::processor::Processor { avx, throttles, use_avx, max_vector_size });
    })
}

pub fn profiling(round: Round) -> Result<Tally, String> {
    const OPTIONS: &[&str] = &[
        "disableJProfilingInProfilingCompilations",
        "disableJProfilingInProfilingCompilations,serverMode=false",
        "enableJProfiling",
        "disableProfiling",
        "restrictCachedCode",
        "profileAll",
        "quickProfile",
        "burstFrequency=7",
        "burstCount=0",
        "aggressiveSwitchingToProfiling",
        "serverMode=false",
    ];
    let facts = (rarely(), usually(), usually(), rarely(), usually(), any::<bool>());
    let cases = (plan(), 0..8u32, near(&[64 << 10]), facts);
    round.replaying(OPTIONS, cases, |policy, (plan, back_edges, code_size, facts)| {
        let (relocatable, has_method_info, can_count, code_cache_nearly_full, gate_allows, counters_skipped) =
            facts;
        let switch = Switch {
            plan,
            relocatable,
            has_method_info,
            can_count,
            code_cache_nearly_full,
            gate_allows,
            counters_skipped,
        };
        policy.decide("case", &Instrument { plan, back_edges, relocatable });
        policy.decide("case", &switch);
        policy.decide("case", &Cloning { plan, code_size });
    })
}

prop_compose! {
    fn method_copy()(next_level in level(), profiling_disabled: bool, counts: [u32; 3]) -> MethodCopy {
        let [invalidations, deoptimizations, redefinitions] = counts;
        let losses = Speculation { invalidations, deoptimizations, redefinitions };
        MethodCopy { next_level, profiling_disabled, losses }
    }
}

/// Well-formed messages, and those with one string cut short, lengthened or changed in one byte.
pub fn remote_info(round: Round) -> Result<Tally, String> {
    let body = (level(), any::<bool>(), any::<i32>()).prop_map(|(level, profiling, counter)| BodyCopy {
        level,
        profiling,
        counter,
    });
    let cases = (method_copy(), option::of(body), any::<[bool; 2]>(), 0..20usize, 0..7u8);
    round.replaying(
        &["restrictCachedCode"],
        cases,
        |policy, (method, body, [in_body, resize], place, byte)| {
            let mut info = RemoteInfo::new(method, body);
            assert!(policy.decide("case", &info).ok().is_none_or(|copies| copies == (method, body)));
            let bytes = if in_body { &mut info.body } else { &mut info.method };
            match bytes.get_mut(place % 3).filter(|_| !resize) {
                Some(changed) => *changed = byte,
                None => bytes.resize(place, byte),
            }
            policy.decide("case", &info).ok();
        },
    )
}

prop_compose! {
    fn window()(
        counter in select(&[i32::MIN, -1, 0, 1, 2, 40, 1000, 1000, 1000, 10_000, i32::MAX]),
        own in near(&[0, 4, 28, 58, 238]),
        windows in select(&[0, 2, 3, 4, 255]),
        old_delta in near(&[100, 480, 3000, 65534]),
        hot_delta in near(&[0, 0, 240, 3000]),
        chances in 0..=4u8,
    ) -> Window {
        Window { counter, start: 0, own, windows, old_delta: old_delta as u16, hot_delta: hot_delta as u16, chances }
    }
}

prop_compose! {
    fn sample()(
        (window, level, next_level) in (window(), level(), level()),
        code_size in select(&[0, 100, 3000, 3000, 3000, 30_000]),
        now in near(&[0, 50, 100, 120, 240, 480, 1800, 3000, 3240, 6000, 12_000, 70_000]),
        peak_rate in near(&[0, 200, 600, 2600, 5000]),
        loaded_classes in near(&[2000]),
        (exhausted_before, code_cache_nearly_full) in (any::<bool>(), rarely()),
        queued in option::weighted(0.2, level()),
    ) -> Sample {
        let now = now.into();
        Sample {
            window, level, next_level, code_size, now, peak_rate, loaded_classes, exhausted_before,
            code_cache_nearly_full, queued,
        }
    }
}

/// A history: each sample starts from the window that the one before it left.
pub fn samples(round: Round) -> Result<Tally, String> {
    const OPTIONS: &[&str] = &[
        "sampleInterval=0",
        "sampleInterval=2",
        "maxWindowFactor=3",
        "maxWindowFactor=0",
        "neutralCodeSize=1500",
        "neutralCodeSize=0",
        "disableProfiling",
        "aggressiveSwitchingToProfiling",
        "enableFastHotRecompilation",
        "enableFastScorchingRecompilation",
    ];
    let gaps = vec(near(&[1, 8, 16, 100, 300, 1500]), 0..8);
    round.replaying(OPTIONS, (sample(), gaps), |policy, (mut sample, gaps)| {
        for gap in [0].into_iter().chain(gaps) {
            sample.now += u64::from(gap);
            sample.window = policy.decide("case", &sample).window;
        }
    })
}
