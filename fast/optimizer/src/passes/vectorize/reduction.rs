//! Values that a loop accumulates, in an order that does not matter.

use ir::Condition::*;
use ir::{Binary, Graph, Kind, Lanewise, Op, Value};

use super::Shape;
use super::translate::lanewise;
use crate::fold::Folder;

/// A header phi whose `next` value is itself, combined by `op` with terms that do not depend on it. So `next` gives the
/// sum of an iteration's terms if the phi is taken to be neutral.
#[derive(Clone, Copy)]
pub struct Reduction {
    pub phi: Value,
    pub next: Value,
    pub op: Lanewise,
}

/// The operand that changes nothing.
pub fn neutral(op: Lanewise, kind: Kind) -> Option<i64> {
    let greatest = if kind == Kind::Long { i64::MAX } else { i32::MAX.into() };
    match op {
        Lanewise::Add | Lanewise::Or | Lanewise::Xor => Some(0),
        Lanewise::And => Some(-1),
        Lanewise::Min => Some(greatest),
        Lanewise::Max => Some(!greatest),
        _ => None,
    }
}

impl Reduction {
    pub fn of(graph: &Graph, shape: Shape, phi: Value) -> Option<Self> {
        use Lanewise::*;
        let next = graph.inputs(phi)[graph[shape.header].position_of(shape.latch)];
        let accumulates_by = |op: Lanewise| {
            // What depends on the phi, and of that what has it as just one term.
            let (mut dependent, mut sums) = (vec![phi], vec![phi]);
            for &node in graph[shape.latch].body() {
                let adds = |sum, term| sums.contains(&sum) && !dependent.contains(&term);
                let is_sum = match (lanewise(graph, node), graph[node].op, graph.inputs(node)) {
                    (Some((Sub, a, b)), ..) => op == Add && adds(a, b),
                    (Some((own, a, b)), ..) => own == op && (adds(a, b) || adds(b, a)),
                    (None, Op::Select(_), &[a, b, x, y]) => adds(x, a) && adds(y, b),
                    _ => false,
                };
                sums.extend(is_sum.then_some(node));
                if graph.inputs(node).iter().any(|input| dependent.contains(input)) {
                    dependent.push(node);
                }
            }
            sums.contains(&next)
        };
        matches!(graph.kind(phi), Kind::Int | Kind::Long).then_some(())?;
        let op = [Add, And, Or, Xor, Min, Max].into_iter().find(|&op| accumulates_by(op))?;
        Some(Self { phi, next, op })
    }

    /// Combines two partial results.
    pub fn join(self, folder: &mut Folder, a: Value, b: Value) -> Value {
        let kind = folder.graph.kind(self.phi);
        match self.op {
            Lanewise::Min => folder.add(Op::Select(Lt), kind, &[a, b, a, b]),
            Lanewise::Max => folder.add(Op::Select(Gt), kind, &[a, b, a, b]),
            Lanewise::And => folder.binary(Binary::And, a, b),
            Lanewise::Or => folder.binary(Binary::Or, a, b),
            Lanewise::Xor => folder.binary(Binary::Xor, a, b),
            _ => folder.binary(Binary::Add, a, b),
        }
    }
}
