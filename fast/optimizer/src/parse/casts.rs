//! Type tests.

use abi::body::Speculation;
use abi::profile::Observed;
use abi::runtime::RuntimeCall;
use abi::{ClassId, Kind};
use classfile::AccessFlags;
use ir::{Condition, Op, Value};

use super::frame::Arms;
use super::{Parser, Step};
use crate::fold::Bound;

impl Parser<'_, '_, '_> {
    pub(super) fn is_interface(&mut self, class: ClassId) -> bool {
        AccessFlags::from_bits_retain(self.oracle().class(class).access_flags).is_interface()
    }

    /// Notes that from here on `value` is null or of a subtype of `class`.
    pub(super) fn bound_by(&mut self, value: Value, class: ClassId) {
        if !self.is_interface(class) {
            let is_exact = self.oracle().class(class).is_exact;
            self.folder.refine_class(value, Bound { class, is_exact });
        }
    }

    /// The test of whether an object, which is not null, is of a subtype of the class with this word.
    pub(super) fn is_instance(&mut self, object: Value, class: Value) -> (Condition, Value, Value) {
        let actual = self.class_word_of(object);
        let is_subtype = self.folder.add(Op::IsSubtype(None), Kind::Int, &[actual, class]);
        self.is_set(is_subtype)
    }

    /// Whether it is known that a cast of `value` to the class with this word succeeds.
    pub(super) fn always_passes(&mut self, value: Value, class: Value) -> bool {
        let Some(class) = self.folder.named_class(class) else { return false };
        let facts = self.oracle().class(class);
        facts.is_boot && *facts.name == *b"java/lang/Object"
            || self.folder.class_of(value).is_some_and(|bound| self.oracle().is_subtype(bound.class, class))
    }

    /// Forks on whether the current instruction's operand is null, unless the profile allows a bet.
    /// Gives the blocks for an object and for null.
    fn fork_on_null(&mut self, value: Value) -> Step<super::merges::Fork> {
        let (seen, (condition, a, b)) = (self.seen(), self.is_set(value));
        if seen.is_never_null && self.may_bet(Speculation::NotNull) {
            self.guard(condition, a, b, Speculation::NotNull)?;
        }
        Ok(self.fork(condition, a, b, 1.0 - seen.null_share))
    }

    pub(super) fn unless_null(&mut self, value: Value, check: impl FnOnce(&mut Self) -> Step) -> Step {
        let (fork, mut arms) = (self.fork_on_null(value)?, Arms::new());
        self.build_arm(&mut arms, fork.holds, |parser| check(parser).map(|()| Value::NONE));
        self.build_arm(&mut arms, fork.fails, |_| Ok(Value::NONE));
        self.join(&arms).map(drop)
    }

    /// Bets that an object, which is not null, is of the only class that the profile has seen. That test is
    /// the cheapest, and lets later calls on the object be inlined.
    fn bet_on_class(&mut self, object: Value) -> Step {
        let known = self.folder.class_of(object);
        if let Some(class) = self.seen().only_class
            && known.is_none_or(|bound| !bound.is_exact && self.oracle().is_subtype(class, bound.class))
            && self.may_bet(Speculation::ReceiverClass)
        {
            let (actual, expected) = (self.class_word_of(object), self.folder.class_word(class));
            self.guard(Condition::Eq, actual, expected, Speculation::ReceiverClass)?;
        }
        Ok(())
    }

    /// The class that the current instruction tests for, if it is loaded. If not, there is usually no
    /// instance of it either, and the operand is bet to be null.
    fn tested_class(&mut self, index: u16, value: Value) -> Step<Option<Value>> {
        self.count_type(value);
        let from = self.frame().unit.facts.class;
        let class = self.oracle().resolve_class(from, index);
        if class.is_none() && self.may_bet_on_unlinked() {
            let null = self.folder.null();
            self.guard(Condition::Eq, value, null, Speculation::Unlinked)?;
        }
        Ok(class.map(|class| self.folder.class_word(class)))
    }

    pub(super) fn check_cast(&mut self, index: u16) -> Step<Value> {
        let value = self.pop(Kind::Reference);
        let known = self.tested_class(index, value)?;
        if known.is_some_and(|class| self.always_passes(value, class)) {
            return Ok(value);
        }
        self.unless_null(value, |parser| {
            let class = parser.class_at(index)?;
            parser.bet_on_class(value)?;
            let test = parser.is_instance(value, class);
            parser.check(test, Speculation::Subtype, RuntimeCall::ThrowClassCast, &[value, class])
        })?;
        if let Some(class) = known.and_then(|class| self.folder.named_class(class)) {
            self.bound_by(value, class);
        }
        Ok(value)
    }

    pub(super) fn instance_of(&mut self, index: u16) -> Step {
        let value = self.pop(Kind::Reference);
        let known = self.tested_class(index, value)?;
        if known.is_some_and(|class| self.always_passes(value, class)) {
            let test = self.is_set(value);
            let is_object = self.truth(test);
            self.push(is_object);
            return Ok(());
        }
        let (fork, mut arms) = (self.fork_on_null(value)?, Arms::new());
        self.build_arm(&mut arms, fork.holds, |parser| {
            let class = parser.class_at(index)?;
            if parser.is_worth_a_class_test(class) {
                parser.bet_on_class(value)?;
            }
            let test = parser.is_instance(value, class);
            Ok(parser.truth(test))
        });
        self.build_arm(&mut arms, fork.fails, |parser| Ok(parser.folder.int(0)));
        self.deliver(arms)
    }

    /// A test for a final class is a class test already, and one that has always failed teaches little.
    fn is_worth_a_class_test(&mut self, class: Value) -> bool {
        let (Some(class), unit) = (self.folder.named_class(class), self.unit()) else { return false };
        let Some(Observed::Types { classes, .. }) = unit.observed(self.frame().pc) else { return false };
        !self.oracle().class(class).is_exact
            && (self.is_interface(class)
                || classes.iter().all(|&(seen, _)| self.oracle().is_subtype(seen, class)))
    }
}
