//! The I rules, and A16.

use policy::atomics::AtomicCall;
use policy::inlining::{
    Callee, Candidate, Implementation, PendingPushes, Receiver, ReceiverProfile, Site, SiteClass, SiteKind,
};
use proptest::collection::vec;
use proptest::option::weighted;
use proptest::prelude::*;
use proptest::sample::select;

use super::{level, near, rarely, usually};
use crate::{Round, Tally};

fn implementation() -> impl Strategy<Value = Implementation<u8, u8>> {
    (0..3u8, 0..6u8, any::<bool>(), usually()).prop_map(
        |(method, holder, holder_is_leaf, holder_implements)| Implementation {
            method,
            holder,
            holder_is_leaf,
            holder_implements,
        },
    )
}

prop_compose! {
    fn receiver()(
        class in 0..6u8,
        count in select(&[0, 9, 10, 15, 16, 22, 23, 25, 35, 40, 64, 65, u32::MAX]),
        is_subtype in usually(),
        obsolete in proptest::bool::weighted(0.03),
        (is_thread_local, is_storable) in (rarely(), usually()),
        implementation in weighted(0.9, implementation()),
    ) -> Receiver<u8, u8> {
        Receiver { class, count, is_subtype, obsolete, is_thread_local, is_storable, implementation }
    }
}

fn profile() -> impl Strategy<Value = ReceiverProfile<u8, u8>> {
    (vec(receiver(), 0..6), any::<[bool; 2]>()).prop_map(|(rows, [complete, from_optimized])| {
        let sum = rows.iter().fold(0u32, |sum, row| sum.saturating_add(row.count));
        ReceiverProfile { total: if complete { sum } else { sum.max(100) }, rows, from_optimized }
    })
}

fn site_class() -> impl Strategy<Value = SiteClass<u8>> {
    (0..6u8, proptest::bool::weighted(0.3), any::<[bool; 2]>(), usually()).prop_map(
        |(class, is_interface, [is_abstract, is_leaf], is_storable)| SiteClass {
            class,
            is_interface,
            is_abstract,
            is_leaf,
            is_storable,
        },
    )
}

prop_compose! {
    fn site()(
        kind in prop_oneof![
            5 => Just(SiteKind::Virtual),
            3 => Just(SiteKind::Interface),
            1 => select(&[SiteKind::Direct, SiteKind::MethodHandle, SiteKind::MutableCallSite]),
        ],
        (level, callee, class) in (level(), weighted(0.95, 0..3u8), weighted(0.9, site_class())),
        exact in weighted(0.1, receiver()),
        (may_assume, never_overridden, method_tests, may_deoptimize) in (usually(), rarely(), usually(), usually()),
        single in weighted(0.25, implementation()),
        only_compiled in weighted(0.15, implementation()),
        (profile, catches) in (weighted(0.9, profile()), near(&[0, 50])),
        [relocatable, redefinable, debuggable, in_callee, starting_up] in any::<[bool; 5]>(),
    ) -> Site<u8, u8> {
        Site {
            kind, level, callee, class, exact, may_assume, never_overridden, single, only_compiled, profile,
            in_callee, catches, starting_up, method_tests, may_deoptimize, relocatable, redefinable, debuggable,
        }
    }
}

pub fn targets(round: Round) -> Result<Tally, String> {
    const OPTIONS: &[&str] = &[
        "disableHierarchyInlining",
        "disableAbstractInlining",
        "inlineMinimized",
        "disableMutableCallSiteGuards",
        "disableProfiledInlining",
        "disableMultiTargetInlining",
        "disableGuardDeoptimization",
        "minProfiledCallFrequency=0.25",
        "minProfiledCallFrequency=0",
        "minReceiverShare=0.5",
        "minReceiverShare=0.7",
        "restrictCachedCode",
        "symbolValidation=false",
        "noRecompile",
        "optLevel=hot",
        "maxTargets=0",
        "maxTargets=2",
        "disableEDO=false",
        "preferProfiles=false",
        "narrowProfiles=false",
        "coverReceivers=false",
    ];
    round.replaying(OPTIONS, site(), |policy, site| drop(policy.decide("case", &site)))
}

prop_compose! {
    fn candidate()(
        (level, forced, always_worth, forbidden, is_multi_leaf_copy) in (level(), rarely(), rarely(), rarely(), rarely()),
        size in near(&[0, 12, 15, 20, 30, 35, 100, 155, 200, 325, 65534]),
        compiled_size in near(&[0, 4000]),
        frequency in near(&[0, 6, 26, 51, 751, 1001, 1501, 2001, 2501, 6001, 10_000]),
        caller_size in near(&[0, 50, 125, 560, 700, 1200, 1312, 1750, 8000]),
        growth in near(&[0, 0, 100, 200, 1100, 1165, 2900, 3996, 5900]),
        nodes in prop_oneof![3 => Just(0), 1 => near(&[3000, 6000, 8192, 16_000])],
        yield_points in prop_oneof![5 => Just(0), 1 => near(&[60, 1000])],
        sites in prop_oneof![9 => Just(0), 1 => near(&[4095])],
        depth in prop_oneof![5 => Just(0), 1 => near(&[15, 100])],
        recursion in prop_oneof![5 => Just(0), 1 => 1..3u32],
    ) -> Candidate {
        let frequency = frequency as i32 - 1;
        Candidate {
            level, size, compiled_size, forced, always_worth, forbidden, frequency, caller_size, growth, nodes,
            yield_points, sites, depth, recursion, is_multi_leaf_copy,
        }
    }
}

pub fn sizes(round: Round) -> Result<Tally, String> {
    const OPTIONS: &[&str] = &[
        "disableInlining",
        "scaledSizes",
        "serverMode=false",
        "disableConservativeInlining",
        "inlinerBorderFrequency=0",
        "inlinerBorderFrequency=-1",
        "inlinerVeryColdBorderFrequency=0",
        "inlinerVeryColdBorderFrequency=2500",
        "trivialSize=0",
        "maxRecursion=0",
    ];
    round.replaying(OPTIONS, candidate(), |policy, candidate| {
        policy.decide("case", &candidate);
    })
}

/// Frames of so few distinct values that most occur twice.
pub fn pending_pushes(round: Round) -> Result<Tally, String> {
    let slots = || vec(weighted(0.8, 0..5u8), 0..6);
    let cases = (slots(), slots(), 0..100u32, usually(), usually());
    round.replaying(&["disableOSRCallSiteRemat"], cases, |policy, case| {
        let (ref locals, ref pushes, outer_total, may_deoptimize, gate_allows) = case;
        policy.decide("case", &PendingPushes { locals, pushes, outer_total, may_deoptimize, gate_allows });
    })
}

pub fn known_methods(round: Round) -> Result<Tally, String> {
    const OPTIONS: &[&str] = &["disableCASInlining", "disableCAEInlining"];
    const CLASSES: &[&str] = &[
        "jdk/internal/misc/Unsafe",
        "sun/misc/Unsafe",
        "java/lang/String",
        "java/lang/StringLatin1",
        "java/lang/StringUTF16",
        "java/util/HashMap",
        "java/util/ArrayList",
        "java/util/concurrent/atomic/AtomicLong",
        "java/util/concurrent/Phaser",
    ];
    const PLAIN: &[&str] =
        &["charAt", "length", "isEmpty", "coder", "isLatin1", "get", "hash", "elementData", "put"];
    let operations = select(&["compareAndSet", "compareAndExchange", "weakCompareAndSet", "compareAndSwap"]);
    let types = select(&["Int", "Long", "Reference", "Object", "IntAcquire", "Byte"]);
    let atomic = (operations, types).prop_map(|(operation, suffix)| format!("{operation}{suffix}"));
    let cases = (select(CLASSES), select(PLAIN), atomic, any::<[bool; 3]>(), rarely());
    round.replaying(OPTIONS, cases, |policy, (class, name, atomic, flags, forced)| {
        let [native, intrinsic, intrinsic_candidate] = flags;
        policy.decide("case", &Callee { class, name, native, intrinsic, forced, intrinsic_candidate });
        for class in [class, CLASSES[0]] {
            policy.decide("case", &AtomicCall { class, name: &atomic, native });
        }
    })
}
