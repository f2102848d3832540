use policy::Level::{self, Cold, Hot, Scorching, VeryHot, Warm};
use policy::recompilation::NewBody;
use policy::{Policy, ProfilingMode};
use scorch_control::{Asker, Entry, Loss, MethodInfo, Request, SampleContext};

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
fn r35_a_method_whose_compile_failed_asks_no_more() {
    let policy = Policy::default();
    let (mut info, asker) = (MethodInfo::default(), asker(&policy));
    count(&mut info, asker);
    info.count_ran_out(asker).unwrap();
    assert_eq!(info.failed(asker, Entry::Call, info.begin(asker, Entry::Call).0), None);
    assert_eq!(info.count_ran_out(asker), None);
}
