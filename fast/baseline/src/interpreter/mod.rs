//! Generates the interpreter: a handler per opcode, each of which ends by jumping to the next one's.

mod control;
mod frames;
mod instructions;

use abi::{BasicType, Symbol, Target};
use classfile::bytecode::{opcode, try_decode};
use masm::BinaryOp::Add;
use masm::Width::W64;
use masm::{Label, MacroAssembler, Mem, Reg, Sequences, Size};

use crate::emitter::{Emitter, Registers, Tier};
use crate::stack::Stack;
use crate::stubs::RESULTS;

/// A handler sees so many saved slots below `TOP`, which is more than any pops.
const DEPTH: usize = 8;

/// The places where the interpreter is entered.
#[derive(Clone, Copy)]
pub struct Entries {
    pub interpret: Label,
    pub resume_entry: Label,
    pub reexecute: Label,
    pub handler: Label,
    pub rethrow: Label,
    pub invoke: [Label; RESULTS.len()],
    pub after_call: [Label; RESULTS.len()],
    pub end: Label,
}

pub struct Interpreter<M> {
    emitter: Emitter<M>,
    /// The handlers' addresses, by opcode.
    handlers: Label,
    /// The class words of the primitive arrays, by `BasicType`.
    array_classes: Label,
    /// Where a backward branch goes once it has set `PC`.
    back_edge: Label,
    tables: Vec<(Label, Vec<Label>)>,
}

impl<M: MacroAssembler> Interpreter<M> {
    pub fn generate(target: Target) -> (M, Entries) {
        let stack = Stack::new::<M>(Mem::at(M::TOP, 8 * DEPTH as i32), &[M::PC, M::TOP, M::LINKS, M::CODE]);
        let mut emitter = Emitter::<M>::new(target, Tier::Interpreter, stack);
        let [handlers, array_classes, back_edge] = std::array::from_fn(|_| emitter.masm.label());
        let mut this = Self { emitter, handlers, array_classes, back_edge, tables: Vec::new() };

        let entries = this.entries();
        this.take_back_edge();
        let handlers = this.by_opcode(|opcode| vec![opcode]);
        this.tables.push((this.handlers, handlers));
        this.emitter.emit_detours();

        let mut masm = this.emitter.masm;
        // The last detour may end with a call, whose return address must be in the range.
        masm.trap();
        masm.bind(entries.end);
        for (table, targets) in this.tables {
            masm.jump_table(table, targets);
        }
        masm.bind(this.array_classes);
        for ty in BasicType::ALL.into_iter().filter(|&ty| ty != BasicType::Reference) {
            masm.buffer().address(Symbol::PrimitiveArray(ty).into(), 0);
        }
        (masm, entries)
    }

    /// A handler for each byte that makes `prefix` the start of an instruction.
    fn by_opcode(&mut self, prefix: impl Fn(u8) -> Vec<u8>) -> Vec<Label> {
        let invalid = self.masm().here();
        self.masm().trap();
        let handler = |opcode| {
            // The operands do not matter, but must be well-formed.
            let mut sample = prefix(opcode);
            let is_prefix = sample == [opcode::WIDE];
            sample.extend((opcode == opcode::NEWARRAY).then_some(4));
            sample.resize(20, 0);
            let decoded = try_decode(&sample, 0);
            if decoded.is_none() && !is_prefix {
                return invalid;
            }
            let start = self.start_handler();
            match decoded {
                Some((instruction, length)) => self.instruction(instruction, sample[0], length as i32),
                None => self.wide(),
            }
            start
        };
        (0..=opcode::JSR_W).map(handler).collect()
    }

    fn wide(&mut self) {
        let table = self.masm().label();
        let opcode = self.operand(Size::U8, 1);
        self.masm().jump_through(Mem::absolute(table, 0), opcode);
        let handlers = self.by_opcode(|opcode| vec![opcode::WIDE, opcode]);
        self.tables.push((table, handlers));
    }

    fn masm(&mut self) -> &mut M {
        &mut self.emitter.masm
    }

    fn start_handler(&mut self) -> Label {
        self.emitter.stack.reset(DEPTH);
        self.masm().buffer().align(16);
        self.masm().here()
    }

    /// Goes to one of several continuations, each of which starts from the present state.
    fn cases<T>(
        &mut self,
        index: Reg,
        cases: impl IntoIterator<Item = T>,
        mut emit: impl FnMut(&mut Self, T),
    ) {
        let (table, before) = (self.masm().label(), self.emitter.stack.clone());
        self.masm().jump_through(Mem::absolute(table, 0), index);
        let case = |case| {
            self.emitter.stack = before.clone();
            let start = self.masm().here();
            emit(self, case);
            start
        };
        let targets = cases.into_iter().map(case).collect();
        self.tables.push((table, targets));
    }

    /// Loads the part of the instruction at `offset`, extended to 64 bits.
    fn operand(&mut self, size: Size, offset: i32) -> Reg {
        let (register, mem) = (self.emitter.temp(), Mem::at(M::PC, offset));
        match size {
            Size::I8 | Size::U8 => self.masm().load(size, register, mem),
            _ => self.masm().load_big_endian(size, register, mem),
        }
        register
    }

    /// Saves the operand stack and moves `TOP` to match it.
    fn commit(&mut self) {
        self.emitter.save_all();
        let bytes = 8 * (DEPTH as i32 - self.emitter.stack.depth() as i32);
        if bytes != 0 {
            self.masm().binary(Add, W64, M::TOP, M::TOP, bytes);
        }
        self.emitter.stack.reset(DEPTH);
    }

    /// Goes to the instruction that is `length` bytes on.
    fn dispatch(&mut self, length: i32) {
        self.commit();
        let (handlers, masm) = (Mem::absolute(self.handlers, 0), self.masm());
        masm.load(Size::U8, M::SCRATCH, Mem::at(M::PC, length));
        if length != 0 {
            masm.binary(Add, W64, M::PC, M::PC, length);
        }
        masm.jump_through(handlers, M::SCRATCH);
    }
}
