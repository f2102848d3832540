//! Chains of shifts and masks as one rotate-and-mask instruction.

use ir::{Binary, Graph, Kind, Op, Storage, Unary};
use masm::ppc64::{Assembler, Cr, run_of_ones};
use masm::{MacroAssembler, Reg, Size, Width};

use super::Selection;
use crate::regalloc::{Operand, Type, Value};

/// The longest chain that is tried.
const DEPTH: u32 = 3;

/// `source`, rotated left within `bits` and masked.
#[derive(Clone, Copy)]
struct Rotation {
    source: ir::Value,
    bits: u32,
    by: u32,
    mask: u64,
    /// Where the chain's result may differ from that: at the copies of a sign.
    unknown: u64,
}

fn bits(kind: Kind) -> u32 {
    if kind == Kind::Int { 32 } else { 64 }
}

const fn ones(bits: u32) -> u64 {
    u64::MAX >> (64 - bits)
}

fn rotate(value: u64, by: u32, bits: u32) -> u64 {
    if bits == 32 { (value as u32).rotate_left(by).into() } else { value.rotate_left(by) }
}

impl Rotation {
    /// Takes in the node, and up to `depth - 1` nodes that are deferred to it.
    fn of(l: &Selection, node: ir::Value, depth: u32) -> Self {
        let bits = bits(l.graph.kind(node));
        let itself = Self { source: node, bits, by: 0, mask: ones(bits), unknown: 0 };
        match (l.graph[node].op, l.graph.inputs(node)) {
            _ if depth == 0 => itself,
            (Op::Unary(Unary::Convert), &[int]) if l.graph.kind(int) == Kind::Int => {
                Self { source: int, unknown: !ones(32), ..itself }
            }
            (Op::Binary(binary), &[a, b]) if let Some(constant) = l.graph.integer(b) => {
                let inner = || Self::of(l, a, if l.is_deferred(a) { depth - 1 } else { 0 });
                let (count, all) = (constant as u32 % bits, ones(bits));
                match binary {
                    Binary::And => inner().masked(constant as u64),
                    Binary::RotateLeft => inner().rotated(count),
                    Binary::Shl => inner().rotated(count).masked(all << count),
                    Binary::Ushr => inner().rotated(bits - count).masked(all >> count),
                    Binary::Shr => {
                        let inner = inner();
                        let signs = if (inner.mask | inner.unknown) >> (bits - 1) == 0 {
                            0
                        } else {
                            all ^ all >> count
                        };
                        let shifted = inner.rotated(bits - count).masked(all >> count);
                        Self { unknown: shifted.unknown | signs, ..shifted }
                    }
                    _ => itself,
                }
            }
            _ => itself,
        }
    }

    /// The longest chain that ends in the node and suits.
    fn find(l: &Selection, node: ir::Value, suits: impl Fn(Self) -> bool) -> Option<Self> {
        let mut chains = (1..=DEPTH).rev().map(|depth| Self::of(l, node, depth));
        chains.find(|&it| it.source != node && it.unknown == 0 && it.is_run() && suits(it))
    }

    fn masked(self, mask: u64) -> Self {
        Self { mask: self.mask & mask, unknown: self.unknown & mask, ..self }
    }

    fn rotated(self, by: u32) -> Self {
        let [mask, unknown] = [self.mask, self.unknown].map(|it| rotate(it, by, self.bits));
        Self { by: (self.by + by) % self.bits, mask, unknown, ..self }
    }

    /// The zeros above and below the mask, in a doubleword.
    fn margins(self) -> [u8; 2] {
        [self.mask.leading_zeros() as u8, self.mask.trailing_zeros() as u8]
    }

    /// Whether the mask's ones are together. A word's may wrap around.
    fn is_run(self) -> bool {
        let wraps = self.bits == 32 && run_of_ones(self.mask as u32).is_some();
        wraps || self.margins().map(u32::from).iter().sum::<u32>() + self.mask.count_ones() == 64
    }

    /// Whether the run starts where the rotation does, as a doubleword's must unless it reaches an end.
    fn can_insert(self) -> bool {
        self.bits == 32 || u32::from(self.margins()[1]) == self.by
    }

    fn word_bounds(self) -> (u8, u8) {
        run_of_ones(self.mask as u32).unwrap_or((0, 31))
    }

    fn emit(self, masm: &mut Assembler, dst: Reg, src: Reg) {
        let (by, (first, last)) = (self.by as u8, self.word_bounds());
        match self.margins() {
            _ if self.bits == 32 => masm.rlwinm(dst, src, by, first, last),
            [above, 0] => masm.rldicl(dst, src, by, above),
            [0, below] => masm.rldicr(dst, src, by, 63 - below),
            [above, _] => masm.rldic(dst, src, by, above),
        }
    }

    /// If the source is a deferred load and only its own bits count, the load that extends with zeros.
    fn unsigned_load(self, l: &Selection) -> Option<(Size, u64)> {
        let Op::Load(access) = l.graph[self.source].op else { return None };
        let (size, own) = match access.storage {
            Storage::I8 => (Size::U8, ones(8)),
            Storage::I16 => (Size::U16, ones(16)),
            Storage::I32 => (Size::U32, ones(32)),
            _ => return None,
        };
        let used = rotate(self.mask, self.bits - self.by, self.bits);
        (l.is_deferred(self.source) && used <= own).then_some((size, own))
    }

    fn source_value(self, l: &mut Selection) -> Value {
        match (self.unsigned_load(l), l.graph[self.source].op, l.graph.inputs(self.source)) {
            (Some((size, _)), ..) => l.first(|l| l.extend_node(size, Type::Int, self.source)),
            // Nothing but an int's own half is looked at.
            (_, Op::Unary(Unary::Convert), &[long])
                if l.is_deferred(self.source) && l.graph.kind(long) == Kind::Long =>
            {
                l.value(long)
            }
            _ => l.value(self.source),
        }
    }

    fn lower(self, l: &mut Selection, ty: Type, records: bool) -> Value {
        let src = self.source_value(l);
        let (src, dst) = (l.operand(Operand::read(src)), l.write(ty));
        l.emit(move |e| {
            let (dst, src) = (e.reg(dst), e.reg(src));
            self.emit(&mut e.masm, dst, src);
            if records {
                e.masm.record();
            }
        });
        dst.value
    }
}

/// A node that ends a chain, or that merges one into another value.
pub fn lower(l: &mut Selection, node: ir::Value) -> Option<Value> {
    let ty = Type::from(l.graph.kind(node));
    if let (Op::Binary(Binary::Or), &[a, b]) = (l.graph[node].op, l.graph.inputs(node)) {
        return insert(l, ty, a, b).or_else(|| insert(l, ty, b, a));
    }
    let rotation = Rotation::find(l, node, |it| it.can_insert() || it.margins().contains(&0))?;
    if let Some((size, own)) = rotation.unsigned_load(l)
        && (rotation.by, rotation.mask) == (0, own)
    {
        return Some(l.extend_node(size, ty, rotation.source));
    }
    // A record form looks at 64 bits, so it would miss an int's sign.
    let records = l.is_tested_next(node) && (rotation.bits == 64 || rotation.mask >> 31 == 0);
    let value = rotation.lower(l, ty, records);
    if records {
        l.note_recorded(node, Cr::RECORD.0);
    }
    Some(value)
}

/// `base | chain`, where the base has no ones under the chain's mask.
fn insert(l: &mut Selection, ty: Type, base: ir::Value, chain: ir::Value) -> Option<Value> {
    let taken = possible_ones(l.graph, base, 8);
    let rotation = l.is_deferred(chain).then(|| {
        let narrowed = |it: Rotation| it.masked(possible_ones(l.graph, chain, 8));
        Rotation::find(l, chain, |it| narrowed(it).is_run() && narrowed(it).can_insert()).map(narrowed)
    });
    let rotation = rotation.flatten().filter(|it| it.mask & taken == 0)?;
    let base = match l.deferred_binary(base) {
        Some((Binary::And, whole, kept))
            if l.graph
                .integer(kept)
                .is_some_and(|kept| !kept as u64 & ones(rotation.bits) == rotation.mask) =>
        {
            whole
        }
        _ => base,
    };
    let (base, src) = (l.read(base), rotation.source_value(l));
    let (src, dst) = (l.operand(Operand::read(src).late()), l.write_tied(ty));
    l.emit(move |e| {
        let (dst, src, by, (first, last)) =
            (e.reg(dst), e.reg(src), rotation.by as u8, rotation.word_bounds());
        e.masm.copy(Width::W64, dst, e.reg(base));
        if rotation.bits == 32 {
            e.masm.rlwimi(dst, src, by, first, last);
        } else {
            e.masm.rldimi(dst, src, by, rotation.margins()[0]);
        }
    });
    Some(dst.value)
}

/// The bits of an int or a long that may be set.
fn possible_ones(graph: &Graph, node: ir::Value, depth: u32) -> u64 {
    let bits = bits(graph.kind(node));
    let input = |position: usize| possible_ones(graph, graph.inputs(node)[position], depth - 1);
    let count = || graph.integer(graph.inputs(node)[1]).map(|count| count as u32 % bits);
    let possible = match graph[node].op {
        _ if let Some(constant) = graph.integer(node) => constant as u64,
        Op::Load(access) if access.storage == Storage::U8 => ones(8),
        Op::Load(access) if access.storage == Storage::U16 => ones(16),
        _ if depth == 0 => u64::MAX,
        Op::Binary(Binary::And) => input(0) & input(1),
        Op::Binary(Binary::Or) => input(0) | input(1),
        Op::Binary(Binary::Shl) if let Some(count) = count() => input(0) << count,
        Op::Binary(Binary::Ushr) if let Some(count) = count() => input(0) >> count,
        _ => u64::MAX,
    };
    possible & ones(bits)
}

/// `index << shift` as a long, for an int that is not negative.
pub fn scale(l: &mut Selection, index: ir::Value, shift: u8) -> Value {
    let fits = |it: Rotation| it.mask >> (31 - shift) == 0;
    if l.is_deferred(index)
        && let Some(rotation) = Rotation::find(l, index, fits)
    {
        return rotation.rotated(shift.into()).lower(l, Type::Long, false);
    }
    if shift == 0 {
        return l.widened(index);
    }
    Rotation { source: index, bits: 64, by: 0, mask: ones(32), unknown: 0 }.rotated(shift.into()).lower(
        l,
        Type::Long,
        false,
    )
}
