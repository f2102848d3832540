//! The targets of a call site and their guards: I1 to I31, I44, I45 and I47 to I49.
//!
//! `C` and `M` are the caller's ids of classes and methods.

use std::cmp::Reverse;

use serde::{Deserialize, Serialize};

use crate::settings::Inlining;
use crate::{Decision, Level, Settings};

/// I1.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum SiteKind {
    /// Not dispatched: static, special, private or final.
    Direct,
    Virtual,
    Interface,
    /// A call on a constant method handle; the callee is its lambda form's method.
    MethodHandle,
    /// A call on the target of a constant `MutableCallSite`; the callee is the lambda form's method of
    /// its current handle, if there is one.
    MutableCallSite,
}

/// The narrowest class known of the receiver (I7, I9, I26).
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct SiteClass<C> {
    pub class: C,
    pub is_interface: bool,
    pub is_abstract: bool,
    /// No subclass is loaded.
    pub is_leaf: bool,
    /// I31: cached code can name it.
    pub is_storable: bool,
}

/// The method that a call selects.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Implementation<C, M> {
    pub method: M,
    /// The class that defines it.
    pub holder: C,
    /// No subclass of the holder is loaded.
    pub holder_is_leaf: bool,
    /// At an interface site: the holder is a class that implements the interface.
    pub holder_implements: bool,
}

/// A class that the receiver has, or had in the profile.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Receiver<C, M> {
    pub class: C,
    pub count: u32,
    /// It is a subtype of the site class.
    pub is_subtype: bool,
    /// It was unloaded or redefined.
    pub obsolete: bool,
    /// Its name begins with `java/lang/ThreadLocal`.
    pub is_thread_local: bool,
    /// I31: cached code can name it.
    pub is_storable: bool,
    pub implementation: Option<Implementation<C, M>>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ReceiverProfile<C, M> {
    /// All calls seen, including those whose class found no row.
    pub total: u32,
    pub rows: Vec<Receiver<C, M>>,
    /// I23, I27: an optimized body has counted too, not only the cold one.
    pub from_optimized: bool,
}

impl<C, M> ReceiverProfile<C, M> {
    /// I48: whether a row counts at this site.
    fn keeps(row: &Receiver<C, M>, options: &Inlining) -> bool {
        row.is_subtype || !options.narrow_profiles
    }

    /// I48: the calls that count at this site.
    fn calls(&self, options: &Inlining) -> u32 {
        let dropped = self.rows.iter().filter(|row| !Self::keeps(row, options));
        dropped.fold(self.total, |total, row| total.saturating_sub(row.count))
    }
}

/// What is known of a call site. Start from [`Site::new`]; leaving a field as it is there is always safe.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Site<C, M> {
    pub kind: SiteKind,
    pub level: Level,
    /// The resolved method.
    pub callee: Option<M>,
    pub class: Option<SiteClass<C>>,
    /// I5: the receiver's exact class.
    pub exact: Option<Receiver<C, M>>,
    /// R34: the compilation may rely on the classes loaded so far.
    pub may_assume: bool,
    /// I12: no loaded class overrides the callee.
    pub never_overridden: bool,
    /// I13, I14, I17: what every loaded concrete subtype of the site class selects, if that is one method.
    pub single: Option<Implementation<C, M>>,
    /// I15: the one implementation that has been compiled, if there is exactly one.
    pub only_compiled: Option<Implementation<C, M>>,
    pub profile: Option<ReceiverProfile<C, M>>,
    /// I23: the site is inside an inlined callee.
    pub in_callee: bool,
    /// I24: how many exceptions have reached the handlers of the method being compiled.
    pub catches: u32,
    /// I27: the VM is starting up.
    pub starting_up: bool,
    /// I30: the compiler can emit a [`Guard::MethodTest`] here.
    pub method_tests: bool,
    /// I45: a guard at this site has not yet failed too often, and there is a frame state to leave by.
    pub may_deoptimize: bool,
    /// The code is made for the cache.
    pub relocatable: bool,
    /// I3: classes can be redefined, and the callee is not exempt.
    pub redefinable: bool,
    /// I3: a debugger can set breakpoints in compiled code.
    pub debuggable: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub enum Guard<C> {
    None,
    /// No test. The code is invalidated when a class is loaded that selects another method.
    Hierarchy,
    /// No test. The code is invalidated when the call site's target changes.
    MutableCallSite,
    /// No test. The code is invalidated when the target is redefined.
    Redefinition,
    /// No test. The code is invalidated when a breakpoint is set in the target.
    Breakpoint,
    /// No test. Cached code is used only where the call still links to the target.
    DirectMethod,
    /// The receiver's class is this one.
    ClassTest(C),
    /// The receiver's dispatch-table entry is the target.
    MethodTest,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct Target<C, M> {
    pub method: M,
    pub guard: Guard<C>,
    pub probability: f32,
    /// I27: optimized code has seen no other class.
    pub high_probability: bool,
}

/// What happens when every test fails.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub enum Miss {
    Call,
    Deoptimize,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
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

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Targets<C, M> {
    /// In the order in which to test them.
    pub targets: Vec<Target<C, M>>,
    pub miss: Miss,
    pub reason: Reason,
}

impl<C, M> Targets<C, M> {
    fn none(reason: Reason) -> Self {
        Targets { targets: Vec::new(), miss: Miss::Call, reason }
    }

    fn one(method: M, guard: Guard<C>, reason: Reason) -> Self {
        let target = Target { method, guard, probability: 1.0, high_probability: false };
        Targets { targets: vec![target], miss: Miss::Call, reason }
    }
}

impl<C: Copy + Serialize, M: Copy + Eq + Serialize> Decision for Site<C, M> {
    const NAME: &'static str = "inlineTargets";
    type Outcome = Targets<C, M>;

    fn decide(&self, settings: &Settings) -> Targets<C, M> {
        let options = &settings.inlining;
        let proven = match (self.kind, self.callee) {
            (SiteKind::Interface, _) if options.inline_minimized => Some(Targets::none(Reason::SwitchedOff)),
            (SiteKind::Interface, _) => self.by_exact_class().or_else(|| self.by_interface(settings)),
            (_, None) => Some(Targets::none(Reason::Unresolved)),
            (SiteKind::Direct, Some(callee)) => {
                Some(Targets::one(callee, self.direct_guard(), Reason::Direct))
            }
            (SiteKind::MethodHandle, Some(callee)) => {
                Some(Targets::one(callee, Guard::None, Reason::MethodHandle))
            }
            (SiteKind::MutableCallSite, _)
                if options.disable_mutable_call_site_guards || !self.may_assume =>
            {
                Some(Targets::none(Reason::SwitchedOff))
            }
            (SiteKind::MutableCallSite, Some(callee)) => {
                Some(Targets::one(callee, Guard::MutableCallSite, Reason::MutableCallSite))
            }
            (SiteKind::Virtual, Some(callee)) => {
                self.by_exact_class().or_else(|| self.by_hierarchy(callee, settings))
            }
        };
        proven.unwrap_or_else(|| self.by_profile(options, self.is_restricted(settings)))
    }
}

impl<C: Copy, M: Copy + Eq> Site<C, M> {
    pub fn new(kind: SiteKind, level: Level, callee: Option<M>) -> Self {
        Site {
            kind,
            level,
            callee,
            class: None,
            exact: None,
            may_assume: true,
            never_overridden: false,
            single: None,
            only_compiled: None,
            profile: None,
            in_callee: false,
            catches: 0,
            starting_up: false,
            method_tests: false,
            may_deoptimize: false,
            relocatable: false,
            redefinable: false,
            debuggable: false,
        }
    }

    /// I47: if so, `only_compiled` does not matter, nor does `single` at an interface that no class bounds.
    pub fn prefers_profile(&self, options: &Inlining) -> bool {
        options.prefer_profiles && self.profile.as_ref().is_some_and(|profile| profile.calls(options) > 0)
    }

    fn is_restricted(&self, settings: &Settings) -> bool {
        self.relocatable && settings.tiers.restrict_cached_code
    }

    /// I12, I17: cached code that nothing will replace.
    fn is_restricted_for_good(&self, settings: &Settings) -> bool {
        self.is_restricted(settings) && (settings.tiers.no_recompile || settings.tiers.opt_level.is_some())
    }

    /// I3.
    fn direct_guard(&self) -> Guard<C> {
        match self.relocatable {
            false if self.redefinable => Guard::Redefinition,
            _ if self.debuggable => Guard::Breakpoint,
            true => Guard::DirectMethod,
            false => Guard::None,
        }
    }

    /// I5, I6.
    fn by_exact_class(&self) -> Option<Targets<C, M>> {
        let exact = self.exact?;
        if !exact.is_subtype {
            return Some(Targets::none(Reason::Conflict));
        }
        Some(Targets::one(exact.implementation?.method, Guard::ClassTest(exact.class), Reason::ExactClass))
    }

    /// I11 to I15.
    fn by_hierarchy(&self, callee: M, settings: &Settings) -> Option<Targets<C, M>> {
        let options = &settings.inlining;
        if self.may_assume && self.never_overridden && !self.is_restricted_for_good(settings) {
            return Some(Targets::one(callee, Guard::Hierarchy, Reason::NeverOverridden));
        }
        let class = self.class?;
        if let Some(single) = self.single.filter(|_| self.may_assume && !class.is_interface) {
            if (single.method == callee || !class.is_abstract) && !options.disable_hierarchy_inlining {
                return Some(Targets::one(single.method, Guard::Hierarchy, Reason::NotOverriddenBelow));
            }
            let can_validate = options.symbol_validation || !self.is_restricted(settings);
            if class.is_abstract && !options.disable_abstract_inlining && can_validate {
                return Some(Targets::one(single.method, Guard::Hierarchy, Reason::SingleImplementer));
            }
        }
        let compiled =
            self.only_compiled.filter(|_| self.level >= Level::Hot && !self.prefers_profile(options))?;
        let guard = self.test_for(class.class, class.is_leaf)?;
        Some(Targets::one(compiled.method, guard, Reason::OnlyCompiled))
    }

    /// I17, I18.
    fn by_interface(&self, settings: &Settings) -> Option<Targets<C, M>> {
        let single = self.single.filter(|_| !self.is_restricted_for_good(settings))?;
        if self.may_assume && self.class.is_some_and(|bound| !bound.is_interface) {
            return Some(Targets::one(single.method, Guard::Hierarchy, Reason::SingleImplementer));
        }
        let may_test = single.holder_implements && !self.prefers_profile(&settings.inlining);
        let guard = self.test_for(single.holder, single.holder_is_leaf).filter(|_| may_test)?;
        Some(Targets {
            miss: self.miss(&settings.inlining),
            ..Targets::one(single.method, guard, Reason::SingleImplementer)
        })
    }

    /// I45: the miss of a site whose targets cover every receiver known.
    fn miss(&self, options: &Inlining) -> Miss {
        if self.may_deoptimize && !options.disable_guard_deoptimization {
            Miss::Deoptimize
        } else {
            Miss::Call
        }
    }

    fn test_for(&self, class: C, is_leaf: bool) -> Option<Guard<C>> {
        if is_leaf { Some(Guard::ClassTest(class)) } else { self.method_tests.then_some(Guard::MethodTest) }
    }

    /// I23, I24, I45, I48.
    fn by_profile(&self, options: &Inlining, is_restricted: bool) -> Targets<C, M> {
        if options.disable_profiled_inlining {
            return Targets::none(Reason::SwitchedOff);
        }
        let Some(whole) = self.profile.as_ref().filter(|profile| profile.calls(options) > 0) else {
            return Targets::none(Reason::NoProfile);
        };
        let is_exception_directed = !options.disable_edo && self.catches >= options.catch_threshold;
        if is_exception_directed && self.in_callee && !whole.from_optimized {
            return Targets::none(Reason::ExceptionDirected);
        }
        let rows = whole.rows.iter().filter(|row| ReceiverProfile::keeps(row, options)).copied().collect();
        let profile = &ReceiverProfile { total: whole.calls(options), rows, ..*whole };
        let (targets, covered, reason) = match self.profiled_classes(profile, options, is_restricted) {
            (targets, covered) if !targets.is_empty() => (targets, covered, Reason::ProfiledClasses),
            _ => match self.profiled_method(profile, options, is_restricted) {
                Some((target, covered)) => (vec![target], covered, Reason::ProfiledMethod),
                None => return Targets::none(Reason::Megamorphic),
            },
        };
        Targets { targets, miss: self.profiled_miss(profile, covered, options), reason }
    }

    /// I45: the miss of a site whose targets account for `covered` calls.
    fn profiled_miss(&self, profile: &ReceiverProfile<C, M>, covered: u64, options: &Inlining) -> Miss {
        let covers_all = covered >= profile.total.into() && profile.total >= options.conclusive_calls;
        if covers_all { self.miss(options) } else { Miss::Call }
    }

    /// I49: whether a target for each class would leave no call.
    fn can_cover(&self, profile: &ReceiverProfile<C, M>, options: &Inlining) -> bool {
        let counted = profile.rows.iter().map(|row| u64::from(row.count)).sum();
        options.cover_receivers
            && profile.rows.len() <= options.max_targets as usize
            && self.profiled_miss(profile, counted, options) == Miss::Deoptimize
    }

    /// I26: whether receivers can be judged against the site class at all.
    fn class_is_usable(&self) -> bool {
        self.class.is_some_and(|class| !(class.is_interface && self.kind == SiteKind::Virtual))
    }

    /// I31.
    fn can_store(&self, row: &Receiver<C, M>) -> bool {
        row.is_storable && self.class.is_some_and(|class| class.is_storable)
    }

    /// I27, I28.
    fn guard_for(&self, row: &Receiver<C, M>, implementation: Implementation<C, M>) -> Guard<C> {
        let is_virtual = self.kind == SiteKind::Virtual;
        let is_wanted = is_virtual && row.is_thread_local || self.starting_up && self.level >= Level::Hot;
        let is_possible = self.method_tests && (is_virtual || implementation.holder_implements);
        if is_wanted && is_possible { Guard::MethodTest } else { Guard::ClassTest(row.class) }
    }

    /// I25 to I29, I44, I49. Also returns how many calls the targets account for.
    fn profiled_classes(
        &self,
        profile: &ReceiverProfile<C, M>,
        options: &Inlining,
        is_restricted: bool,
    ) -> (Vec<Target<C, M>>, u64) {
        let (default_minimum, most) = if options.disable_multi_target_inlining {
            (options.min_single_share, options.max_targets.min(1))
        } else if self.can_cover(profile, options) {
            (0.0, options.max_targets)
        } else {
            (options.min_receiver_share, options.max_targets)
        };
        let mut minimum = options.min_profiled_call_frequency.unwrap_or(default_minimum);
        let mut rows: Vec<_> = profile.rows.iter().collect();
        rows.sort_by_key(|row| Reverse(row.count));
        let share = |row: &Receiver<C, M>| row.count as f32 / profile.total as f32;
        let high_probability = profile.from_optimized && rows.first().is_some_and(|top| share(top) == 1.0);
        let (mut targets, mut covered) = (Vec::new(), 0);
        for row in rows {
            let probability = share(row);
            if probability < minimum || row.obsolete || targets.len() >= most as usize {
                break;
            }
            if !row.is_subtype || !self.class_is_usable() {
                minimum = minimum.min(options.second_best_share);
            } else if let Some(implementation) =
                row.implementation.filter(|_| !is_restricted || self.can_store(row))
            {
                let guard = self.guard_for(row, implementation);
                targets.push(Target { method: implementation.method, guard, probability, high_probability });
                covered += u64::from(row.count);
            }
        }
        (targets, covered)
    }

    /// I30. Also returns how many calls the target accounts for.
    fn profiled_method(
        &self,
        profile: &ReceiverProfile<C, M>,
        options: &Inlining,
        is_restricted: bool,
    ) -> Option<(Target<C, M>, u64)> {
        let possible = self.kind == SiteKind::Virtual && self.method_tests && self.class_is_usable();
        if !possible
            || profile
                .rows
                .iter()
                .any(|row| row.obsolete || is_restricted && row.is_subtype && !self.can_store(row))
        {
            return None;
        }
        let mut sums: Vec<(M, u64)> = Vec::new();
        for row in profile.rows.iter().filter(|row| row.is_subtype) {
            let Some(implementation) = row.implementation else { continue };
            match sums.iter_mut().find(|(method, _)| *method == implementation.method) {
                Some((_, sum)) => *sum += u64::from(row.count),
                None => sums.push((implementation.method, row.count.into())),
            }
        }
        let (method, sum) = sums.into_iter().min_by_key(|&(_, sum)| Reverse(sum))?;
        let probability = sum as f32 / profile.total as f32;
        let target = Target { method, guard: Guard::MethodTest, probability, high_probability: false };
        let minimum = options.min_profiled_call_frequency.unwrap_or(options.min_single_share);
        (probability >= minimum).then_some((target, sum))
    }
}
