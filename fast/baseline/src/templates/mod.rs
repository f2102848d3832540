//! What each instruction does, for both tiers.
//!
//! A template that can come back from the runtime first saves the operand stack, since the collector
//! looks for references in the slots. One that can only throw need not.

mod arithmetic;
mod arrays;
mod calls;
mod conditions;
mod fields;
mod objects;

use abi::Kind;
use abi::runtime::RuntimeCall;
use classfile::bytecode::{Instruction, Literal};
use masm::Width::{W32, W64};
use masm::{Cond, MacroAssembler, Mem, Order, Reg, Sequences, Size};

pub use calls::select_method;
pub use conditions::Test;
pub use fields::FieldAccess;
pub use objects::ClassOperand;

use crate::emitter::Emitter;
use crate::stack::Value;

/// Loads a link entry, or a half of one. What is reached through its address needs no fence on either ISA. An
/// entry that `shows_initialization` of a class stands for all that the initializer did.
fn load_link<M: MacroAssembler>(masm: &mut M, size: Size, dst: Reg, entry: Mem, shows_initialization: bool) {
    masm.ordered_load(if shows_initialization { Order::Acquire } else { Order::Plain }, |masm| {
        masm.load(size, dst, entry)
    });
}

impl<M: MacroAssembler> Emitter<M> {
    /// The instructions that have no operands in the bytecode, no profile and no successor but the next.
    pub fn plain_instruction(&mut self, instruction: Instruction<'_>) {
        match instruction {
            Instruction::Nop => {}
            Instruction::Const(literal) => self.push_literal(literal),
            Instruction::Shuffle(shuffle) => self.shuffle(shuffle),
            Instruction::Binary(kind, op) => self.binary(kind, op),
            Instruction::Negate(kind) => self.negate(kind),
            Instruction::Convert { from, to } => self.convert(from, to),
            Instruction::Compare(kind, unordered) => self.compare(kind, unordered),
            Instruction::ArrayLoad(element) => self.load_element(element),
            Instruction::ArrayLength => self.array_length(),
            Instruction::MonitorEnter | Instruction::MonitorExit => {
                self.monitor(instruction == Instruction::MonitorEnter);
            }
            Instruction::Throw => {
                let exception = self.pop_operand(Kind::Reference);
                self.throw(RuntimeCall::Throw, &[(W64, exception)]);
            }
            _ => unreachable!("each tier has its own way to the template of {instruction:?}"),
        }
    }

    pub fn push_literal(&mut self, literal: Literal) {
        let bits = match literal {
            Literal::Null => 0,
            Literal::Int(value) => value.into(),
            Literal::Long(value) => value,
            Literal::Float(value) => (value.to_bits() as i32).into(),
            Literal::Double(value) => value.to_bits() as i64,
        };
        self.stack.push(literal.kind(), Value::Constant(bits));
    }

    /// `ldc` and its kin, through the constant's link entry.
    pub fn load_constant(&mut self, kind: Kind, entry: Mem) {
        self.save_all();
        let cell = self.temp();
        self.or_link(cell, |masm, unlinked| {
            load_link(masm, Size::U32, cell, entry, false);
            masm.branch(Cond::Eq, W32, cell, 0, unlinked);
        });
        self.masm.load(Size::U64, cell, Mem::at(cell, 0));
        self.stack.push_register(kind, cell);
    }
}
