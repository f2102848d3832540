use policy::Level;
use policy::inlining::Guard::{ClassTest, Hierarchy, MethodTest};
use policy::inlining::{
    Candidate, Fit, Guard, Implementation, Kept, Miss, PendingPushes, Reason, Receiver, ReceiverProfile,
    Site, SiteClass, SiteKind, block_frequency,
};

use crate::{agreed, agreed_on, assert_reaches};

#[test]
fn i33_i34_scaling() {
    const MAX: u32 = i32::MAX as u32;
    let scaled = |size, frequency, (hot, cold), always_worth| {
        let options =
            format!("preset=openj9,inlinerBorderFrequency={hot},inlinerVeryColdBorderFrequency={cold}");
        agreed(&options, &Candidate { size, frequency, always_worth, ..Candidate::default() }).size
    };
    assert_eq!(
        [10_000, 2501, 2500, 0, -1].map(|f| scaled(100, f, (2500, 0), false)),
        [70, 74, 100, 100, 100]
    );
    let conservative = (6000, 1500);
    assert_eq!([90, 170].map(|size| scaled(size, 6001, conservative, false)), [63, 119]);
    assert_eq!(scaled(5, 9000, conservative, false), 10);
    assert_eq!([1500, 1499, 1000, 0].map(|f| scaled(100, f, conservative, false)), [100, 4450, 9999, MAX]);
    assert_eq!(scaled(100, 1000, conservative, true), 100);
    assert_eq!([21, 22].map(|size| scaled(size, 1, conservative, false)), [2_100_000_256, MAX]);
    assert_eq!(scaled(0, 0, conservative, false), 0);
    assert_eq!(scaled(14, 49, (2000, 50), false), 583_090);
}

#[test]
fn i46_a_frequent_call_takes_a_larger_callee() {
    let inlined = |level, size, per_entry| {
        agreed("", &Candidate { level, size, frequency: block_frequency(per_entry), ..Candidate::default() })
            .inline()
    };
    assert!(inlined(Level::Warm, 5, 0.0) && !inlined(Level::Scorching, 30, 0.001));
    assert!(inlined(Level::Warm, 30, 0.05) && !inlined(Level::Hot, 200, 0.05));
    assert!(inlined(Level::Hot, 200, 50.0) && !inlined(Level::Warm, 200, 50.0));
}

fn implementation(class: char) -> Implementation<char, char> {
    let method = if matches!(class, 'A' | 'B') { 'm' } else { class.to_ascii_lowercase() };
    Implementation { method, holder: class, holder_is_leaf: true, holder_implements: true }
}

/// X is no subtype of the site class, O is obsolete, U cannot be cached, and A and B share a method.
fn site(kind: SiteKind, counts: &[(char, u32)]) -> Site<char, char> {
    let row = |&(class, count)| Receiver {
        class,
        count,
        is_subtype: class != 'X',
        obsolete: class == 'O',
        is_thread_local: false,
        is_storable: class != 'U',
        implementation: Some(implementation(class)),
    };
    let is_interface = kind == SiteKind::Interface;
    Site {
        class: Some(SiteClass {
            class: 'S',
            is_interface,
            is_abstract: true,
            is_leaf: false,
            is_storable: true,
        }),
        profile: (!counts.is_empty()).then(|| ReceiverProfile {
            total: 100,
            rows: counts.iter().map(row).collect(),
            from_optimized: false,
        }),
        ..Site::new(kind, Level::Warm, Some('s'))
    }
}

fn guards(options: &str, site: &Site<char, char>) -> Vec<Guard<char>> {
    agreed(options, site).targets.iter().map(|target| target.guard).collect()
}

#[test]
fn i25_to_i30_profiled_targets() {
    let (default, single) = ("preset=openj9", "preset=openj9,disableMultiTargetInlining");
    let found = |options, counts: &[_]| {
        guards(options, &Site { method_tests: true, ..site(SiteKind::Virtual, counts) })
    };
    let skewed = [('A', 60), ('B', 21), ('C', 10), ('D', 9)];
    assert_eq!(found(default, &skewed), [ClassTest('A'), ClassTest('B'), ClassTest('C')]);
    assert_eq!(found(single, &[('A', 65), ('C', 35)]), [ClassTest('A')]);
    assert_eq!(found(single, &[('A', 64), ('C', 36)]), []);
    assert_eq!(found(single, &[('X', 70), ('B', 23), ('C', 7)]), [ClassTest('B')]);
    assert_eq!(found(single, &[('X', 70), ('B', 22), ('C', 8)]), []);
    assert_eq!(found(single, &[('X', 60), ('B', 40)]), []);
    assert_eq!(found(default, &[('O', 60), ('B', 40)]), []);
    let shared = [('A', 40), ('C', 35), ('B', 25)];
    assert_eq!(found(single, &shared), [MethodTest]);
    assert_eq!(guards(single, &Site { method_tests: true, ..site(SiteKind::Interface, &shared) }), []);
}

#[test]
fn i18_a_single_implementer_is_tested_unless_a_class_bounds_the_receiver() {
    let mut site = Site { single: Some(implementation('C')), ..site(SiteKind::Interface, &[]) };
    assert_eq!(guards("", &site), [ClassTest('C')]);
    site.single = Some(Implementation { holder_implements: false, ..implementation('C') });
    assert_eq!(guards("", &site), []);
    site.class = Some(SiteClass {
        class: 'S',
        is_interface: false,
        is_abstract: true,
        is_leaf: false,
        is_storable: true,
    });
    assert_eq!(guards("", &site), [Hierarchy]);
}

#[test]
fn i45_only_a_fully_covered_site_deoptimizes() {
    let miss = |options, counts: &[_], may_deoptimize| {
        agreed(options, &Site { may_deoptimize, ..site(SiteKind::Virtual, counts) }).miss
    };
    assert_eq!(miss("", &[('A', 60), ('C', 40)], true), Miss::Deoptimize);
    assert_eq!(miss("coverReceivers=false", &[('A', 99), ('C', 1)], true), Miss::Call);
    assert_eq!(miss("", &[('A', 100)], false), Miss::Call);
    assert_eq!(miss("preset=openj9", &[('A', 100)], true), Miss::Call);
}

#[test]
fn i3_a_direct_call_takes_the_first_guard_that_applies() {
    let guard = |relocatable, redefinable, debuggable| {
        guards("", &Site { relocatable, redefinable, debuggable, ..site(SiteKind::Direct, &[]) })[0]
    };
    assert_eq!(guard(false, true, true), Guard::Redefinition);
    assert_eq!(guard(true, true, true), Guard::Breakpoint);
    assert_eq!(guard(true, true, false), Guard::DirectMethod);
    assert_eq!(guard(false, false, false), Guard::None);
}

#[test]
fn i12_i14_i17_i31_only_the_preset_restricts_cached_code() {
    let cached = |kind, counts: &[_]| Site { relocatable: true, method_tests: true, ..site(kind, counts) };
    let never_overridden = Site { never_overridden: true, ..cached(SiteKind::Virtual, &[]) };
    let single = |kind| Site { single: Some(implementation('C')), ..cached(kind, &[]) };
    for (options, site) in [
        ("noRecompile", never_overridden),
        ("symbolValidation=false", single(SiteKind::Virtual)),
        ("optLevel=hot", single(SiteKind::Interface)),
        ("", cached(SiteKind::Virtual, &[('U', 100)])),
    ] {
        assert_eq!(guards(options, &site).len(), 1, "{options}");
        assert_eq!(guards(&format!("preset=openj9,{options}"), &site), [], "{options}");
    }
    assert_eq!(
        guards("preset=openj9", &cached(SiteKind::Virtual, &[('U', 60), ('C', 40)])),
        [ClassTest('C')]
    );
    let shared = cached(SiteKind::Virtual, &[('A', 40), ('B', 30), ('U', 30)]);
    assert_eq!(guards("disableMultiTargetInlining", &shared), [MethodTest]);
    assert_eq!(guards("preset=openj9,disableMultiTargetInlining", &shared), []);
}

#[test]
fn i38_one_callee_has_a_higher_node_threshold_and_never_a_lower_one() {
    let inlined = |level, nodes, is_multi_leaf_copy| {
        let candidate = Candidate {
            level,
            nodes,
            is_multi_leaf_copy,
            size: 30,
            always_worth: true,
            ..Candidate::default()
        };
        agreed("preset=openj9", &candidate).inline()
    };
    assert!(
        inlined(Level::Warm, 8192, true)
            && !inlined(Level::Warm, 8193, true)
            && !inlined(Level::Warm, 8192, false)
    );
    assert!(inlined(Level::Hot, 16_000, true));
}

#[test]
fn generated_sites_agree() {
    assert_reaches("inline-targets", 2000, &["inlineTargets"]);
}

#[test]
fn generated_candidates_agree() {
    assert_reaches("inline-sizes", 2000, &["inlineSize"]);
}

#[test]
fn generated_frames_agree() {
    assert_reaches("pending-pushes", 200, &["pendingPushes"]);
}

#[test]
fn i15_i47_the_one_compiled_implementer_yields_to_a_profile_only_by_default() {
    let reason = |options, level, counts: &[_]| {
        let mut site = Site { level, method_tests: true, ..site(SiteKind::Virtual, counts) };
        site.only_compiled = Some(implementation('C'));
        agreed(options, &site).reason
    };
    assert_eq!(reason("", Level::Hot, &[]), Reason::OnlyCompiled);
    assert_eq!(reason("", Level::Warm, &[]), Reason::NoProfile);
    assert_eq!(reason("", Level::Hot, &[('A', 100)]), Reason::ProfiledClasses);
    assert_eq!(reason("", Level::Hot, &[('X', 100)]), Reason::OnlyCompiled);
    assert_eq!(reason("preset=openj9", Level::Hot, &[('A', 100)]), Reason::OnlyCompiled);
}

fn monomorphic(kind: SiteKind, from_optimized: bool) -> Site<char, char> {
    let mut site = Site { method_tests: true, ..site(kind, &[('A', 100)]) };
    site.profile.as_mut().unwrap().from_optimized = from_optimized;
    site
}

#[test]
fn i23_i24_an_exception_directed_compile_distrusts_a_callees_cold_profile() {
    let has_target = |options, catches, in_callee, from_optimized| {
        let site = Site { catches, in_callee, ..monomorphic(SiteKind::Virtual, from_optimized) };
        !guards(options, &site).is_empty()
    };
    let preset = "preset=openj9";
    assert!(!has_target(preset, 50, true, false) && has_target(preset, 49, true, false));
    assert!(has_target(preset, 50, false, false) && has_target(preset, 50, true, true));
    assert!(has_target("preset=openj9,disableEDO", 50, true, false) && has_target("", 50, true, false));
}

#[test]
fn i27_i28_start_up_tests_methods_and_a_sole_class_is_highly_probable() {
    let early = |kind, level| Site { level, starting_up: true, ..monomorphic(kind, false) };
    assert_eq!(guards("", &early(SiteKind::Virtual, Level::Warm)), [ClassTest('A')]);
    assert_eq!(guards("", &early(SiteKind::Virtual, Level::Hot)), [MethodTest]);
    let mut interface = early(SiteKind::Interface, Level::Hot);
    assert_eq!(guards("", &interface), [MethodTest]);
    interface.profile.as_mut().unwrap().rows[0].implementation.as_mut().unwrap().holder_implements = false;
    assert_eq!(guards("", &interface), [ClassTest('A')]);

    let is_high =
        |optimized| agreed("", &monomorphic(SiteKind::Virtual, optimized)).targets[0].high_probability;
    assert!(is_high(true) && !is_high(false));
}

#[test]
fn i48_other_callers_classes_leave_the_profile() {
    let site = Site { may_deoptimize: true, ..site(SiteKind::Virtual, &[('X', 84), ('A', 16)]) };
    let outcome = |options| {
        let found = agreed(options, &site);
        (found.targets[0].probability, found.miss)
    };
    assert_eq!(outcome(""), (1.0, Miss::Deoptimize));
    assert_eq!(outcome("conclusiveCalls=17"), (1.0, Miss::Call));
    assert_eq!(outcome("narrowProfiles=false"), (0.16, Miss::Call));
}

#[test]
fn i49_a_rare_class_is_a_target_where_that_leaves_no_call() {
    let outcome = |options, may_deoptimize| {
        let site = Site { may_deoptimize, ..site(SiteKind::Virtual, &[('A', 99), ('B', 1)]) };
        let found = agreed(options, &site);
        (found.targets.len(), found.miss)
    };
    assert_eq!(outcome("", true), (2, Miss::Deoptimize));
    assert_eq!(outcome("", false), (1, Miss::Call));
    for options in ["coverReceivers=false", "maxTargets=1", "conclusiveCalls=101"] {
        assert_eq!(outcome(options, true), (1, Miss::Call), "{options}");
    }
}

/// `x` is in a local. `y` was, until that was overwritten with `z`, and is pushed twice. `f` is from a field.
#[test]
fn i40_to_i42_a_pending_push_maps_to_a_variable_that_still_holds_it() {
    let call = PendingPushes {
        locals: &[None, Some('x'), Some('z')],
        pushes: &[Some('x'), Some('y'), Some('f'), None, Some('y')],
        outer_total: 2,
        may_deoptimize: true,
        gate_allows: true,
    };
    assert_eq!(agreed("", &call), Kept { total: 6, table: vec![(3, 1), (7, 4)] });
    for (options, call) in [
        ("disableOSRCallSiteRemat", call),
        ("", PendingPushes { may_deoptimize: false, ..call }),
        ("", PendingPushes { gate_allows: false, ..call }),
    ] {
        assert_eq!(agreed(options, &call), Kept { total: 6, table: vec![] });
    }
}

/// The largest value up to a million for which `holds` does. It must hold for all below, and for none above.
fn largest(holds: impl Fn(u32) -> bool) -> u32 {
    let (mut low, mut high) = (0, 1 << 20);
    while high - low > 1 {
        let middle = (low + high) / 2;
        *(if holds(middle) { &mut low } else { &mut high }) = middle;
    }
    low
}

/// Like [`largest`], of the candidates that `with` gives and that are inlined. The model agrees on each.
fn largest_inlined(options: &str, with: impl Fn(u32) -> Candidate) -> u32 {
    agreed_on(options, |policy| largest(|value| policy.decide("example", &with(value)).inline()))
}

const PLAIN_SERVER: &str = "preset=openj9,inlinerBorderFrequency=10000,inlinerVeryColdBorderFrequency=0";

#[test]
fn i35_the_largest_callee() {
    let limit = |server, caller_size, frequency| {
        largest_inlined(&format!("{PLAIN_SERVER},serverMode={server}"), |size| Candidate {
            level: Level::Scorching,
            size,
            caller_size,
            frequency,
            ..Candidate::default()
        })
    };
    assert_eq!([0, 1312, 1313, 1750].map(|caller| limit(true, caller, 5000)), [200, 200, 199, 150]);
    assert_eq!([-1, 0, 5, 6].map(|frequency| limit(false, 0, frequency)), [155, 30, 30, 155]);
}

#[test]
fn i35_the_size_that_a_caller_may_reach() {
    use Level::{Hot, Scorching, VeryHot, Warm};
    for (server, level, caller_size, reach) in [
        (true, Warm, 1000, 5096),
        (false, Scorching, 100, 1500),
        (false, Scorching, 1000, 2000),
        (false, Hot, 100, 1500),
        (false, VeryHot, 2000, 2500),
        (false, Warm, 124, 250),
        (false, Warm, 125, 700),
        (false, Warm, 699, 873),
        (false, Warm, 700, 787),
    ] {
        let growth = largest_inlined(&format!("{PLAIN_SERVER},serverMode={server}"), |growth| Candidate {
            level,
            size: 20,
            caller_size,
            growth,
            ..Candidate::default()
        });
        assert_eq!(caller_size + growth + 20, reach, "{level} {caller_size}");
    }
}

#[test]
fn i32_borders() {
    let borders = |options: &str, level, size, always_worth| {
        agreed_on(&format!("preset=openj9,{options}"), |policy| {
            let scaled = |frequency: u32| {
                let frequency = frequency.min(10_000) as i32;
                policy
                    .decide(
                        "example",
                        &Candidate { level, size, always_worth, frequency, ..Candidate::default() },
                    )
                    .size
            };
            let cold = if scaled(0) > size { largest(|frequency| scaled(frequency) > size) + 1 } else { 0 };
            (largest(|frequency| scaled(frequency) >= size), cold)
        })
    };
    assert_eq!(borders("", Level::Hot, 100, false), (2000, 0));
    assert_eq!(borders("serverMode=false", Level::Hot, 100, false), (2500, 0));
    assert_eq!(borders("", Level::Warm, 15, false), (6000, 1500));
    assert_eq!(borders("", Level::Warm, 14, false), (2000, 50));
    assert_eq!(borders("", Level::Warm, 15, true), (2000, 0));
    assert_eq!(borders("serverMode=false,disableConservativeInlining", Level::Warm, 15, false), (2500, 1000));
}

#[test]
fn i36_i39_i46_each_limit_is_exact() {
    let frequent = Candidate { level: Level::Hot, size: 100, frequency: 750, ..Candidate::default() };
    let limit = |with: &dyn Fn(u32) -> Candidate| largest_inlined("", with);
    assert_eq!(limit(&|nodes| Candidate { nodes, ..frequent }), 16_000);
    assert_eq!(limit(&|nodes| Candidate { nodes, level: Level::Warm, ..frequent }), 6000);
    assert_eq!(limit(&|yield_points| Candidate { yield_points, ..frequent }), 1000);
    assert_eq!(limit(&|size| Candidate { size, nodes: 20_000, ..frequent }), 20);
    assert_eq!(limit(&|sites| Candidate { sites, ..frequent }), 4094);
    assert_eq!(limit(&|depth| Candidate { depth, ..frequent }), 14);
    assert_eq!(limit(&|depth| Candidate { depth, forced: true, ..frequent }), 99);
    assert_eq!(limit(&|recursion| Candidate { recursion, ..frequent }), 1);
    assert_eq!(limit(&|compiled_size| Candidate { compiled_size, ..frequent }), 4000);
    assert_eq!(limit(&|size| Candidate { size, compiled_size: 4001, ..frequent }), 35);
    assert_eq!(limit(&|growth| Candidate { growth, ..frequent }), 2900);
    let sizes =
        [-1, 24, 25, 749, 750].map(|frequency| limit(&|size| Candidate { size, frequency, ..frequent }));
    assert_eq!(sizes, [35, 12, 35, 35, 325]);
    assert_eq!(agreed("disableInlining", &frequent).reason, Fit::Forbidden);
    assert_eq!([0.0, 0.5, 1.0, 3.0].map(block_frequency), [0, 2500, 5000, 10_000]);
}
