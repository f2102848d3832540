//! What instructions do to the operand stack.

use crate::bytecode::{Instruction, Shuffle};
use crate::{BasicType, ClassImage, Kind, descriptor};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum StackEffect {
    /// Pops so many slots, then pushes the result if there is one.
    Compute {
        popped: usize,
        result: Option<Kind>,
    },
    Shuffle(Shuffle),
}

impl StackEffect {
    /// The effect of an instruction of `image`. A return address counts as a reference.
    #[inline]
    pub fn of(instruction: &Instruction<'_>, image: &ClassImage) -> Self {
        use Instruction as I;
        let descriptor_at = |index| image.descriptor_at(index).unwrap_or_default();
        let field = |index| descriptor::field_type(descriptor_at(index)).kind();
        let call = |index, has_receiver: bool| {
            let method = descriptor_at(index);
            let popped = descriptor::parameter_slots(method) + usize::from(has_receiver);
            (popped, descriptor::result(method).map(BasicType::kind))
        };
        let (popped, result) = match *instruction {
            I::Shuffle(shuffle) => return Self::Shuffle(shuffle),
            I::Nop | I::Increment { .. } | I::Goto(_) | I::Ret(_) => (0, None),
            I::Const(literal) => (0, Some(literal.kind())),
            I::Ldc(index) => (0, image.constant(index).kind()),
            I::Load(kind, _) => (0, Some(kind)),
            I::Store(kind, _) => (kind.slots(), None),
            I::ArrayLoad(element) => (2, Some(element.kind())),
            I::ArrayStore(element) => (2 + element.kind().slots(), None),
            I::Binary(kind, op) => (kind.slots() + op.right_kind(kind).slots(), Some(kind)),
            I::Negate(kind) => (kind.slots(), Some(kind)),
            I::Convert { from, to } => (from.slots(), Some(to.kind())),
            I::Compare(kind, _) => (2 * kind.slots(), Some(Kind::Int)),
            I::If(comparands, ..) => (comparands.count(), None),
            I::Switch(_) | I::Throw | I::MonitorEnter | I::MonitorExit => (1, None),
            I::Return(kind) => (kind.map_or(0, Kind::slots), None),
            I::GetStatic(index) => (0, Some(field(index))),
            I::PutStatic(index) => (field(index).slots(), None),
            I::GetField(index) => (1, Some(field(index))),
            I::PutField(index) => (1 + field(index).slots(), None),
            I::Invoke(kind, index) => call(index, kind.has_receiver()),
            I::InvokeDynamic(index) => call(index, false),
            I::New(_) | I::Jsr(_) => (0, Some(Kind::Reference)),
            I::NewArray(_) | I::NewReferenceArray(_) | I::CheckCast(_) => (1, Some(Kind::Reference)),
            I::NewMultiArray { dimensions, .. } => (dimensions.into(), Some(Kind::Reference)),
            I::ArrayLength | I::InstanceOf(_) => (1, Some(Kind::Int)),
        };
        Self::Compute { popped, result }
    }

    /// How many slots are popped.
    pub fn popped(self) -> usize {
        match self {
            Self::Compute { popped, .. } => popped,
            Self::Shuffle(shuffle) => shuffle.effect().0,
        }
    }

    /// How many slots are then pushed.
    pub fn pushed(self) -> usize {
        match self {
            Self::Compute { result, .. } => result.map_or(0, Kind::slots),
            Self::Shuffle(shuffle) => shuffle.effect().1.len(),
        }
    }
}
