//! Addresses, for instructions that add either an index or an offset and shift neither.

use ir::{Access, Binary, Kind, Op, Order};
use masm::BinaryOp;

use super::{Selection, rotations};
use crate::lower::{Address, Part, size};
use crate::regalloc::{Operand, Type, Value};

/// `index << shift` as a long. Nearby accesses share it.
pub fn scaled_index(l: &mut Selection, index: ir::Value, shift: u8) -> Value {
    l.part(Part::Shifted(index, shift), |l| {
        if l.graph.kind(index) == Kind::Int {
            return rotations::scale(l, index, shift);
        }
        let value = l.value(index);
        if shift == 0 { value } else { l.compute_with(BinaryOp::Shl, Type::Long, value, shift.into()) }
    })
}

/// Adds the index to the base if there is an offset too. Nearby accesses share the sum.
pub fn simplify(l: &mut Selection, address: Address<Value>) -> Address<Value> {
    match address {
        Address { symbol: None, base: Some(base), index: Some((index, _)), displacement, .. }
            if displacement != 0 =>
        {
            let sum = l.part(Part::Sum(base, index), |l| l.compute(BinaryOp::Add, Type::Long, base, index));
            Address::at(sum, displacement)
        }
        _ => address,
    }
}

/// A pointer's step and the access there that follows it, as one instruction with update.
pub fn step(l: &mut Selection, node: ir::Value) -> Option<Value> {
    let (graph, next) = (l.graph, l.following(node)?);
    let (Op::Binary(Binary::Add), &[pointer, by]) = (graph[node].op, graph.inputs(node)) else { return None };
    let (Op::Load(access) | Op::Store { access, barrier: false }) = graph[next].op else { return None };
    let is_there = matches!(access, Access { scale: None, offset: 0, order: Order::Plain, .. })
        && graph.kind(node) == Kind::Long
        && matches!(graph.inputs(next), [base, rest @ ..] if *base == node && !rest.contains(&node));
    let by = i16::try_from(l.immediate(by).filter(|_| is_there)?).ok()?;
    let (size, ty, base) = (size(access.storage), Type::from(access.storage), l.read(pointer));
    if let Some(&stored) = graph.inputs(next).get(1) {
        let stored = if ty == Type::Compressed { l.heap_value(stored) } else { l.value(stored) };
        let (src, stepped) = (l.operand(Operand::read(stored)), l.write_tied(Type::Long));
        l.emit(move |e| e.masm.store_and_step(size, e.any(src), e.reg(stepped), e.reg(base), by));
        l.take_following(None);
        return Some(stepped.value);
    }
    let (stepped, dst) = (l.write_tied(Type::Long), l.write(ty));
    l.emit(move |e| e.masm.load_and_step(size, e.any(dst), e.reg(stepped), e.reg(base), by));
    l.take_following(Some(dst.value));
    Some(stepped.value)
}
