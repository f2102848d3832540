//! Bets, and the checks that are made with or without them.
//!
//! A lost bet is recorded at the current instruction and not made there again, so recompiling converges.

use abi::body::Speculation;
use abi::runtime::RuntimeCall;
use ir::{Condition, Op, Value};

use super::frame::Frame;
use super::inlining::is_forced;
use super::merges::RARELY;
use super::{Ended, Parser, Step};
use crate::fold::Test;

/// The share of a check's runs that fail, where some have and the body has a handler for them.
const CAUGHT_SHARE: f32 = 0.01;

impl Parser<'_, '_, '_> {
    pub(super) fn may_bet(&self, bet: Speculation) -> bool {
        let is_passed_over =
            |frame: &&Frame| bet == Speculation::SegmentAccess && is_forced(&frame.unit.facts);
        let frame = self.frames.iter().rfind(|frame| !is_passed_over(frame)).unwrap_or(&self.frames[0]);
        self.context.request.may_speculate && !frame.unit.has_lost(frame.pc, bet)
    }

    pub(super) fn deoptimize<T>(&mut self, bet: Speculation) -> Step<T> {
        let site = self.site_before();
        self.folder.append(Op::Deoptimize(bet), None, &[], Some(site));
        Err(Ended)
    }

    /// Goes on if the test holds, and otherwise deoptimizes to before the current instruction.
    pub(super) fn guard(&mut self, condition: Condition, a: Value, b: Value, bet: Speculation) -> Step {
        match self.folder.test(condition, a, b) {
            Test::Known(true) => Ok(()),
            Test::Known(false) => self.deoptimize(bet),
            Test::Open(condition, a, b) => {
                let site = self.site_before();
                self.folder.append(Op::Guard(condition, bet), None, &[a, b], Some(site));
                Ok(())
            }
        }
    }

    /// Goes on if the test holds. Otherwise `thrower` is called, here or by the interpreter.
    pub(super) fn check(
        &mut self,
        (condition, a, b): (Condition, Value, Value),
        bet: Speculation,
        thrower: RuntimeCall,
        operands: &[Value],
    ) -> Step {
        if self.may_bet(bet) {
            return self.guard(condition, a, b, bet);
        }
        let frame = self.frame();
        let catcher = self.catching_level().filter(|_| frame.unit.has_lost(frame.pc, bet));
        let fork = self.fork(condition, a, b, 1.0 - if catcher.is_some() { CAUGHT_SHARE } else { RARELY });
        let _: Step = self.resume(fork.fails).and_then(|()| {
            if let Some((level, index)) = catcher.zip(thrower.shared_exception()) {
                self.throw_if_shared(level, index)?;
            }
            self.throw_by(thrower, operands)
        });
        self.resume(fork.holds)
    }

    pub(super) fn check_not_null(&mut self, object: Value) -> Step {
        if self.folder.is_non_null(object) {
            return Ok(());
        }
        let null = self.folder.null();
        self.check((Condition::Ne, object, null), Speculation::NotNull, RuntimeCall::ThrowNullPointer, &[])
    }

    /// The test of whether a value is anything but zero or null.
    pub(super) fn is_set(&mut self, value: Value) -> (Condition, Value, Value) {
        (Condition::Ne, value, self.folder.zero(self.folder.graph.kind(value)))
    }
}
