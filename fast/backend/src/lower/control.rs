//! Jumps, branches, switches and guards.

use ir::{Condition, SwitchId};
use masm::Width::W32;
use masm::{BinaryOp, Cond, Mem, Reg, Sequences, Size};
use smallvec::SmallVec;

use super::Lowering;
use super::switch::{Plan, Run};
use crate::emit::{Emitter, Test};
use crate::isa::Isa;
use crate::regalloc::{Constraint, Operand};

impl<M: Isa> Lowering<'_, M> {
    pub(super) fn jump(&mut self) {
        let graph = self.graph;
        let target = &graph[graph[self.block].successors[0]];
        if !target.phis.is_empty() {
            let position = target.position_of(self.block);
            self.start_count(position);
            for &phi in &target.phis {
                if !self.is_counted(phi) {
                    let value = self.value(graph.inputs(phi)[position]);
                    self.operand(Operand::read(value).with(Constraint::Argument));
                }
            }
        }
        self.close(None);
    }

    pub(super) fn branch(&mut self, condition: Condition, inputs: &[ir::Value]) {
        if self.is_counted(inputs[0]) {
            return self.emit(move |e| e.branch(Test::Count { is_zero: condition == Condition::Eq }));
        }
        let comparison = self.shared_comparison(condition, inputs[0], inputs[1]);
        self.emit(move |e| {
            let test = comparison.test(e);
            e.branch(test);
        });
    }

    pub(super) fn guard(&mut self, node: ir::Value, condition: Condition) {
        let inputs = self.graph.inputs(node);
        let comparison = self.comparison(condition, inputs[0], inputs[1]);
        self.exit_state(node);
        self.emit(move |e| {
            let fails = comparison.test(e).negated();
            e.exit_if(fails, node);
        });
    }

    pub(super) fn switch(&mut self, cases: SwitchId, key: ir::Value) {
        let graph = self.graph;
        let frequencies: SmallVec<[f32; 16]> =
            graph[self.block].successors.iter().map(|&to| graph[to].frequency).collect();
        let (plan, key) = (Plan::new(&graph.switches[cases], &frequencies), self.read(key));
        self.emit(move |e| dispatch(e, &plan, e.reg(key), true));
    }
}

/// Only the last part of a plan may fall into the next block.
fn dispatch<M: Isa>(e: &mut Emitter<M>, plan: &Plan, key: Reg, is_last: bool) {
    // Leaves `key - low` in the scratch register.
    let offset = |e: &mut Emitter<M>, low: i32| {
        if low == 0 {
            e.masm.extend(Size::U32, M::SCRATCH, key);
        } else {
            e.masm.binary(BinaryOp::Add, W32, M::SCRATCH, key, low.wrapping_neg());
        }
    };
    match *plan {
        Plan::Go(successor) if is_last => e.go_to(successor as usize),
        Plan::Go(successor) => e.masm.jump(e.successor(successor as usize)),
        Plan::Test(Run { low, high, successor, .. }, ref rest) => {
            let to = e.successor(successor as usize);
            if low == high {
                e.masm.branch(Cond::Eq, W32, key, low, to);
            } else {
                offset(e, low);
                e.masm.branch(Cond::BelowEq, W32, M::SCRATCH, high.wrapping_sub(low), to);
            }
            dispatch(e, rest, key, is_last);
        }
        Plan::Split(pivot, ref sides) => {
            let above = e.masm.label();
            e.masm.branch(Cond::Ge, W32, key, pivot, above);
            dispatch(e, &sides[0], key, false);
            e.masm.bind(above);
            dispatch(e, &sides[1], key, is_last);
        }
        Plan::Table { low, ref successors, is_exhaustive } => {
            offset(e, low);
            if !is_exhaustive {
                e.masm.branch(Cond::AboveEq, W32, M::SCRATCH, successors.len() as i32, e.successor(0));
            }
            if !M::CLEARS_UPPER_HALF {
                e.masm.extend(Size::U32, M::SCRATCH, M::SCRATCH);
            }
            let table = e.jump_table(successors);
            e.masm.jump_through(Mem::absolute(table, 0), M::SCRATCH);
        }
    }
}
