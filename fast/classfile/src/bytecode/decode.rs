//! From bytes to instructions.

use super::opcode::*;
use super::{BinaryOp, Comparands, Condition, Instruction, InvokeKind, Literal, Shuffle, Switch, Unordered};
use crate::reader::{u16_at, u32_at};
use crate::{BasicType, Kind};

// Each table is in the order of its opcodes.
const KINDS: [Kind; 5] = [Kind::Int, Kind::Long, Kind::Float, Kind::Double, Kind::Reference];
const ELEMENTS: [BasicType; 8] = {
    use BasicType::*;
    [Int, Long, Float, Double, Reference, Byte, Char, Short]
};
const NEW_ARRAY_ELEMENTS: [BasicType; 8] = {
    use BasicType::*;
    [Boolean, Char, Float, Double, Byte, Short, Int, Long]
};
const CONVERSION_RESULTS: [BasicType; 15] = {
    use BasicType::*;
    [Long, Float, Double, Int, Float, Double, Int, Long, Double, Int, Long, Float, Byte, Char, Short]
};
const SHUFFLES: [Shuffle; 9] = {
    use Shuffle::*;
    [Pop, Pop2, Dup, DupX1, DupX2, Dup2, Dup2X1, Dup2X2, Swap]
};
const ARITHMETIC: [BinaryOp; 5] = [BinaryOp::Add, BinaryOp::Sub, BinaryOp::Mul, BinaryOp::Div, BinaryOp::Rem];
const BITWISE: [BinaryOp; 6] =
    [BinaryOp::Shl, BinaryOp::Shr, BinaryOp::Ushr, BinaryOp::And, BinaryOp::Or, BinaryOp::Xor];
const CONDITIONS: [Condition; 6] =
    [Condition::Eq, Condition::Ne, Condition::Lt, Condition::Ge, Condition::Gt, Condition::Le];
const INVOCATIONS: [InvokeKind; 4] =
    [InvokeKind::Virtual, InvokeKind::Special, InvokeKind::Static, InvokeKind::Interface];

/// The length of the instruction at `pc`; `None` if it is undefined or runs past the end.
#[inline]
pub fn length(code: &[u8], pc: u32) -> Option<u32> {
    let rest = code.get(pc as usize..)?;
    let length = fixed_length(*rest.first()?).or_else(|| variable_length(rest, pc))?;
    (length as usize <= rest.len()).then_some(length)
}

/// The distance from a switch's opcode to its operands, which are aligned.
const fn switch_operands(pc: u32) -> usize {
    4 - pc as usize % 4
}

fn variable_length(rest: &[u8], pc: u32) -> Option<u32> {
    let start = switch_operands(pc);
    let word =
        |index: usize| Some(i64::from(i32::from_be_bytes(*rest.get(start + 4 * index..)?.first_chunk()?)));
    let words = match *rest {
        [WIDE, IINC, ..] => return Some(6),
        [WIDE, ILOAD..=ALOAD | ISTORE..=ASTORE | RET, ..] => return Some(4),
        [TABLESWITCH, ..] => 4 + u64::try_from(word(2)? - word(1)?).ok()?,
        [LOOKUPSWITCH, ..] => 2 + 2 * u64::try_from(word(1)?).ok()?,
        _ => return None,
    };
    u32::try_from(start as u64 + 4 * words).ok()
}

/// The instruction at `pc` of verified code, and the pc that follows it.
///
/// # Panics
/// If there is no well-formed instruction at `pc`.
#[inline]
pub fn decode(code: &[u8], pc: u32) -> (Instruction<'_>, u32) {
    try_decode(code, pc).expect("verified code has only well-formed instructions")
}

/// Each instruction with its pc, up to the end of the code or the first that is malformed.
pub fn instructions(code: &[u8]) -> impl Iterator<Item = (u32, Instruction<'_>)> + Clone {
    let mut pc = 0;
    std::iter::from_fn(move || {
        let (instruction, next) = try_decode(code, pc)?;
        Some((std::mem::replace(&mut pc, next), instruction))
    })
}

/// Like [`decode`], for any bytes. Indexes and targets are not checked.
#[inline]
pub fn try_decode(code: &[u8], pc: u32) -> Option<(Instruction<'_>, u32)> {
    use Instruction as I;
    let next = pc + length(code, pc)?;
    let bytes = &code[pc as usize..next as usize];
    let opcode = bytes[0];
    let from = |first: u8| usize::from(opcode - first);
    let index = || u16_at(bytes, 1);
    let near = || pc.wrapping_add_signed((index() as i16).into());
    let far = || pc.wrapping_add(u32_at(bytes, 1));
    let instruction = match opcode {
        NOP => I::Nop,
        ACONST_NULL => I::Const(Literal::Null),
        ICONST_M1..=ICONST_5 => I::Const(Literal::Int(from(ICONST_M1) as i32 - 1)),
        LCONST_0..=LCONST_1 => I::Const(Literal::Long((opcode - LCONST_0).into())),
        FCONST_0..=FCONST_2 => I::Const(Literal::Float((opcode - FCONST_0).into())),
        DCONST_0..=DCONST_1 => I::Const(Literal::Double((opcode - DCONST_0).into())),
        BIPUSH => I::Const(Literal::Int((bytes[1] as i8).into())),
        SIPUSH => I::Const(Literal::Int((index() as i16).into())),
        LDC => I::Ldc(bytes[1].into()),
        LDC_W | LDC2_W => I::Ldc(index()),
        ILOAD..=ALOAD | ISTORE..=ASTORE | RET => local_access(opcode, bytes[1].into()),
        ILOAD_0..=ALOAD_3 => I::Load(KINDS[from(ILOAD_0) / 4], from(ILOAD_0) as u16 % 4),
        ISTORE_0..=ASTORE_3 => I::Store(KINDS[from(ISTORE_0) / 4], from(ISTORE_0) as u16 % 4),
        IALOAD..=SALOAD => I::ArrayLoad(ELEMENTS[from(IALOAD)]),
        IASTORE..=SASTORE => I::ArrayStore(ELEMENTS[from(IASTORE)]),
        POP..=SWAP => I::Shuffle(SHUFFLES[from(POP)]),
        IADD..=DREM => I::Binary(KINDS[from(IADD) % 4], ARITHMETIC[from(IADD) / 4]),
        INEG..=DNEG => I::Negate(KINDS[from(INEG)]),
        ISHL..=LXOR => I::Binary(KINDS[from(ISHL) % 2], BITWISE[from(ISHL) / 2]),
        IINC => I::Increment { local: bytes[1].into(), delta: (bytes[2] as i8).into() },
        I2L..=I2S => I::Convert { from: KINDS[from(I2L) / 3 % 4], to: CONVERSION_RESULTS[from(I2L)] },
        LCMP => I::Compare(Kind::Long, Unordered::Less),
        FCMPL => I::Compare(Kind::Float, Unordered::Less),
        FCMPG => I::Compare(Kind::Float, Unordered::Greater),
        DCMPL => I::Compare(Kind::Double, Unordered::Less),
        DCMPG => I::Compare(Kind::Double, Unordered::Greater),
        IFEQ..=IFLE => I::If(Comparands::IntWithZero, CONDITIONS[from(IFEQ)], near()),
        IF_ICMPEQ..=IF_ICMPLE => I::If(Comparands::Ints, CONDITIONS[from(IF_ICMPEQ)], near()),
        IF_ACMPEQ..=IF_ACMPNE => I::If(Comparands::References, CONDITIONS[from(IF_ACMPEQ)], near()),
        IFNULL..=IFNONNULL => I::If(Comparands::ReferenceWithNull, CONDITIONS[from(IFNULL)], near()),
        GOTO => I::Goto(near()),
        GOTO_W => I::Goto(far()),
        JSR => I::Jsr(near()),
        JSR_W => I::Jsr(far()),
        TABLESWITCH | LOOKUPSWITCH => {
            let (padding, operands) = bytes[1..].split_at(switch_operands(pc) - 1);
            I::Switch(Switch { padding, operands, pc, is_table: opcode == TABLESWITCH })
        }
        IRETURN..=ARETURN => I::Return(Some(KINDS[from(IRETURN)])),
        RETURN => I::Return(None),
        GETSTATIC => I::GetStatic(index()),
        PUTSTATIC => I::PutStatic(index()),
        GETFIELD => I::GetField(index()),
        PUTFIELD => I::PutField(index()),
        INVOKEVIRTUAL..=INVOKEINTERFACE => I::Invoke(INVOCATIONS[from(INVOKEVIRTUAL)], index()),
        INVOKEDYNAMIC => I::InvokeDynamic(index()),
        NEW => I::New(index()),
        NEWARRAY => I::NewArray(*NEW_ARRAY_ELEMENTS.get(usize::from(bytes[1]).checked_sub(4)?)?),
        ANEWARRAY => I::NewReferenceArray(index()),
        MULTIANEWARRAY => I::NewMultiArray { class: index(), dimensions: bytes[3] },
        ARRAYLENGTH => I::ArrayLength,
        ATHROW => I::Throw,
        CHECKCAST => I::CheckCast(index()),
        INSTANCEOF => I::InstanceOf(index()),
        MONITORENTER => I::MonitorEnter,
        MONITOREXIT => I::MonitorExit,
        WIDE if bytes[1] == IINC => I::Increment { local: u16_at(bytes, 2), delta: u16_at(bytes, 4) as i16 },
        WIDE => local_access(bytes[1], u16_at(bytes, 2)),
        _ => return None,
    };
    Some((instruction, next))
}

#[inline]
fn local_access(opcode: u8, local: u16) -> Instruction<'static> {
    match opcode {
        ILOAD..=ALOAD => Instruction::Load(KINDS[usize::from(opcode - ILOAD)], local),
        ISTORE..=ASTORE => Instruction::Store(KINDS[usize::from(opcode - ISTORE)], local),
        _ => Instruction::Ret(local),
    }
}
