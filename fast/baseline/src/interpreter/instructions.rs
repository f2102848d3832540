//! Fetches each instruction's operands, and hands them to its template.

use abi::link::field;
use abi::object::size_shift;
use abi::runtime::RuntimeCall;
use abi::{BasicType, Kind, Symbol, method};
use classfile::bytecode::{Instruction, decode, opcode};
use masm::BinaryOp::{Add, And, Sub, Ushr};
use masm::Width::{W32, W64};
use masm::{Cond, MacroAssembler, Mem, Operand, Size, Width};

use super::Interpreter;
use crate::emitter::Registers;
use crate::stack::Source;
use crate::templates::{ClassOperand, FieldAccess};

/// The operands of `newarray`.
const ARRAY_TYPES: std::ops::Range<u8> = 4..12;

impl<M: MacroAssembler> Interpreter<M> {
    /// Of `instruction`, only what follows from the opcode counts. That is `wide` for the widened forms.
    pub(super) fn instruction(&mut self, instruction: Instruction<'_>, opcode: u8, length: i32) {
        match instruction {
            Instruction::Const(_) if length > 1 => {
                let value = self.operand(if length == 2 { Size::I8 } else { Size::I16 }, 1);
                self.emitter.stack.push_register(Kind::Int, value);
            }
            Instruction::Ldc(_) => {
                let entry = self.link_entry(if length == 2 { Size::U8 } else { Size::U16 });
                self.emitter
                    .load_constant(if opcode == opcode::LDC2_W { Kind::Long } else { Kind::Int }, entry);
            }
            Instruction::Load(kind, implied) => {
                let local = self.local(opcode, (length == 1).then_some(implied));
                let value = self.emitter.in_register(kind, Source::Memory(local));
                self.emitter.stack.push_register(kind, value);
            }
            Instruction::Store(kind, implied) => {
                let (local, value) =
                    (self.local(opcode, (length == 1).then_some(implied)), self.emitter.pop(kind));
                self.emitter.store_source(Width::of(kind), local, value);
            }
            Instruction::Increment { .. } => {
                let local = self.local(opcode, None);
                let sum = if opcode == opcode::WIDE {
                    self.operand(Size::I16, 4)
                } else {
                    self.operand(Size::I8, 2)
                };
                self.masm().binary(Add, W32, sum, sum, local);
                self.masm().store(Size::U64, local, sum);
            }
            Instruction::ArrayStore(element) => {
                self.emitter.store_element(element, Some(self.array_class(BasicType::Boolean)), None);
            }
            Instruction::If(comparands, condition, _) => return self.branch(comparands, condition),
            Instruction::Goto(_) => {
                return self.go_to(if length == 3 { Size::I16 } else { Size::I32 }, Mem::at(M::PC, 1));
            }
            Instruction::Switch(switch) if switch.is_table() => return self.table_switch(),
            Instruction::Switch(_) => return self.lookup_switch(),
            // Subroutines are inlined when a class is linked.
            Instruction::Jsr(_) | Instruction::Ret(_) => return self.masm().trap(),
            Instruction::Return(result) => return self.leave_method(result),
            Instruction::GetStatic(_) => return self.field(FieldAccess { is_static: true, is_store: false }),
            Instruction::PutStatic(_) => return self.field(FieldAccess { is_static: true, is_store: true }),
            Instruction::GetField(_) => return self.field(FieldAccess { is_static: false, is_store: false }),
            Instruction::PutField(_) => return self.field(FieldAccess { is_static: false, is_store: true }),
            Instruction::Invoke(..) | Instruction::InvokeDynamic(_) => return self.invoke(opcode),
            Instruction::New(_) => {
                let entry = self.link_entry(Size::U16);
                let class = self.emitter.link_class(entry);
                self.emitter.new_instance(class.into(), None);
            }
            Instruction::NewArray(_) => return self.new_primitive_array(),
            Instruction::NewReferenceArray(_) => {
                let entry = self.link_entry(Size::U16);
                let class = self.emitter.link_array_class(entry);
                self.emitter.new_array(class.into(), size_shift(BasicType::Reference));
            }
            Instruction::NewMultiArray { .. } => {
                let (entry, dimensions) = (self.link_entry(Size::U16), self.operand(Size::U8, 3));
                let lengths = Mem::at(M::TOP, 0).indexed(dimensions, 3);
                let array = self.emitter.new_multi_array(entry, dimensions.into(), lengths);
                self.masm().load_address(M::TOP, lengths);
                self.emitter.stack.push_register(Kind::Reference, array);
            }
            Instruction::CheckCast(_) => {
                let entry = self.link_entry(Size::U16);
                self.emitter.check_cast(ClassOperand::Linked(entry), None);
            }
            Instruction::InstanceOf(_) => {
                let entry = self.link_entry(Size::U16);
                self.emitter.instance_of(ClassOperand::Linked(entry), None);
            }
            Instruction::MonitorEnter => return self.monitor(instruction, RuntimeCall::TrackedEnter),
            Instruction::MonitorExit => return self.monitor(instruction, RuntimeCall::TrackedExit),
            _ => self.emitter.plain_instruction(instruction),
        }
        self.dispatch(length);
    }

    /// The entry for the constant-pool index that follows the opcode.
    pub(super) fn link_entry(&mut self, size: Size) -> Mem {
        Mem::at(M::LINKS, 0).indexed(self.operand(size, 1), 3)
    }

    fn local(&mut self, opcode: u8, implied: Option<u16>) -> Mem {
        if let Some(local) = implied {
            return M::local(local.into());
        }
        let index =
            if opcode == opcode::WIDE { self.operand(Size::U16, 2) } else { self.operand(Size::U8, 1) };
        self.masm().negate(W64, index, index);
        M::local(0).indexed(index, 3)
    }

    fn monitor(&mut self, instruction: Instruction<'_>, tracked_call: RuntimeCall) {
        let (method, tracked, before) = (self.load_method(), self.masm().label(), self.emitter.stack.clone());
        self.masm().load(Size::U8, M::SCRATCH, Mem::at(method, method::TRAITS));
        self.masm().branch_bits(Cond::Ne, W32, M::SCRATCH, i32::from(method::traits::TRACKS_LOCKS), tracked);
        self.emitter.plain_instruction(instruction);
        self.dispatch(1);

        self.emitter.stack = before;
        self.masm().bind(tracked);
        let object = self.emitter.pop_operand(Kind::Reference);
        self.emitter.call(Symbol::Runtime(tracked_call), &[(W64, object)], None);
        self.dispatch(1);
    }

    fn array_class(&self, element: BasicType) -> Mem {
        Mem::absolute(self.array_classes, 4 * element as i32)
    }

    fn new_primitive_array(&mut self) {
        let ty = self.operand(Size::U8, 1);
        self.masm().binary(Sub, W64, ty, ty, i32::from(ARRAY_TYPES.start));
        self.cases(ty, ARRAY_TYPES, |this, code| {
            let Instruction::NewArray(element) = decode(&[opcode::NEWARRAY, code], 0).0 else {
                unreachable!()
            };
            let class = this.array_class(element);
            this.masm().load(Size::U32, ty, class);
            this.emitter.new_array(ty.into(), size_shift(element));
            this.dispatch(2);
        });
    }

    fn field(&mut self, access: FieldAccess) {
        let (entry, mut permissions) = (self.link_entry(Size::U16), Operand::Imm(access.permission() as i32));
        if access.permission() == field::PUT_FIELD {
            let mask = self.load_method();
            self.masm().load(Size::U8, mask, Mem::at(mask, method::PUT_FIELD_MASK));
            permissions = mask.into();
        }
        let (link, ty) = (self.emitter.link_field(entry, access.is_static, permissions), M::SCRATCH);
        let access_as = |this: &mut Self, ty| {
            this.emitter.linked_field(access, ty, link);
            this.dispatch(3);
        };
        self.masm().binary(Ushr, W32, ty, link, field::TYPE_SHIFT as i32);
        self.masm().binary(And, W32, ty, ty, field::TYPE_MASK as i32);
        // Most fields are of these types, and a branch costs less than a jump through a table.
        let commonest = [BasicType::Reference, BasicType::Int];
        for common in commonest {
            let (other, before) = (self.masm().label(), self.emitter.stack.clone());
            self.masm().branch(Cond::Ne, W32, ty, common as i32, other);
            access_as(self, common);
            self.masm().bind(other);
            self.emitter.stack = before;
        }
        self.cases(ty, BasicType::ALL, |this, ty| {
            if commonest.contains(&ty) { this.masm().trap() } else { access_as(this, ty) }
        });
    }
}
