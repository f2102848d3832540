//! What each bytecode does to the frame and the graph.

use abi::Kind;
use classfile::bytecode::{Instruction, Literal};
use ir::{Binary, Constant, Op, Unary};

use super::{Parser, Step};

impl Parser<'_, '_, '_> {
    pub(super) fn execute(&mut self, instruction: Instruction<'_>) -> Step {
        let result = match instruction {
            Instruction::Nop => return Ok(()),
            Instruction::Const(literal) => self.folder.constant(match literal {
                Literal::Null => Constant::Null,
                Literal::Int(int) => Constant::Int(int),
                Literal::Long(long) => Constant::Long(long),
                Literal::Float(float) => Constant::Float(float.to_bits()),
                Literal::Double(double) => Constant::Double(double.to_bits()),
            }),
            Instruction::Ldc(index) => self.load_constant(index)?,
            Instruction::Load(_, local) => self.frame().slots[usize::from(local)],
            Instruction::Store(kind, local) => {
                let value = self.pop(kind);
                self.frame_mut().store(kind, local.into(), value);
                return Ok(());
            }
            Instruction::Increment { local, delta } => {
                let (value, delta) = (self.frame().slots[usize::from(local)], self.folder.int(delta.into()));
                self.frame_mut().slots[usize::from(local)] = self.folder.binary(Binary::Add, value, delta);
                return Ok(());
            }
            Instruction::Shuffle(shuffle) => {
                self.frame_mut().shuffle(shuffle);
                return Ok(());
            }

            Instruction::Binary(kind, op) => self.binary(kind, op)?,
            Instruction::Negate(kind) => {
                let value = self.pop(kind);
                self.folder.unary(Unary::Neg, kind, value)
            }
            Instruction::Convert { from, to } => {
                let value = self.pop(from);
                if from == to.kind() { self.narrow(to, value) } else { self.convert(to.kind(), value) }
            }
            Instruction::Compare(kind, unordered) => self.compare(kind, unordered)?,

            Instruction::If(comparands, condition, target) => {
                return self.branch(comparands, condition, target, false);
            }
            Instruction::Goto(target) => return self.jump(target),
            Instruction::Switch(switch) => return self.switch(switch),
            Instruction::Return(kind) => return self.return_from_method(kind),
            Instruction::Throw => {
                let exception = self.pop(Kind::Reference);
                return self.throw(exception);
            }
            Instruction::Jsr(_) | Instruction::Ret(_) => unreachable!("subroutines are inlined at loading"),

            Instruction::GetStatic(index) => self.get_field(index, true)?,
            Instruction::GetField(index) => self.get_field(index, false)?,
            Instruction::PutStatic(index) => return self.put_field(index, true),
            Instruction::PutField(index) => return self.put_field(index, false),
            Instruction::Invoke(kind, index) => return self.invoke(Some(kind), index),
            Instruction::InvokeDynamic(index) => return self.invoke(None, index),

            Instruction::ArrayLoad(ty) => self.load_element(ty)?,
            Instruction::ArrayStore(ty) => return self.store_element(ty),
            Instruction::ArrayLength => {
                let array = self.pop(Kind::Reference);
                self.check_not_null(array)?;
                self.length_of(array)
            }
            Instruction::New(index) => self.new_instance(index)?,
            Instruction::NewArray(ty) => {
                let length = self.pop(Kind::Int);
                self.new_primitive_array(ty, length)
            }
            Instruction::NewReferenceArray(index) => self.new_reference_array(index)?,
            Instruction::NewMultiArray { class, dimensions } => self.new_multi_array(class, dimensions)?,

            Instruction::CheckCast(index) => self.check_cast(index)?,
            Instruction::InstanceOf(index) => return self.instance_of(index),
            Instruction::MonitorEnter => {
                let object = self.pop(Kind::Reference);
                self.check_not_null(object)?;
                self.lock(object, self.frame().next_pc);
                return Ok(());
            }
            Instruction::MonitorExit => {
                let object = self.pop(Kind::Reference);
                self.check_not_null(object)?;
                let site = self.site_before();
                self.folder.append(Op::Unlock, None, &[object], Some(site));
                return Ok(());
            }
        };
        self.push(result);
        Ok(())
    }
}
