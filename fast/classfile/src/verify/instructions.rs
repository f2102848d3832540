//! The rule for each instruction (JVMS 4.10.1.9), except those that use fields and methods.

use super::fault::{Checked, Fault};
use super::frame::{BAD_OPERAND, mismatch};
use super::method::{Checker, bad_instruction};
use super::types::Type;
use crate::bytecode::{Instruction, Literal, Switch, opcode};
use crate::{BasicType, Code, Constant, Kind, descriptor};

impl<'a> Checker<'a, '_> {
    /// Checks the current instruction, and leaves the frame as it is afterwards.
    pub(super) fn execute(&mut self, code: Code<'a>, instruction: Instruction<'a>) -> Checked {
        use Instruction as I;
        let bytes = &code.bytes()[self.pc as usize..];
        match instruction {
            I::Nop => Ok(()),
            I::Const(Literal::Null) => self.frame.push(Type::Null),
            I::Const(literal) => self.frame.push(Type::of(literal.kind())),
            I::Ldc(index) => self.load_constant(index, bytes[0] == opcode::LDC2_W),
            I::Load(kind, local) => self.frame.push(self.frame.load(kind, local)?),
            I::Store(kind, local) => self.frame.pop(kind).and_then(|value| self.frame.store(local, value)),
            I::Increment { local, .. } => self.frame.load(Kind::Int, local).map(drop),
            I::ArrayLoad(element) => {
                self.pop_element(element, bytes[0]).and_then(|value| self.frame.push(value))
            }
            I::ArrayStore(element) => {
                self.pop_as(Type::of(element.kind()))?;
                self.pop_element(element, bytes[0]).map(drop)
            }
            I::Shuffle(shuffle) => self.frame.shuffle(shuffle),
            I::Binary(kind, op) => self.compute(&[op.right_kind(kind), kind], Type::of(kind)),
            I::Negate(kind) => self.compute(&[kind], Type::of(kind)),
            I::Convert { from, to } => self.compute(&[from], Type::of(to.kind())),
            I::Compare(kind, _) => self.compute(&[kind, kind], Type::Int),
            I::If(comparands, _, target) => {
                self.pop_several(comparands.kind(), comparands.count())?;
                self.check_branch(target)
            }
            I::Goto(target) => self.check_branch(target),
            I::Jsr(_) | I::Ret(_) => Err(bad_instruction()),
            I::Switch(switch) => self.switch(switch),
            I::Return(kind) => self.leave(code, kind),
            I::GetStatic(index) => self.frame.push(self.field_at(index)?.1),
            I::PutStatic(index) => self.pop_as(self.field_at(index)?.1).map(drop),
            I::GetField(index) => self.get_field(index),
            I::PutField(index) => self.put_field(index),
            I::Invoke(kind, index) => self.invoke(code, kind, index),
            I::InvokeDynamic(index) => self.invoke_dynamic(index, &bytes[3..5]),
            I::New(index) => self.allocate(index),
            I::NewArray(element) => self.compute(&[Kind::Int], Type::Primitives(1, element)),
            I::NewReferenceArray(index) => match self.class_at(index)?.array() {
                Some(array) => self.compute(&[Kind::Int], array),
                None => Err(Fault::unverifiable(format_args!(
                    "Illegal anewarray instruction, array has more than 255 dimensions"
                ))),
            },
            I::NewMultiArray { class, dimensions } => self.allocate_arrays(class, dimensions),
            I::ArrayLength => {
                let array = self.frame.pop(Kind::Reference)?;
                require!(array == Type::Null || array.dimensions() > 0, "{BAD_OPERAND} in arraylength");
                self.frame.push(Type::Int)
            }
            I::Throw => self.pop_as(Type::THROWABLE).map(drop),
            I::CheckCast(index) | I::InstanceOf(index) => {
                let class = self.class_at(index)?;
                self.pop_as(Type::OBJECT)?;
                self.frame.push(if bytes[0] == opcode::CHECKCAST { class } else { Type::Int })
            }
            I::MonitorEnter | I::MonitorExit => self.frame.pop(Kind::Reference).map(drop),
        }
    }

    /// Pops `operands`, topmost first, and pushes `result`.
    fn compute(&mut self, operands: &[Kind], result: Type<'a>) -> Checked {
        operands.iter().try_for_each(|&kind| self.frame.pop(kind).map(drop))?;
        self.frame.push(result)
    }

    fn pop_several(&mut self, kind: Kind, count: usize) -> Checked {
        (0..count).try_for_each(|_| self.frame.pop(kind).map(drop))
    }

    fn load_constant(&mut self, index: u16, is_wide: bool) -> Checked {
        let value = match self.image.constant(index) {
            Constant::String(_) => Type::class(b"java/lang/String"),
            Constant::Class { .. } => Type::class(b"java/lang/Class"),
            Constant::MethodHandle { .. } => Type::class(b"java/lang/invoke/MethodHandle"),
            Constant::MethodType { .. } => Type::class(b"java/lang/invoke/MethodType"),
            Constant::Dynamic(dynamic) => Type::described(dynamic.descriptor),
            other => Type::of(other.kind().ok_or_else(|| self.bad_constant(index))?),
        };
        if (value.slots() == 2) != is_wide {
            return Err(self.bad_constant(index));
        }
        self.frame.push(value)
    }

    /// Pops an index and an array of `element`, and returns the type of what is in it.
    fn pop_element(&mut self, element: BasicType, opcode: u8) -> Checked<Type<'a>> {
        self.frame.pop(Kind::Int)?;
        let array = self.frame.pop(Kind::Reference)?;
        let value = match (element, array) {
            (BasicType::Reference, Type::Null) => Some(Type::Null),
            (BasicType::Reference, _) => array.reference_component(),
            (BasicType::Byte, Type::Primitives(1, BasicType::Boolean)) => Some(Type::Int),
            _ => (array == Type::Null || array == Type::Primitives(1, element))
                .then(|| Type::of(element.kind())),
        };
        value.ok_or_else(|| {
            let rule =
                format!("{BAD_OPERAND} in {}", opcode::name(opcode).unwrap_or_default().to_lowercase());
            mismatch(&rule, array, format_args!("{}[]", element.keyword()))
        })
    }

    fn switch(&mut self, switch: Switch<'a>) -> Checked {
        let may_pad_freely = self.image.version().major >= 51;
        let is_valid = may_pad_freely || switch.padding.iter().all(|&byte| byte == 0);
        require!(is_valid, "Nonzero padding byte in lookupswitch or tableswitch");
        self.frame.pop(Kind::Int)?;
        require!(switch.cases().is_sorted_by(|a, b| a.0 < b.0), "Bad lookupswitch instruction");
        self.check_branch(switch.default())?;
        switch.cases().try_for_each(|(_, target)| self.check_branch(target))
    }

    fn leave(&mut self, code: Code<'a>, kind: Option<Kind>) -> Checked {
        let declared = Type::of_result(descriptor::result_descriptor(code.method().descriptor()));
        match (kind.map(|kind| self.frame.pop(kind)).transpose()?, declared) {
            (Some(value), Some(declared)) => self.check_assignable("Bad return type", value, declared),
            (Some(_), None) => {
                Err(Fault::unverifiable(format_args!("Method does not expect a return value")))
            }
            (None, Some(_)) => Err(Fault::unverifiable(format_args!("Method expects a return value"))),
            (None, None) => {
                require!(
                    !self.frame.is_this_uninitialized,
                    "Constructor must call super() or this() before return"
                );
                Ok(())
            }
        }
    }

    fn allocate(&mut self, index: u16) -> Checked {
        require!(self.class_at(index)?.dimensions() == 0, "Illegal new instruction");
        // An object from an earlier pass over this instruction must not be initialized along with this one.
        let object = Type::Uninitialized(self.pc as u16);
        require!(!self.frame.stack.contains(&object), "Uninitialized object exists on backward branch");
        self.frame.replace(object, Type::Top);
        self.frame.push(object)
    }

    fn allocate_arrays(&mut self, index: u16, dimensions: u8) -> Checked {
        let array = self.class_at(index)?;
        require!(array.dimensions() > 0, "Illegal constant pool index {index} in multianewarray instruction");
        let is_valid = (1..=array.dimensions()).contains(&dimensions.into());
        require!(is_valid, "Illegal dimension in multianewarray instruction: {dimensions}");
        self.pop_several(Kind::Int, dimensions.into())?;
        self.frame.push(array)
    }
}
