//! What recent instructions have left in registers and condition fields, for later ones to use again.
//!
//! A block with one predecessor inherits it. A safepoint ends it, so no interior address crosses one.

use ir::Condition;
use smallvec::SmallVec;

use super::Lowering;
use crate::isa::Isa;
use crate::regalloc::Value;

/// After so many instructions, computing a part again is better than keeping its register.
const REACH: usize = 48;
const MOST_PARTS: usize = 8;

/// A part of an address.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Part {
    Shifted(ir::Value, u8),
    Sum(Value, Value),
}

#[derive(Clone, Copy)]
struct Compared {
    field: u8,
    operands: [ir::Value; 2],
    is_unsigned: bool,
}

/// The oldest entries come first.
#[derive(Clone, Default)]
pub struct Recent {
    /// Each with the instruction that last used it.
    parts: SmallVec<[(Part, Value, usize); MOST_PARTS]>,
    fields: SmallVec<[Compared; 4]>,
    /// A node that was compared with 0 as it was computed, and the field that the next test finds that in.
    recorded: Option<(ir::Value, u8)>,
}

impl<M: Isa> Lowering<'_, M> {
    pub(super) fn bequeath(&mut self) {
        if self.recent.parts.is_empty() && self.recent.fields.is_empty() {
            return;
        }
        let graph = self.graph;
        let heirs = graph[self.block].successors.iter().filter(|&&to| graph[to].predecessors.len() == 1);
        self.inherited.extend(heirs.map(|&to| (to, self.recent.clone())));
    }

    /// The part as it was computed a moment ago, or else by `compute`, whose instructions come first.
    pub fn part(&mut self, part: Part, compute: impl FnOnce(&mut Self) -> Value) -> Value {
        let now = self.output.code.len();
        self.recent.parts.retain(|&mut (_, _, used)| now - used <= REACH);
        let known = self.recent.parts.iter().position(|&(other, ..)| other == part);
        let value = match known {
            Some(position) => self.recent.parts.remove(position).1,
            None => self.first(compute),
        };
        if self.recent.parts.len() == MOST_PARTS {
            self.recent.parts.remove(0);
        }
        self.recent.parts.push((part, value, now));
        value
    }

    /// Whether the next node is a branch that a signed comparison of this one with 0 would decide.
    pub fn is_tested_next(&self, node: ir::Value) -> bool {
        self.following(node).is_some_and(|next| match (self.graph[next].op, self.graph.inputs(next)) {
            (ir::Op::Branch(condition), &[a, b]) => {
                a == node && self.immediate(b) == Some(0) && !condition.is_unsigned()
            }
            _ => false,
        })
    }

    /// Notes that the last instruction made that comparison.
    pub fn note_recorded(&mut self, node: ir::Value, field: u8) {
        self.recent.recorded = Some((node, field));
    }

    /// The field that holds this comparison, and the condition to test there.
    pub(super) fn recall_comparison(
        &mut self,
        condition: Condition,
        a: ir::Value,
        b: ir::Value,
    ) -> Option<(Condition, u8)> {
        if let Some((_, field)) = self.recent.recorded.take().filter(|&(node, _)| node == a) {
            return Some((condition, field));
        }
        let is_equality = matches!(condition, Condition::Eq | Condition::Ne);
        let mut suitable =
            self.recent.fields.iter().filter(|it| is_equality || it.is_unsigned == condition.is_unsigned());
        suitable.find_map(|it| match it.operands {
            operands if operands == [a, b] => Some((condition, it.field)),
            operands if operands == [b, a] => Some((condition.swapped(), it.field)),
            _ => None,
        })
    }

    /// A field for a new comparison: a free one, or else that of the oldest.
    pub(super) fn take_field(&mut self, condition: Condition, a: ir::Value, b: ir::Value) -> u8 {
        let fields = &mut self.recent.fields;
        let field = M::CONDITION_FIELDS.get(fields.len()).copied().unwrap_or_else(|| fields.remove(0).field);
        fields.push(Compared { field, operands: [a, b], is_unsigned: condition.is_unsigned() });
        field
    }
}
