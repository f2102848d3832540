//! Bytecode as `javap` spells it, with names in place of constant-pool indexes.

use classfile::bytecode::{self, Instruction, Literal, opcode};
use classfile::{ClassImage, Code, Constant, mutf8};
use journal::plain;

/// Each instruction's index and text.
pub fn instructions(code: Code<'_>) -> impl Iterator<Item = (u32, String)> {
    bytecode::instructions(code.bytes()).map(move |(index, instruction)| {
        let bytes = &code.bytes()[index as usize..];
        let opcode = bytes[usize::from(bytes[0] == opcode::WIDE)];
        let name = opcode::name(opcode).unwrap_or_default().to_lowercase();
        match opcode::fixed_length(opcode) {
            Some(1) => (index, name),
            _ => (index, format!("{name} {}", operands(code.image(), instruction))),
        }
    })
}

fn operands(image: &ClassImage, instruction: Instruction<'_>) -> String {
    use Instruction::*;
    match instruction {
        Const(Literal::Int(value)) => value.to_string(),
        Load(_, local) | Store(_, local) | Ret(local) => local.to_string(),
        Increment { local, delta } => format!("{local}, {delta}"),
        If(.., target) | Goto(target) | Jsr(target) => target.to_string(),
        Switch(switch) => {
            let cases = switch.cases().map(|(key, target)| format!("{key}: {target}, "));
            format!("{{{}default: {}}}", String::from_iter(cases), switch.default())
        }
        NewArray(ty) => format!("{ty:?}").to_lowercase(),
        NewMultiArray { class, dimensions } => format!("{}, {dimensions}", constant(image, class)),
        Ldc(index)
        | GetStatic(index)
        | PutStatic(index)
        | GetField(index)
        | PutField(index)
        | Invoke(_, index)
        | InvokeDynamic(index)
        | New(index)
        | NewReferenceArray(index)
        | CheckCast(index)
        | InstanceOf(index) => constant(image, index),
        _ => String::new(),
    }
}

fn constant(image: &ClassImage, index: u16) -> String {
    let text = |bytes| plain(&mutf8::to_string(bytes));
    let class = |name| text(name).rsplit('/').next().unwrap_or_default().to_owned();
    match image.constant(index) {
        Constant::Integer(value) => value.to_string(),
        Constant::Long(value) => format!("{value}L"),
        Constant::Float(value) => format!("{value:?}f"),
        Constant::Double(value) => format!("{value:?}"),
        Constant::String(value) => format!("{:?}", mutf8::to_string(value)),
        Constant::Class { name } if name.starts_with(b"[") => text(name),
        Constant::Class { name } => class(name),
        Constant::FieldRef(member) | Constant::MethodRef(member) | Constant::InterfaceMethodRef(member) => {
            format!("{}.{}", class(member.class_name), text(member.name))
        }
        Constant::Dynamic(site) | Constant::InvokeDynamic(site) => text(site.name),
        _ => format!("#{index}"),
    }
}
