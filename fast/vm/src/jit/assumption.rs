//! What optimized code may take for granted until a class links or a call site changes.

use std::sync::Arc;

use abi::link::Dispatch;
use abi::question::{Answer, Question};
use control::dependents::{self, Dependent};

use super::body::{Optimized, OptimizedCode};
use super::names::Names;
use crate::class::State;
use crate::{ClassRef, Global, KnownClass, KnownField, Local, MethodRef, Reference, Scope, vm};

static CALL_SITE: KnownClass = KnownClass::new("java/lang/invoke/CallSite");
static CONSTANT_CALL_SITE: KnownClass = KnownClass::new("java/lang/invoke/ConstantCallSite");
static TARGET: KnownField<Reference> = KnownField::new("java/lang/invoke/CallSite", "target");

/// A hierarchy with more classes than this is not searched.
const SEARCH_LIMIT: usize = 1000;

/// What a dispatched call of `method` runs on an instance of a linked class, unless that throws.
pub(super) fn selected(receiver: ClassRef, method: MethodRef) -> Option<MethodRef> {
    receiver.select(method).filter(|target| !target.only_throws())
}

/// Whether `accepts` holds for all concrete linked subtypes of `top`, if that can be found out.
fn all_below(top: ClassRef, mut accepts: impl FnMut(ClassRef) -> bool) -> bool {
    // Arrays are in no list of subtypes. They have the methods of `Object`, which is.
    if top.is_array() || top.state() == State::Loaded {
        return false;
    }
    let mut waiting = vec![top];
    for _ in 0..SEARCH_LIMIT {
        let Some(class) = waiting.pop() else { return true };
        if class.is_concrete() && !accepts(class) {
            return false;
        }
        waiting.extend(class.direct_subtypes());
    }
    false
}

/// The one value that `value` gives for all concrete linked subtypes of `top`.
fn unanimous<T: Copy + PartialEq>(top: ClassRef, value: impl Fn(ClassRef) -> Option<T>) -> Option<T> {
    let mut found = None;
    all_below(top, |class| value(class).is_some_and(|own| *found.get_or_insert(own) == own))
        .then_some(found)?
}

/// I15: a subtype of `receiver` that selects the only one of the method's implementations that has code.
pub(super) fn only_compiled(receiver: ClassRef, method: MethodRef) -> Option<ClassRef> {
    let has_code = |target: &MethodRef| target.existing_data().is_some_and(|data| data.jit.has_code());
    let mut found = None;
    let is_alone = all_below(receiver, |class| {
        selected(class, method)
            .filter(has_code)
            .is_none_or(|target| found.get_or_insert((class, target)).1 == target)
    });
    found.filter(|_| is_alone).map(|(class, _)| class)
}

pub(super) fn unique_target(receiver: ClassRef, method: MethodRef) -> Option<MethodRef> {
    if method.dispatch() == Dispatch::Direct {
        return selected(receiver, method);
    }
    unanimous(receiver, |class| selected(class, method))
}

pub(super) fn unique_concrete(class: ClassRef) -> Option<ClassRef> {
    unanimous(class, Some)
}

pub(super) fn call_site_target<'s>(cx: &'s Scope, site: Local<'_>) -> Option<Local<'s>> {
    CALL_SITE.is_supertype_of(site.class()).then(|| TARGET.get(cx, site))?
}

/// What every concrete subtype of some class is expected to be like.
#[derive(Clone, Copy)]
pub(super) enum Expectation {
    Selects { method: MethodRef, target: MethodRef },
    Is(ClassRef),
}

impl Expectation {
    fn is_met_by(self, class: ClassRef) -> bool {
        match self {
            Self::Selects { method, target } => class.select(method) == Some(target),
            Self::Is(expected) => class == expected,
        }
    }

    fn holds_below(self, top: ClassRef) -> bool {
        match self {
            Self::Selects { method, target } => unique_target(top, method) == Some(target),
            Self::Is(expected) => unique_concrete(top) == Some(expected),
        }
    }
}

pub(super) enum Assumption<'s> {
    Subtypes(ClassRef, Expectation),
    Target { site: Local<'s>, target: Local<'s> },
}

impl<'s> Assumption<'s> {
    /// What code takes for granted by having been given this answer.
    pub fn of(cx: &'s Scope, names: &Names, (question, answer): &(Question, Answer)) -> Option<Self> {
        match (question, answer) {
            (&Question::UniqueTarget { receiver, method }, &Answer::UniqueTarget(Some(target))) => {
                let (method, target) = (names.method(method), names.method(target));
                Some(Self::Subtypes(names.class(receiver), Expectation::Selects { method, target }))
            }
            (&Question::UniqueConcrete { class }, &Answer::UniqueConcrete(Some(expected))) => {
                Some(Self::Subtypes(names.class(class), Expectation::Is(names.class(expected))))
            }
            (&Question::CallSiteTarget { site }, &Answer::CallSiteTarget(Some(target))) => {
                let (site, target) = (names.object(cx, site), names.object(cx, target));
                (!CONSTANT_CALL_SITE.is_supertype_of(site.class())).then_some(Self::Target { site, target })
            }
            _ => None,
        }
    }
}

impl Dependent for OptimizedCode {
    fn is_valid(&self) -> bool {
        Optimized::is_valid(self)
    }
}

/// The bodies that expect something of one class's subtypes.
pub(super) type Dependents = dependents::Dependents<OptimizedCode, Expectation>;

/// The bodies that rely on a mutable call site, each with that site.
pub(super) type CallSites = dependents::Dependents<OptimizedCode, Global>;

/// The bodies whose expectations a newly linked class does not meet.
pub(super) fn broken_by_class(class: ClassRef) -> Vec<Arc<OptimizedCode>> {
    let supertypes = class.superclasses().chain(class.all_interfaces()).take_while(|_| class.is_concrete());
    supertypes.flat_map(|top| top.jit.dependents.broken(|expected| !expected.is_met_by(class))).collect()
}

impl Assumption<'_> {
    /// Registers `body` if this still holds. Whatever breaks it later finds the body.
    pub fn register(&self, cx: &Scope, body: &Arc<OptimizedCode>) -> bool {
        match *self {
            Self::Subtypes(top, expected) => {
                top.jit.dependents.add_if(body, expected, || expected.holds_below(top))
            }
            Self::Target { site, target } => {
                vm().jit.call_sites.add_if(body, Global::weak(site), || TARGET.get(cx, site) == Some(target))
            }
        }
    }
}
