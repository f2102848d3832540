//! The targets of a call site, and their guards.
//!
//! A class test compares the receiver's class, and a method test its dispatch-table entry. The other
//! guards emit no code: they are assumptions, and the body is invalidated when one breaks.

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::Level;
use crate::settings::{Inlining, Settings};

/// Classes and methods are only ever compared, so their ids can be anything.
pub type Id = Value;

/// **I1** A call is direct unless it is dispatched, through an interface, a known method handle, a mutable
/// call site or a virtual table.
#[derive(Debug, PartialEq, Deserialize)]
pub enum Kind {
    Direct,
    Virtual,
    Interface,
    MethodHandle,
    MutableCallSite,
}

/// The narrowest class known of the receiver.
///
/// **I7** A bound that is known of the receiver argument narrows it, if that is a subtype. **I8** What the caller
/// knows of an argument holds in its inlined callee, and the stronger of two facts wins. **I9** An
/// `invokevirtual` of a method that a class inherits from an interface starts from the class that it names.
/// **I10** No refinement is made to a class that is no subtype.
#[derive(Debug, Deserialize)]
pub struct SiteClass {
    pub class: Id,
    pub is_interface: bool,
    pub is_abstract: bool,
    pub is_leaf: bool,
    pub is_storable: bool,
}

#[derive(Clone, Debug, Deserialize)]
pub struct Implementation {
    pub method: Id,
    pub holder: Id,
    pub holder_is_leaf: bool,
    pub holder_implements: bool,
}

#[derive(Clone, Debug, Deserialize)]
pub struct Receiver {
    pub class: Id,
    pub count: u64,
    pub is_subtype: bool,
    pub obsolete: bool,
    pub is_thread_local: bool,
    pub is_storable: bool,
    pub implementation: Option<Implementation>,
}

#[derive(Clone, Debug, Deserialize)]
pub struct Profile {
    /// An optimized body has counted too. If not, it is the cold tier's, which profiles for the interpreter.
    pub from_optimized: bool,
    pub total: u64,
    pub rows: Vec<Receiver>,
}

#[derive(Debug, Deserialize)]
pub struct Site {
    pub kind: Kind,
    pub level: Level,
    pub callee: Option<Id>,
    pub class: Option<SiteClass>,
    pub exact: Option<Receiver>,
    pub may_assume: bool,
    pub never_overridden: bool,
    pub single: Option<Implementation>,
    pub only_compiled: Option<Implementation>,
    pub profile: Option<Profile>,
    pub in_callee: bool,
    pub catches: u64,
    pub starting_up: bool,
    pub method_tests: bool,
    pub may_deoptimize: bool,
    pub relocatable: bool,
    pub redefinable: bool,
    pub debuggable: bool,
}

#[derive(Debug, PartialEq, Serialize)]
pub enum Guard {
    None,
    Hierarchy,
    MutableCallSite,
    Redefinition,
    Breakpoint,
    DirectMethod,
    ClassTest(Id),
    MethodTest,
}

#[derive(Debug, PartialEq, Serialize)]
pub struct Target {
    pub method: Id,
    pub guard: Guard,
    pub probability: f32,
    pub high_probability: bool,
}

#[derive(Debug, PartialEq, Serialize)]
pub enum Miss {
    Call,
    Deoptimize,
}

#[derive(Debug, PartialEq, Serialize)]
pub enum Reason {
    Unresolved,
    Direct,
    MethodHandle,
    MutableCallSite,
    SwitchedOff,
    ExactClass,
    Conflict,
    NeverOverridden,
    NotOverriddenBelow,
    SingleImplementer,
    OnlyCompiled,
    NoProfile,
    ExceptionDirected,
    ProfiledClasses,
    ProfiledMethod,
    Megamorphic,
}

#[derive(Debug, PartialEq, Serialize)]
pub struct Outcome {
    pub targets: Vec<Target>,
    pub miss: Miss,
    pub reason: Reason,
}

fn nothing(reason: Reason) -> Outcome {
    Outcome { targets: vec![], miss: Miss::Call, reason }
}

fn only(method: &Id, guard: Guard, reason: Reason) -> Outcome {
    let target = Target { method: method.clone(), guard, probability: 1.0, high_probability: false };
    Outcome { targets: vec![target], miss: Miss::Call, reason }
}

/// **I2** Only an interface site can do without a resolved callee. **I3, I4** A direct or method-handle site
/// has its callee as its one target. A method handle's is unguarded. A direct one's guard is the first that
/// applies: against redefinition, but not in cached code; against breakpoints; of the link, in cached code.
///
/// **I19 to I22** A mutable call site's callee is the lambda-form method of its current handle, and lacking
/// that it is unresolved. It is the one target, under an assumption that breaks when the handle changes.
/// The profile is never used.
pub fn targets(settings: &Settings, site: &Site) -> Outcome {
    let s = &settings.inlining;
    if site.kind == Kind::Interface {
        return interface_site(settings, site);
    }
    let Some(callee) = &site.callee else { return nothing(Reason::Unresolved) };
    match site.kind {
        Kind::Direct if site.redefinable && !site.relocatable => {
            only(callee, Guard::Redefinition, Reason::Direct)
        }
        Kind::Direct if site.debuggable => only(callee, Guard::Breakpoint, Reason::Direct),
        Kind::Direct if site.relocatable => only(callee, Guard::DirectMethod, Reason::Direct),
        Kind::Direct => only(callee, Guard::None, Reason::Direct),
        Kind::MethodHandle => only(callee, Guard::None, Reason::MethodHandle),
        Kind::MutableCallSite if site.may_assume && !s.disable_mutable_call_site_guards => {
            only(callee, Guard::MutableCallSite, Reason::MutableCallSite)
        }
        Kind::MutableCallSite => nothing(Reason::SwitchedOff),
        Kind::Virtual | Kind::Interface => virtual_site(settings, site, callee),
    }
}

/// Code for the cache is *restricted* under `restrictCachedCode`.
fn restricted(settings: &Settings, site: &Site) -> bool {
    settings.tiers.restrict_cached_code && site.relocatable
}

/// **I12, I17** These do not apply to restricted code if recompilation is disallowed.
fn restricted_and_final(settings: &Settings, site: &Site) -> bool {
    restricted(settings, site) && (settings.tiers.opt_level.is_some() || settings.tiers.no_recompile)
}

/// **I31** Restricted code can use a profiled class only if both it and the site class can be stored. I25 skips
/// any other, and I30 is abandoned for it.
fn unstorable(settings: &Settings, site: &Site, receiver: &Receiver) -> bool {
    restricted(settings, site)
        && !(receiver.is_storable && matches!(site.class, Some(SiteClass { is_storable: true, .. })))
}

/// **I5, I6** If the receiver's exact class is known and is no subtype of the site class, the call is dead and
/// has no target. If the method resolves in it, that is the target, under a test of that class. Otherwise
/// the search goes on.
fn exact_class(site: &Site) -> Option<Outcome> {
    match &site.exact {
        Some(Receiver { is_subtype: false, .. }) => Some(nothing(Reason::Conflict)),
        Some(Receiver { class, implementation: Some(found), .. }) => {
            Some(only(&found.method, Guard::ClassTest(class.clone()), Reason::ExactClass))
        }
        _ => None,
    }
}

/// **I11** After I5, the first of these gives the only target, and failing all the profile is used. The first
/// three are assumptions, which R34 may forbid.
///
/// - **I12** The callee is overridden nowhere.
/// - **I13** What the site class selects is not overridden below it.
/// - **I14** The site class is abstract and has one implementer. Restricted code needs `symbolValidation`.
/// - **I15** At hot or above, exactly one implementer is compiled. The test is of the class if the site class
///   has no subclass, else of the method.
fn virtual_site(settings: &Settings, site: &Site, callee: &Id) -> Outcome {
    let s = &settings.inlining;
    if let Some(outcome) = exact_class(site) {
        return outcome;
    }
    if site.may_assume && site.never_overridden && !restricted_and_final(settings, site) {
        return only(callee, Guard::Hierarchy, Reason::NeverOverridden);
    }
    if let (true, Some(class @ SiteClass { is_interface: false, .. }), Some(single)) =
        (site.may_assume, &site.class, &site.single)
    {
        let selected_by_site_class = !class.is_abstract || single.method == *callee;
        if selected_by_site_class && !s.disable_hierarchy_inlining {
            return only(&single.method, Guard::Hierarchy, Reason::NotOverriddenBelow);
        }
        if class.is_abstract
            && !s.disable_abstract_inlining
            && (s.symbol_validation || !restricted(settings, site))
        {
            return only(&single.method, Guard::Hierarchy, Reason::SingleImplementer);
        }
    }
    let may_guess = site.level >= Level::Hot && !profile_is_preferred(s, site);
    if let (true, Some(class), Some(compiled)) = (may_guess, &site.class, &site.only_compiled) {
        if class.is_leaf {
            return only(&compiled.method, Guard::ClassTest(class.class.clone()), Reason::OnlyCompiled);
        }
        if site.method_tests {
            return only(&compiled.method, Guard::MethodTest, Reason::OnlyCompiled);
        }
    }
    profiled(settings, site)
}

/// **I16** Under `inlineMinimized` an interface site has no target. Otherwise I5 comes first.
///
/// **I17** A single implementer is the only target. **I18** The verifier does not check interface types, so
/// that is a mere assumption only if a class bounds the receiver. Otherwise the defining class must
/// implement the interface (**I28**), and is tested: as a class if it has no subclass, else by its method.
fn interface_site(settings: &Settings, site: &Site) -> Outcome {
    let s = &settings.inlining;
    if s.inline_minimized {
        return nothing(Reason::SwitchedOff);
    }
    if let Some(outcome) = exact_class(site) {
        return outcome;
    }
    if let (Some(single), false) = (&site.single, restricted_and_final(settings, site)) {
        if site.may_assume && matches!(site.class, Some(SiteClass { is_interface: false, .. })) {
            return only(&single.method, Guard::Hierarchy, Reason::SingleImplementer);
        }
        let can_test = single.holder_implements && (single.holder_is_leaf || site.method_tests);
        if can_test && !profile_is_preferred(s, site) {
            let guard = if single.holder_is_leaf {
                Guard::ClassTest(single.holder.clone())
            } else {
                Guard::MethodTest
            };
            let mut outcome = only(&single.method, guard, Reason::SingleImplementer);
            outcome.miss = miss(s, site, true);
            return outcome;
        }
    }
    profiled(settings, site)
}

/// **I45** When the tests fail, the original call is made. But if the targets cover every receiver known, and
/// the site may still speculate (R41), the code deoptimizes instead. A profile of fewer than `conclusiveCalls`
/// does not count as knowing them.
fn miss(s: &Inlining, site: &Site, covers_all: bool) -> Miss {
    if covers_all && site.may_deoptimize && !s.disable_guard_deoptimization {
        Miss::Deoptimize
    } else {
        Miss::Call
    }
}

/// The site's profile, unless it has seen no call.
///
/// **I48** All callers of a method share its profile. Under `narrowProfiles`, the calls on classes that are no
/// subtypes of the site class are taken out of it, since they came from other callers.
fn profile(s: &Inlining, site: &Site) -> Option<Profile> {
    let mut profile = site.profile.clone()?;
    if s.narrow_profiles {
        let foreign: u64 = profile.rows.iter().filter(|row| !row.is_subtype).map(|row| row.count).sum();
        profile.total = profile.total.saturating_sub(foreign);
        profile.rows.retain(|row| row.is_subtype);
    }
    if profile.total == 0 { None } else { Some(profile) }
}

/// **I47** Under `preferProfiles`, a site with a profile skips the tests of I15 and I18. Its own receivers say
/// more than they do, and allow cheaper guards.
fn profile_is_preferred(s: &Inlining, site: &Site) -> bool {
    s.prefer_profiles && profile(s, site).is_some()
}

/// **I24** A compile is *exception-directed* once exceptions have reached the method's handlers
/// `catchThreshold` times, unless `disableEDO` is set. No callee is favoured for it: the `NoException` bet (R41)
/// turns a throw in any inlined callee into a jump.
fn exception_directed(s: &Inlining, site: &Site) -> bool {
    !s.disable_edo && site.catches >= s.catch_threshold
}

/// **I23** Without a profile there is no target. Nor is there in an exception-directed compile, if the site is
/// inside an inlined callee and its profile is not from optimized code. Otherwise classes are tried first, then,
/// at a virtual site, methods.
fn profiled(settings: &Settings, site: &Site) -> Outcome {
    let s = &settings.inlining;
    if s.disable_profiled_inlining {
        return nothing(Reason::SwitchedOff);
    }
    let Some(profile) = &profile(s, site) else { return nothing(Reason::NoProfile) };
    if exception_directed(s, site) && site.in_callee && !profile.from_optimized {
        return nothing(Reason::ExceptionDirected);
    }
    let mut reason = Reason::ProfiledClasses;
    let mut found = by_class(settings, site, profile);
    if found.is_empty() && site.kind == Kind::Virtual {
        reason = Reason::ProfiledMethod;
        found.extend(by_method(settings, site, profile));
    }
    if found.is_empty() {
        return nothing(Reason::Megamorphic);
    }
    let (targets, counts): (Vec<Target>, Vec<u64>) = found.into_iter().unzip();
    Outcome { targets, miss: miss(s, site, knows_all(s, profile, counts.iter().sum())), reason }
}

fn knows_all(s: &Inlining, profile: &Profile, calls: u64) -> bool {
    calls >= profile.total && profile.total >= s.conclusive_calls
}

/// **I26** A class *fails* if it is no subtype of the site class. Every class fails if the site class is
/// unknown, or is an interface at a virtual site.
fn fails(site: &Site, receiver: &Receiver) -> bool {
    match &site.class {
        None => true,
        Some(class) => !receiver.is_subtype || (class.is_interface && site.kind == Kind::Virtual),
    }
}

/// **I49** Under `coverReceivers`, no class is too rare where targets for all of them would replace the call by
/// deoptimization (I45). However seldom it is made, a call keeps the loads around it from leaving a loop.
fn can_be_covered(s: &Inlining, site: &Site, profile: &Profile) -> bool {
    let counted: u64 = profile.rows.iter().map(|row| row.count).sum();
    s.cover_receivers
        && profile.rows.len() <= s.max_targets
        && miss(s, site, knows_all(s, profile, counted)) == Miss::Deoptimize
}

/// **I25** Classes are visited by falling count, and (**I29**) equal counts in the profile's order. A class passes
/// if its share, in f32, reaches the minimum, or reaches `secondBestShare` after an earlier class has
/// failed. The first that does not pass, or is obsolete, ends the scan.
///
/// **I26, I27** A class that fails, or in which the method does not resolve, is skipped. Each other is a target,
/// under a class test. A `ThreadLocal` at a virtual site gets a method test, and so does any class at hot or
/// above during start-up; but (**I28**) at an interface site only if the method's class implements the interface.
/// The guard is *high-probability* if the top class has a share of exactly 1 in a profile from optimized code.
/// **I44** There are at most `maxTargets`, and one under `disableMultiTargetInlining`.
fn by_class(settings: &Settings, site: &Site, profile: &Profile) -> Vec<(Target, u64)> {
    let s = &settings.inlining;
    let usual = if s.disable_multi_target_inlining {
        s.min_single_share
    } else if can_be_covered(s, site, profile) {
        0.0
    } else {
        s.min_receiver_share
    };
    let minimum = s.min_profiled_call_frequency.unwrap_or(usual);
    let mut rows: Vec<&Receiver> = profile.rows.iter().collect();
    rows.sort_by_key(|row| u64::MAX - row.count);

    let top_share = rows.first().map_or(0.0, |top| top.count as f32 / profile.total as f32);
    let high_probability = top_share == 1.0 && profile.from_optimized;

    let mut found = vec![];
    let mut one_failed = false;
    for row in rows {
        let p = row.count as f32 / profile.total as f32;
        let passes = p >= minimum || (one_failed && p >= s.second_best_share);
        if !passes || row.obsolete {
            break;
        }
        if fails(site, row) {
            one_failed = true;
        } else if let (Some(implementation), false) = (&row.implementation, unstorable(settings, site, row)) {
            let early_and_hot = site.starting_up && site.level >= Level::Hot;
            let method_test = site.method_tests
                && if site.kind == Kind::Virtual {
                    row.is_thread_local || early_and_hot
                } else {
                    early_and_hot && implementation.holder_implements
                };
            let guard = if method_test { Guard::MethodTest } else { Guard::ClassTest(row.class.clone()) };
            let method = implementation.method.clone();
            found.push((Target { method, guard, probability: p, high_probability }, row.count));
        }
    }
    found.truncate(s.max_targets);
    if s.disable_multi_target_inlining {
        found.truncate(1);
    }
    found
}

/// **I30** This needs method tests, and a profile with no obsolete class. The counts of the classes that do not
/// fail are summed by implementation, and the first largest sum wins if its share reaches `minSingleShare`.
fn by_method(settings: &Settings, site: &Site, profile: &Profile) -> Option<(Target, u64)> {
    let s = &settings.inlining;
    if !site.method_tests || profile.rows.iter().any(|row| row.obsolete) {
        return None;
    }
    let usable = profile.rows.iter().filter(|row| !fails(site, row));
    if usable.clone().any(|row| unstorable(settings, site, row)) {
        return None;
    }
    let calls: Vec<(&Id, u64)> =
        usable.filter_map(|row| Some((&row.implementation.as_ref()?.method, row.count))).collect();
    let sum = |method: &Id| calls.iter().filter(|call| call.0 == method).map(|call| call.1).sum::<u64>();
    let largest = calls.iter().map(|call| sum(call.0)).max()?;
    let method = calls.iter().find(|call| sum(call.0) == largest)?.0.clone();
    let probability = largest as f32 / profile.total as f32;
    if probability < s.min_profiled_call_frequency.unwrap_or(s.min_single_share) {
        return None;
    }
    Some((Target { method, guard: Guard::MethodTest, probability, high_probability: false }, largest))
}
