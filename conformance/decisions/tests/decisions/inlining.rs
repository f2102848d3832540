use policy::Level;
use policy::inlining::Guard::{ClassTest, Hierarchy, MethodTest};
use policy::inlining::{
    Candidate, Guard, Implementation, Miss, Receiver, ReceiverProfile, Site, SiteClass, SiteKind,
    block_frequency,
};

use crate::agreed;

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
        profile: Some(ReceiverProfile { total: 100, rows: counts.iter().map(row).collect() }),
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
    assert_eq!(miss("", &[('A', 99), ('C', 1)], true), Miss::Call);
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
