//! Operations that throw, and the way from them to handlers, across inlined frames.

use abi::body::{Resume, Speculation};
use abi::runtime::RuntimeCall;
use abi::{Kind, Symbol, method, object};
use ir::{Access, Alias, Binary, Op, Order, Site, SiteId, StateId, Storage, Unwind, Value};

use super::{Ended, Parser, Step};

/// The share of a call's runs that throw, where some have.
const THROWING_SHARE: f32 = 0.002;

impl Parser<'_, '_, '_> {
    /// The innermost of the first `levels` frames that an exception has business in.
    fn covering_level(&self, levels: usize) -> Option<usize> {
        self.frames[..levels].iter().rposition(|frame| frame.is_covered())
    }

    fn expects_exception(&self, level: usize) -> bool {
        let frame = &self.frames[level];
        !self.context.request.may_speculate || frame.unit.has_lost(frame.pc, Speculation::NoException)
    }

    /// The frame whose compiled handlers an exception from the current instruction goes to first.
    pub(super) fn catching_level(&self) -> Option<usize> {
        self.covering_level(self.frames.len()).filter(|&level| self.expects_exception(level))
    }

    fn add_site(&mut self, state: StateId, resume: Resume, unwind: Unwind) -> SiteId {
        self.folder.graph.sites.push(Site::new(state, resume, unwind))
    }

    /// A site that leaves any exception to the interpreter.
    pub(super) fn quiet_site(&mut self, state: StateId, resume: Resume) -> SiteId {
        let is_covered = resume != Resume::Entry && self.covering_level(self.frames.len()).is_some();
        self.add_site(state, resume, if is_covered { Unwind::Deoptimize } else { Unwind::Propagate })
    }

    /// Unlocks what the synchronized method at `level` has locked. That fails only after unbalanced bytecode.
    pub(super) fn unlock_method(&mut self, level: usize, object: Value, state: StateId) {
        let unwind =
            if self.covering_level(level).is_some() { Unwind::Deoptimize } else { Unwind::Propagate };
        let site = self.add_site(state, Resume::Reexecute, unwind);
        self.folder.append(Op::Unlock, None, &[object], Some(site));
    }

    /// Appends a node that may throw, after which the current instruction can start again.
    pub(super) fn attempt(&mut self, op: Op, kind: Option<Kind>, inputs: &[Value]) -> Value {
        let (frame, graph) = self.frame_and_graph();
        let state = frame.state_before(graph);
        self.append_throwing(op, kind, inputs, (state, Resume::Reexecute), THROWING_SHARE)
    }

    /// Appends the call that the current invoke makes.
    pub(super) fn append_call(&mut self, kind: Option<Kind>, inputs: &[Value]) -> Value {
        let (frame, graph) = self.frame_and_graph();
        let state = frame.state_at(graph, frame.pc);
        self.budget.yield_points += 1;
        self.append_throwing(Op::Call(0), kind, inputs, (state, Resume::AfterCall), THROWING_SHARE)
    }

    /// Calls a runtime function that always throws.
    pub(super) fn throw_by<T>(&mut self, thrower: RuntimeCall, operands: &[Value]) -> Step<T> {
        let (frame, graph) = self.frame_and_graph();
        let state = frame.state_before(graph);
        self.append_throwing(Op::Runtime(thrower), None, operands, (state, Resume::Reexecute), 1.0);
        self.folder.append(Op::Unreachable, None, &[], None);
        Err(Ended)
    }

    /// Jumps to the handlers at `level` with a shared exception, if the current method has come to throw those.
    /// The code asks as it runs, so each process starts with full exceptions, even in cached code.
    pub(super) fn throw_if_shared(&mut self, level: usize, index: usize) -> Step {
        let [method, root] =
            [Symbol::Method(self.frame().unit.id), Symbol::SharedExceptions].map(|it| self.folder.symbol(it));
        let traits = Access::at(Storage::U8, method::TRAITS, Alias::Vm).ordered(Order::Acquire);
        let traits = self.load(traits, &[method]);
        let shares = self.folder.binary_with(Binary::And, traits, method::traits::SHARES_EXCEPTIONS.into());
        let (condition, a, b) = self.is_set(shares);
        let fork = self.fork(condition, a, b, 0.9);
        let _: Step = self.resume(fork.holds).and_then(|()| {
            let all = self.load(Access::at(Storage::Root, 0, Alias::Vm), &[root]);
            let offset = object::ARRAY_ELEMENTS + ((index as i32) << Storage::Reference.size_shift());
            let exception = self.load(Access::at(Storage::Reference, offset, Alias::Vm), &[all]);
            self.folder.declare_non_null(exception);
            self.unwind(level, exception)
        });
        self.resume(fork.fails)
    }

    fn append_throwing(
        &mut self,
        op: Op,
        kind: Option<Kind>,
        inputs: &[Value],
        (state, resume): (StateId, Resume),
        throwing_share: f32,
    ) -> Value {
        self.safepoints += 1;
        let Some(level) = self.catching_level() else {
            let site = self.quiet_site(state, resume);
            return self.folder.append(op, kind, inputs, Some(site));
        };
        let site = self.add_site(state, resume, Unwind::Land);
        let value = self.folder.append(op, kind, inputs, Some(site));
        let (returned, thrown) =
            (self.add_successor(1.0 - throwing_share), self.add_successor(throwing_share));
        self.folder.append(Op::Catch, None, &[], None);
        self.folder.enter(thrown);
        let exception = self.folder.append(Op::Exception, Some(Kind::Reference), &[], None);
        self.folder.declare_non_null(exception);
        let _: Step = self.unwind(level, exception);
        self.folder.enter(returned);
        value
    }

    pub(super) fn throw(&mut self, exception: Value) -> Step {
        self.check_not_null(exception)?;
        let level = self.frames.len() - 1;
        self.pass_on(level + 1, exception, level, self.frame().locked)
    }

    /// Offers the exception to the first `levels` frames. If it is left to the runtime, that sees it thrown
    /// in the frame at `from`, which still holds `locked`.
    fn pass_on(&mut self, levels: usize, exception: Value, from: usize, locked: Value) -> Step {
        match self.covering_level(levels) {
            Some(level) if self.expects_exception(level) => self.unwind(level, exception),
            Some(_) => self.rethrow(exception, from, locked, Unwind::Deoptimize),
            None => self.rethrow(exception, from, locked, Unwind::Propagate),
        }
    }

    fn rethrow(&mut self, exception: Value, level: usize, locked: Value, unwind: Unwind) -> Step {
        let state = self.frames[level].state_for_throw(&mut self.folder.graph, locked);
        let site = self.add_site(state, Resume::Reexecute, unwind);
        self.folder.append(Op::Runtime(RuntimeCall::Throw), None, &[exception], Some(site));
        self.folder.append(Op::Unreachable, None, &[], None);
        Err(Ended)
    }

    /// Tries the handlers of the frame at `level`, then leaves that frame.
    fn unwind(&mut self, level: usize, exception: Value) -> Step {
        let frame = &self.frames[level];
        let (unit, pc, locked) = (frame.unit.clone(), frame.pc, frame.locked);
        for handler in unit.blocks.covering(pc) {
            let mut rest = None;
            if let Some(index) = handler.catch_type {
                let Some(class) = self.oracle().resolve_class(unit.facts.class, index) else {
                    // Only the interpreter's unwinder can load the class.
                    return self.rethrow(exception, level, locked, Unwind::Deoptimize);
                };
                let class = self.folder.class_word(class);
                let (condition, a, b) = self.is_instance(exception, class);
                let fork = self.fork(condition, a, b, 0.9);
                rest = fork.fails;
                if self.resume(fork.holds).is_err() {
                    continue;
                }
            }
            let frame = &self.frames[level];
            let mut slots = frame.live_slots(handler.handler, frame.locals);
            slots.push(exception);
            self.arrive(level, frame.route.successor(frame.stop, handler.handler), slots);
            self.resume(rest)?;
        }
        if locked != Value::NONE {
            let state = self.frames[level].state_for_throw(&mut self.folder.graph, Value::NONE);
            self.unlock_method(level, locked, state);
        }
        self.pass_on(level, exception, level, Value::NONE)
    }
}
