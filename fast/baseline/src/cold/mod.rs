//! The cold compiler: one pass that gives each instruction's template what is known by now, and counts
//! what the optimizer wants to know.

mod control;
mod linking;

use abi::body::{ColdBody, ColdTables};
use abi::frame::baseline as frame;
use abi::profile::{ENTRY_COUNT, ProfileLayout, SiteKind};
use abi::question::{MethodFacts, Oracle};
use abi::thread::{self, STACK_SLACK};
use abi::{BasicType, Kind, MethodId, Symbol, Target, object};
use classfile::bytecode::{Comparands, Instruction, decode};
use classfile::flow::Depths;
use classfile::{Code, Method};
use masm::Width::{W32, W64};
use masm::{Fence, Label, MacroAssembler, Mem, Sequences, Size, Width};

use crate::emitter::{Emitter, Registers, Tier};
use crate::stack::{Stack, Value};
use crate::templates::FieldAccess;

/// The labels of an instruction that branches lead to.
#[derive(Clone, Copy)]
struct Join {
    start: Label,
    /// For backward branches, which poll and count first.
    back_edge: Label,
}

struct Compiler<'a, M> {
    emitter: Emitter<M>,
    oracle: &'a mut dyn Oracle,
    facts: &'a MethodFacts,
    method: Method<'a>,
    code: Code<'a>,
    depths: Depths,
    /// The index of the instruction that is being compiled.
    pc: u32,
    joins: Vec<Option<Join>>,
    loop_headers: Vec<u32>,
    profile: ProfileLayout,
}

pub fn compile<M: MacroAssembler>(target: Target, oracle: &mut dyn Oracle) -> (ColdBody, ProfileLayout) {
    let facts = oracle.method(MethodId::ROOT);
    let method = facts.image.method(facts.index);
    let code = method.code().expect("only methods with bytecode are compiled");
    let stack = Stack::new::<M>(M::local(code.max_locals().into()), &[M::CLASS]);
    let mut compiler = Compiler::<M> {
        emitter: Emitter::new(target, Tier::Cold(0), stack),
        oracle,
        facts: &facts,
        method,
        code,
        depths: Depths::of(code),
        pc: 0,
        joins: vec![None; code.bytes().len()],
        loop_headers: Vec::new(),
        profile: ProfileLayout::default(),
    };
    let counted = compiler.prologue();
    compiler.body();
    compiler.finish(counted)
}

fn own_method() -> Mem {
    Mem::absolute(Symbol::Method(MethodId::ROOT), 0)
}

impl<M: MacroAssembler> Compiler<'_, M> {
    fn masm(&mut self) -> &mut M {
        &mut self.emitter.masm
    }

    fn frame_size(&self) -> u32 {
        frame::size(self.code.max_locals(), self.code.max_stack())
    }

    fn frame_end(&self) -> Mem {
        M::frame(-(self.frame_size() as i32))
    }

    /// Gives the place after the invocation is counted.
    fn prologue(&mut self) -> Label {
        let (shape, end) = (&self.facts.shape, self.frame_end());
        self.emitter.record_position();
        if self.frame_size() <= STACK_SLACK {
            self.emitter.receive_arguments(shape, self.frame_size());
        } else {
            let lowest = M::PRESERVED[0];
            self.emitter.receive_arguments(shape, frame::size(shape.slots() as u16, 0));
            self.masm().load_address(lowest, end);
            self.emitter.check_large_frame(lowest);
            self.masm().copy(W64, M::STACK, lowest);
        }
        let flags = self.method.flags();
        if flags.is_synchronized() {
            self.masm().store(Size::U64, M::frame(frame::LOCKED), 0);
        }
        self.emitter.count_invocation(own_method());
        let counted = self.masm().here();
        self.masm().add_to_memory(W32, Mem::absolute(Symbol::Profile, 4 * ENTRY_COUNT as i32), 1);
        if flags.is_synchronized() {
            let object = if flags.is_static() { self.mirror(self.facts.class) } else { M::local(0) };
            self.emitter.lock_method(|masm, dst| masm.load(Size::U64, dst, object));
        }
        counted
    }

    fn body(&mut self) {
        let bytes = self.code.bytes();
        let (mut next, mut is_reached) = (0, true);
        while (next as usize) < bytes.len() {
            self.move_to(next);
            let mut instruction;
            (instruction, next) = decode(bytes, self.pc);
            let Some(depth) = self.depths.at(self.pc) else { continue };
            if self.depths.is_target(self.pc) {
                self.begin_join(depth, is_reached);
            }
            self.emitter.begin_instruction();
            if let Instruction::Compare(kind, unordered) = instruction
                && let (Instruction::If(Comparands::IntWithZero, condition, target), after) =
                    decode(bytes, next)
                && !self.depths.is_target(next)
            {
                self.move_to(next);
                let test = self.emitter.pop_fused_test(kind, unordered, condition);
                self.branch(test, target);
                (instruction, next) = (Instruction::Nop, after);
            }
            self.instruction(instruction);
            is_reached = instruction.falls_through();
        }
    }

    fn move_to(&mut self, pc: u32) {
        (self.pc, self.emitter.tier) = (pc, Tier::Cold(pc));
    }

    fn profile_site(&mut self, kind: SiteKind) -> Mem {
        Mem::absolute(Symbol::Profile, self.profile.add(self.pc, kind))
    }

    fn instruction(&mut self, instruction: Instruction<'_>) {
        use Instruction as I;
        if !matches!(instruction, I::Nop | I::Const(_) | I::Load(..) | I::Store(..) | I::Shuffle(_)) {
            self.emitter.record_position();
        }
        match instruction {
            I::Ldc(index) => self.load_constant(index),
            I::Load(kind, local) => self.emitter.stack.push(kind, Value::Local(Width::of(kind), local)),
            I::Store(kind, local) => {
                let value = self.emitter.pop(kind);
                self.emitter.save_copies_of(local);
                self.emitter.store_source(Width::of(kind), M::local(local.into()), value);
            }
            I::Increment { local, delta } => {
                self.emitter.save_copies_of(local);
                self.masm().add_to_memory(W32, M::local(local.into()), delta.into());
            }
            I::ArrayStore(element) => {
                let site = (element == BasicType::Reference).then(|| self.profile_site(SiteKind::Types));
                self.emitter.store_element(element, None, site);
            }
            I::If(comparands, condition, target) => {
                let test = self.emitter.pop_test(comparands, condition);
                self.branch(test, target);
            }
            I::Goto(target) => {
                self.emitter.save_all();
                self.go_to(target);
            }
            I::Switch(switch) => self.switch(switch),
            I::Return(result) => self.leave_method(result),
            I::GetStatic(index) => self.field(FieldAccess { is_static: true, is_store: false }, index),
            I::PutStatic(index) => self.field(FieldAccess { is_static: true, is_store: true }, index),
            I::GetField(index) => self.field(FieldAccess { is_static: false, is_store: false }, index),
            I::PutField(index) => self.field(FieldAccess { is_static: false, is_store: true }, index),
            I::Invoke(kind, index) => self.invoke(Some(kind), index),
            I::InvokeDynamic(index) => self.invoke(None, index),
            I::New(index) => self.new_instance(index),
            I::NewArray(ty) => {
                self.emitter.new_array(Symbol::PrimitiveArray(ty).into(), object::size_shift(ty))
            }
            I::NewReferenceArray(index) => self.new_reference_array(index),
            I::NewMultiArray { class, dimensions } => {
                let (entry, lengths) =
                    (self.link_entry(class), self.emitter.stack.below_top(usize::from(dimensions) - 1));
                let array = self.emitter.new_multi_array(entry, i32::from(dimensions).into(), lengths);
                self.emitter.stack.discard(dimensions.into());
                self.emitter.stack.push_register(Kind::Reference, array);
            }
            I::CheckCast(index) => {
                let (class, site) = (self.checked_class(index), self.profile_site(SiteKind::Types));
                self.emitter.check_cast(class, Some(site));
            }
            I::InstanceOf(index) => {
                let (class, site) = (self.checked_class(index), self.profile_site(SiteKind::Types));
                self.emitter.instance_of(class, Some(site));
            }
            _ => self.emitter.plain_instruction(instruction),
        }
    }

    fn leave_method(&mut self, result: Option<Kind>) {
        if self.method.flags().is_synchronized() {
            self.emitter.unlock_method();
        }
        if let Some((kind, ty)) = result.zip(self.method.result()) {
            self.emitter.pop_result(kind);
            if kind == Kind::Int {
                self.emitter.narrow(ty, M::RESULT, M::RESULT);
            }
        } else if self.method.is_constructor() {
            self.masm().fence(Fence::StoreStore);
        }
        self.emitter.return_to_caller();
    }

    /// A transfer target, which runs `prepare` and goes on at `start`.
    fn transfer_target(&mut self, start: Label, prepare: impl FnOnce(&mut M)) -> Label {
        let (end, masm) = (self.frame_end(), self.masm());
        let target = masm.here();
        masm.load_address(M::STACK, end);
        prepare(masm);
        masm.jump(start);
        target
    }

    /// A transfer target for each of these instructions.
    fn entries(&mut self, indexes: Vec<u32>, prepare: impl Fn(&mut M)) -> Vec<(u32, Label)> {
        let entry = |index| {
            let start = self.join(index).start;
            (index, self.transfer_target(start, &prepare))
        };
        indexes.into_iter().map(entry).collect()
    }

    fn finish(mut self, counted: Label) -> (ColdBody, ProfileLayout) {
        self.emitter.emit_detours();
        let resume_entry = self.transfer_target(counted, |_| {});
        let mut handlers: Vec<_> = self.code.handlers().map(|entry| entry.handler).collect();
        handlers
            .retain(|&handler| self.joins[handler as usize].is_some() && self.depths.at(handler) == Some(1));
        handlers.sort_unstable();
        handlers.dedup();
        let exception = self.emitter.stack.slot(0);
        let handlers =
            self.entries(handlers, |masm| masm.store(Size::U64, exception, M::thread(thread::RESULT)));
        let loop_headers = std::mem::take(&mut self.loop_headers);
        let loop_entries = self.entries(loop_headers, |_| {});

        let Emitter { masm, positions, returning_calls, .. } = self.emitter;
        let assembled = masm.finish();
        let by_index = |entries: Vec<(u32, Label)>| {
            entries.into_iter().map(|(index, at)| (index, assembled.offset(at))).collect()
        };
        let mut positions: Vec<_> =
            positions.into_iter().map(|(at, index)| (assembled.offset(at), index)).collect();
        // Of instructions that start at one offset, all but the last have no code.
        positions.dedup_by(|later, earlier| {
            let is_empty = later.0 == earlier.0;
            if is_empty {
                *earlier = *later;
            }
            is_empty
        });
        positions.shrink_to_fit();
        let tables = ColdTables {
            positions,
            handlers: by_index(handlers),
            loop_entries: by_index(loop_entries),
            resume_entry: assembled.offset(resume_entry),
            returning_calls: returning_calls.into_iter().map(|at| assembled.offset(at)).collect(),
        };
        (ColdBody { code: assembled.code, tables }, self.profile)
    }
}
