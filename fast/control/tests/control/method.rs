use std::time::Duration;

use policy::Level::{self, Cold, Hot, Scorching, VeryHot, Warm};
use policy::recompilation::{NewBody, Plan};
use policy::{Policy, ProfilingMode};
use scorch_control::{Asker, Career, Entry, Loss, MethodInfo, Request, SampleContext};

fn asker(policy: &Policy) -> Asker<'_> {
    Asker { policy, name: &"A.m()V", size: 100 }
}

fn compile(info: &mut MethodInfo, asker: Asker, request: Option<Request>) -> Level {
    let entry = request.unwrap().entry;
    let (plan, _) = info.begin(asker, entry);
    let body = NewBody { plan, mode: ProfilingMode::JProfiling, has_loops: true, uses_assumptions: false };
    info.installed(asker, entry, body, 3000, 0);
    plan.level
}

fn count(info: &mut MethodInfo, asker: Asker) -> Level {
    let request = info.count_ran_out(asker);
    compile(info, asker, request)
}

/// The first request of a method that gets every `gap`-th sample.
fn sample(info: &mut MethodInfo, asker: Asker, gap: u64) -> Option<Request> {
    (1..100).find_map(|own| {
        let context = SampleContext { now: own * gap, ..SampleContext::default() };
        Some(info.sampled(asker, context, || own * 1000)?.0)
    })
}

#[test]
fn a_method_that_grows_hotter_climbs_all_five_levels() {
    let policy = Policy::default();
    let (mut info, asker) = (MethodInfo::default(), asker(&policy));
    assert_eq!([(); 2].map(|()| count(&mut info, asker)), [Cold, Warm]);
    let levels = [100, 1, 1].map(|gap| {
        let request = sample(&mut info, asker, gap);
        compile(&mut info, asker, request)
    });
    assert_eq!(levels, [Hot, VeryHot, Scorching]);
    assert_eq!(sample(&mut info, asker, 1), None);
}

#[test]
fn asking_again_raises_the_priority_of_the_one_request() {
    let policy = Policy::default();
    let (mut info, asker) = (MethodInfo::default(), asker(&policy));
    count(&mut info, asker);
    let [first, second] = [(); 2].map(|()| info.count_ran_out(asker).unwrap());
    assert!(first.is_new && !second.is_new && second.priority > first.priority);
    let [first, second] = [7, 9].map(|index| info.stuck_in_loop(asker, index).unwrap());
    assert_eq!((first.is_new, second.is_new, second.entry), (true, false, Entry::Loop(7)));
}

#[test]
fn r41_a_method_that_loses_every_bet_stops_betting() {
    let policy = Policy::default();
    let (mut info, asker) = (MethodInfo::default(), asker(&policy));
    count(&mut info, asker);
    for losses in 0..=policy.settings.tiers.max_deoptimizations {
        let request = info.count_ran_out(asker);
        let may_speculate = info.begin(asker, Entry::Call).1.may_speculate;
        assert_eq!(may_speculate, losses < policy.settings.tiers.max_deoptimizations);
        assert_eq!(compile(&mut info, asker, request), Warm);
        info.lost(Entry::Call, Loss::FailedSpeculation);
    }
}

#[test]
fn r5_r34_the_record_follows_a_redefined_method() {
    let policy = Policy::default();
    let (mut info, asker) = (MethodInfo::default(), asker(&policy));
    info.note_compile(asker, Duration::ZERO);
    assert_eq!([(); 2].map(|()| count(&mut info, asker)), [Cold, Warm]);
    let request = sample(&mut info, asker, 100);
    assert_eq!(compile(&mut info, asker, request), Hot);
    info.lost(Entry::Call, Loss::Redefinition);

    let mut successor = info.for_successor();
    assert!(successor.note_compile(asker, Duration::ZERO).is_some());
    assert_eq!([(); 2].map(|()| count(&mut successor, asker)), [Cold, Hot]);
    let losses = successor.copy_for_server().0;
    assert_eq!([losses.redefinitions, losses.invalidations], [1, 0]);
}

#[test]
fn r35_a_method_whose_compile_failed_asks_no_more() {
    let policy = Policy::default();
    let (mut info, asker) = (MethodInfo::default(), asker(&policy));
    count(&mut info, asker);
    info.count_ran_out(asker).unwrap();
    assert_eq!(info.failed(asker, Entry::Call, info.begin(asker, Entry::Call).0), None);
    assert_eq!(info.count_ran_out(asker), None);
}

#[test]
fn r2_r5_the_first_compile_starts_a_career_that_later_ones_keep() {
    for (count, elapsed) in [(0, 0), (40, 65_535), (40, 65_536)] {
        let mut policy = Policy::default();
        policy.settings.tiers.count = count;
        let (mut info, asker) = (MethodInfo::default(), asker(&policy));
        assert_eq!(info.note_compile(asker, Duration::from_millis(elapsed)), None);
        let first = info.note_compile(asker, Duration::MAX).unwrap();
        let found = model::recompilation::Career {
            never_interpreted: first.never_interpreted,
            timestamp: first.timestamp.into(),
            samples: first.samples.into(),
            assuming_bodies: first.assuming_bodies.into(),
        };
        assert_eq!(found, model::recompilation::career(count.into(), elapsed));

        let body = NewBody {
            plan: Plan::at(Warm),
            mode: ProfilingMode::None,
            has_loops: false,
            uses_assumptions: true,
        };
        info.installed(asker, Entry::Call, body, 3000, 0);
        info.sampled(asker, SampleContext::default(), || 0);
        assert_eq!(
            info.note_compile(asker, Duration::MAX),
            Some(Career { samples: 2, assuming_bodies: 1, ..first })
        );
    }
}
