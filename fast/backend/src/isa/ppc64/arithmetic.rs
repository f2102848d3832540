//! Integer operations that take in their neighbours.

use ir::{Binary, Kind, Op, Storage, Unary};
use masm::ppc64::{Assembler, Cr};
use masm::{BinaryOp, MacroAssembler, Reg, Width};

use super::Selection;
use crate::lower::size;
use crate::regalloc::{Type, Value};

type Instruction = fn(&mut Assembler, Reg, Reg, Reg);

fn three_registers(
    l: &mut Selection,
    ty: Type,
    instruction: Instruction,
    a: ir::Value,
    b: ir::Value,
) -> Value {
    let (a, b, dst) = (l.read(a), l.read(b), l.write(ty));
    l.emit(move |e| {
        let (dst, a, b) = (e.reg(dst), e.reg(a), e.reg(b));
        instruction(&mut e.masm, dst, a, b);
    });
    dst.value
}

/// `x`, if the node is a deferred `!x`.
fn complement(l: &Selection, node: ir::Value) -> Option<ir::Value> {
    let (binary, x, ones) = l.deferred_binary(node)?;
    (binary == Binary::Xor && l.immediate(ones) == Some(-1)).then_some(x)
}

pub fn binary(
    l: &mut Selection,
    node: ir::Value,
    binary: Binary,
    a: ir::Value,
    b: ir::Value,
) -> Option<Value> {
    let (graph, ty) = (l.graph, Type::from(l.graph.kind(node)));
    let is_variable = |node: ir::Value| !graph[node].op.is_unplaced();
    let is_power9 = matches!(l.target, abi::Target::Ppc64le { generation: 9.. });
    let mut either_way = [(a, b), (b, a)].into_iter();
    Some(match binary {
        Binary::And | Binary::Or
            if let Some((x, y)) = either_way.find_map(|(x, y)| Some((x, complement(l, y)?))) =>
        {
            three_registers(l, ty, if binary == Binary::And { Assembler::andc } else { Assembler::orc }, x, y)
        }
        Binary::Xor if l.immediate(b) == Some(-1) => {
            let (inner, x, y) = l.deferred_binary(a)?;
            let instruction = match inner {
                Binary::And => Assembler::nand,
                Binary::Or => Assembler::nor,
                Binary::Xor => Assembler::eqv,
                _ => return None,
            };
            three_registers(l, ty, instruction, x, y)
        }
        Binary::Add
            if is_power9
                && let Some((addend, (_, x, y))) = either_way.find_map(|(addend, product)| {
                    let product = l.deferred_binary(product).filter(|it| it.0 == Binary::Mul)?;
                    // With `addi` the addend would need no register.
                    is_variable(addend).then_some((addend, product))
                }) =>
        {
            let (x, y, addend, dst) = (l.read(x), l.read(y), l.read(addend), l.write(ty));
            l.emit(move |e| e.masm.maddld(e.reg(dst), e.reg(x), e.reg(y), e.reg(addend)));
            dst.value
        }
        Binary::Add | Binary::Sub | Binary::And
            if ty == Type::Long && is_variable(a) && is_variable(b) && l.is_tested_next(node) =>
        {
            let instruction: Instruction = match binary {
                Binary::Add => |masm, dst, a, b| masm.add(dst, a, b),
                Binary::Sub => |masm, dst, a, b| masm.subf(dst, b, a),
                _ => Assembler::and,
            };
            let (a, b, dst) = (l.read(a), l.read(b), l.write(ty));
            l.emit(move |e| {
                let (dst, a, b) = (e.reg(dst), e.reg(a), e.reg(b));
                instruction(&mut e.masm, dst, a, b);
                e.masm.record();
            });
            l.note_recorded(node, Cr::RECORD.0);
            dst.value
        }
        Binary::Sub => {
            let minuend = i16::try_from(l.immediate(a)?).ok()?;
            let (src, dst) = (l.read(b), l.write(ty));
            l.emit(move |e| e.masm.subfic(e.reg(dst), e.reg(src), minuend));
            dst.value
        }
        // In a register, the factor can stay outside a loop.
        Binary::Mul if l.immediate(b).is_some_and(|factor| i16::try_from(factor).is_err()) => {
            let (a, b) = (l.value(a), l.value(b));
            l.compute(BinaryOp::Mul, ty, a, b)
        }
        Binary::Shl if is_power9 && l.is_deferred(a) && graph[a].op == Op::Unary(Unary::Convert) => {
            let int = Some(graph.inputs(a)[0]).filter(|&it| graph.kind(it) == Kind::Int)?;
            let count = l.immediate(b)? as u8 % 64;
            let (src, dst) = (l.read(int), l.write(ty));
            l.emit(move |e| e.masm.extswsli(e.reg(dst), e.reg(src), count));
            dst.value
        }
        _ => return None,
    })
}

pub fn unary(l: &mut Selection, node: ir::Value, unary: Unary, input: ir::Value) -> Option<Value> {
    let (ty, from) = (Type::from(l.graph.kind(node)), l.graph.kind(input));
    let loaded = match l.graph[input].op {
        Op::Load(access) if l.is_deferred(input) => Some(access.storage),
        _ => None,
    };
    match (unary, loaded) {
        // An int's upper half may hold anything.
        (Unary::Convert, _) if from == Kind::Long => {
            let (src, dst) = (l.read(input), l.write_tied(ty));
            l.emit(move |e| e.masm.copy(Width::W32, e.reg(dst), e.reg(src)));
            Some(dst.value)
        }
        // Every load extends to 64 bits.
        (Unary::Convert, Some(storage)) if from == Kind::Int && storage != Storage::I32 => {
            Some(l.extend_node(size(storage), ty, input))
        }
        (Unary::ReverseBytes, Some(storage @ (Storage::I32 | Storage::I64))) => {
            let address = l.address(input);
            let (address, dst) = (l.read_address(address), l.write(ty));
            l.emit(move |e| {
                let ((base, index), dst) = (e.masm.index_pair(e.mem(address)), e.reg(dst));
                if storage == Storage::I32 {
                    e.masm.lwbrx(dst, base, index)
                } else {
                    e.masm.ldbrx(dst, base, index)
                }
            });
            Some(dst.value)
        }
        _ => None,
    }
}
