//! What every template needs: registers, the frame, and calls of the runtime.

use abi::frame::baseline as frame;
use abi::runtime::RuntimeCall;
use abi::{Symbol, Target};
use masm::BinaryOp::Sub;
use masm::Width::W64;
use masm::{Cond, Label, MacroAssembler, Mem, Operand, Reg, Sequences, Size, Width};
use smallvec::SmallVec;

use crate::stack::Stack;
use crate::stubs::Routine;

/// The registers with fixed jobs. C functions preserve them all.
pub trait Registers: MacroAssembler {
    /// In the interpreter: the address of the current instruction.
    const PC: Reg = Self::PRESERVED[0];
    /// In the interpreter: the address of the first free slot of the operand stack.
    const TOP: Reg = Self::PRESERVED[1];
    /// In the interpreter: the class's link table.
    const LINKS: Reg = Self::PRESERVED[2];
    /// In the interpreter: the address of the method's first instruction.
    const CODE: Reg = Self::PRESERVED[3];

    /// While a call is being made: its `CallLink`.
    const CALL_LINK: Reg = Self::PC;
    /// While a call is being made: a class that the receiver must be a subtype of.
    const BOUND: Reg = Self::LINKS;
    /// The class of a call's receiver, and in cold code any class that is being profiled.
    const CLASS: Reg = Self::CODE;

    fn frame(offset: i32) -> Mem {
        Mem::at(Self::FRAME, offset)
    }

    fn local(index: u32) -> Mem {
        Self::frame(frame::slot(index))
    }
}

impl<M: MacroAssembler> Registers for M {}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Tier {
    Interpreter,
    /// With the index of the instruction that is being compiled.
    Cold(u32),
}

type Arguments = SmallVec<[(Width, Operand); 2]>;

/// Rarely run code, which goes after all the rest.
struct Detour {
    entry: Label,
    tier: Tier,
    action: Action,
}

enum Action {
    Throw(RuntimeCall, Arguments),
    Call { callee: Symbol, arguments: Arguments, result: Option<Reg>, back: Label },
    Link { dst: Reg, back: Label },
    ProfileClass { site: Mem, back: Label },
}

pub struct Emitter<M> {
    pub masm: M,
    pub tier: Tier,
    pub stack: Stack,
    detours: Vec<Detour>,
    /// In cold code: where each instruction's code starts, and where runtime calls return.
    pub positions: Vec<(Label, u32)>,
    pub returning_calls: Vec<Label>,
}

impl<M: MacroAssembler> Emitter<M> {
    pub fn new(target: Target, tier: Tier, stack: Stack) -> Self {
        let masm = M::new(target);
        let (detours, positions) = (Vec::with_capacity(16), Vec::with_capacity(64));
        Self { masm, tier, stack, detours, positions, returning_calls: Vec::with_capacity(16) }
    }

    pub fn is_interpreter(&self) -> bool {
        self.tier == Tier::Interpreter
    }

    /// Lets the runtime know which instruction the following code belongs to. The interpreter leaves its
    /// index in `SCRATCH`.
    pub fn record_position(&mut self) {
        match self.tier {
            Tier::Interpreter => {
                self.masm.binary(Sub, W64, M::SCRATCH, M::PC, M::CODE);
                self.masm.store(Size::U32, M::frame(frame::BYTECODE_INDEX), M::SCRATCH);
            }
            Tier::Cold(index) if self.positions.last().is_some_and(|&(_, last)| last == index) => {}
            Tier::Cold(index) => self.positions.push((self.masm.here(), index)),
        }
    }

    /// Calls the runtime, or a routine that may. The operand stack is saved, and references in
    /// registers are stale afterwards.
    pub fn call(&mut self, callee: Symbol, arguments: &[(Width, Operand)], result: Option<Reg>) {
        self.record_position();
        self.masm.runtime_arguments(arguments);
        self.masm.call(callee);
        self.returning_calls.push(self.masm.here());
        if let Some(result) = result {
            self.masm.load_runtime_result(result);
        }
    }

    pub fn throw(&mut self, call: RuntimeCall, arguments: &[(Width, Operand)]) {
        self.record_position();
        self.masm.call_runtime(call, arguments);
    }

    fn detour(&mut self, action: Action) -> Label {
        let entry = self.masm.label();
        self.detours.push(Detour { entry, tier: self.tier, action });
        entry
    }

    /// A label at which the current instruction throws.
    pub fn throwing(&mut self, call: RuntimeCall, arguments: &[(Width, Operand)]) -> Label {
        self.detour(Action::Throw(call, arguments.into()))
    }

    /// Emits `fast`, which may branch to the label that it is given to [`call`](Self::call) instead.
    pub fn or_call(
        &mut self,
        callee: Symbol,
        arguments: &[(Width, Operand)],
        result: Option<Reg>,
        fast: impl FnOnce(&mut M, Label),
    ) {
        let back = self.masm.label();
        let slow = self.detour(Action::Call { callee, arguments: arguments.into(), result, back });
        fast(&mut self.masm, slow);
        self.masm.bind(back);
    }

    /// Emits `fast`, which leaves in `dst` what `RuntimeCall::Link` would give, or branches to have it called.
    pub fn or_link(&mut self, dst: Reg, fast: impl FnOnce(&mut M, Label)) {
        let back = self.masm.label();
        let unlinked = self.detour(Action::Link { dst, back });
        fast(&mut self.masm, unlinked);
        self.masm.bind(back);
    }

    pub fn check_null(&mut self, object: Reg) {
        let null = self.throwing(RuntimeCall::ThrowNullPointer, &[]);
        self.masm.branch(Cond::Eq, W64, object, 0, null);
    }

    /// Precedes an access near the start of `object`. In cold code the access itself is the check.
    pub fn guard_access(&mut self, object: Reg) {
        if self.is_interpreter() {
            self.check_null(object);
        }
    }

    /// Loads the class word of an object that is not null, and counts it at the profile site.
    pub fn profiled_class(&mut self, object: Reg, site: Option<Mem>) -> Reg {
        let class = if self.is_interpreter() { self.temp() } else { M::CLASS };
        self.masm.load_class(class, object);
        if let Some(site) = site {
            let back = self.masm.label();
            let other = self.detour(Action::ProfileClass { site, back });
            self.masm.profile_row(site, 0, class, other);
            self.masm.bind(back);
        }
        class
    }

    /// Branches if `object` is null, and counts that at the profile site.
    pub fn branch_if_null(&mut self, object: Reg, site: Option<Mem>, null: Label) {
        let Some(site) = site else { return self.masm.branch(Cond::Eq, W64, object, 0, null) };
        let present = self.masm.label();
        self.masm.branch(Cond::Ne, W64, object, 0, present);
        self.masm.profile_null(site);
        self.masm.jump(null);
        self.masm.bind(present);
    }

    pub fn emit_detours(&mut self) {
        for Detour { entry, tier, action } in std::mem::take(&mut self.detours) {
            self.tier = tier;
            self.masm.bind(entry);
            match action {
                Action::Throw(call, arguments) => self.throw(call, &arguments),
                Action::Call { callee, arguments, result, back } => {
                    self.call(callee, &arguments, result);
                    self.masm.jump(back);
                }
                Action::Link { dst, back } => {
                    // The interpreter has the index there once it has recorded it.
                    if let Tier::Cold(index) = tier {
                        self.masm.constant(M::SCRATCH, index.into());
                    }
                    self.call(Routine::Link.symbol(), &[], Some(dst));
                    self.masm.jump(back);
                }
                Action::ProfileClass { site, back } => {
                    self.masm.load_address(M::SCRATCH, site);
                    self.masm.call(Routine::ProfileClass.symbol());
                    self.masm.jump(back);
                }
            }
        }
    }
}
