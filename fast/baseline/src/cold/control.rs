//! Branches, switches, and the places that they lead to. There, every value is in its slot.

use abi::Kind;
use abi::profile::SiteKind;
use classfile::bytecode::Switch;
use masm::BinaryOp::Sub;
use masm::Width::W32;
use masm::{Cond, Label, MacroAssembler, Mem, Reg, Sequences, Size};

use super::{Compiler, Join, own_method};
use crate::templates::Test;

/// Up to so many cases are tested one by one.
const LINEAR_CASES: usize = 3;

impl<M: MacroAssembler> Compiler<'_, M> {
    pub(super) fn join(&mut self, index: u32) -> Join {
        let masm = &mut self.emitter.masm;
        *self.joins[index as usize]
            .get_or_insert_with(|| Join { start: masm.label(), back_edge: masm.label() })
    }

    /// `is_reached` says whether the instruction before leads here.
    pub(super) fn begin_join(&mut self, depth: u16, is_reached: bool) {
        let join = self.join(self.pc);
        if is_reached {
            self.emitter.save_all();
        }
        self.emitter.stack.reset(depth.into());
        if self.depths.is_loop_header(self.pc) {
            if is_reached {
                self.masm().jump(join.start);
            }
            self.loop_headers.push(self.pc);
            self.masm().bind(join.back_edge);
            self.emitter.count_back_edge(own_method());
        }
        self.masm().bind(join.start);
    }

    pub(super) fn go_to(&mut self, target: u32) {
        let join = self.join(target);
        self.emitter.masm.jump(if target <= self.pc { join.back_edge } else { join.start });
    }

    pub(super) fn branch(&mut self, test: Test, target: u32) {
        let (site, not_taken) = (self.profile_site(SiteKind::Branch), self.masm().label());
        self.emitter.save_all();
        test.negated().branch(self.masm(), not_taken);
        self.masm().add_to_memory(W32, site, 1);
        self.go_to(target);
        self.masm().bind(not_taken);
        self.masm().add_to_memory(W32, site.plus(4), 1);
    }

    pub(super) fn switch(&mut self, switch: Switch<'_>) {
        let key = self.emitter.pop_register(Kind::Int);
        self.emitter.save_all();
        let site = self.profile_site(SiteKind::Switch { cases: switch.case_count() as u32 });
        let masm = self.masm();
        let cases: Vec<_> = switch.cases().map(|(key, _)| (key, masm.label())).collect();
        let default = masm.label();
        if switch.is_table() && cases.len() > LINEAR_CASES {
            let table = masm.label();
            masm.binary(Sub, W32, key, key, cases[0].0);
            masm.branch(Cond::AboveEq, W32, key, cases.len() as i32, default);
            masm.extend(Size::U32, key, key);
            masm.jump_through(Mem::absolute(table, 0), key);
            masm.jump_table(table, cases.iter().map(|&(_, label)| label));
        } else {
            search(masm, key, &cases, default);
        }
        let labels = cases.iter().map(|&(_, label)| label).chain([default]);
        let targets = switch.cases().map(|(_, target)| target).chain([switch.default()]);
        for ((label, target), word) in labels.zip(targets).zip(0..) {
            self.masm().bind(label);
            self.masm().add_to_memory(W32, site.plus(4 * word), 1);
            self.go_to(target);
        }
    }
}

fn search<M: MacroAssembler>(masm: &mut M, key: Reg, cases: &[(i32, Label)], default: Label) {
    if cases.len() <= LINEAR_CASES {
        cases.iter().for_each(|&(case, label)| masm.branch(Cond::Eq, W32, key, case, label));
        return masm.jump(default);
    }
    let ((lower, upper), is_upper) = (cases.split_at(cases.len() / 2), masm.label());
    masm.branch(Cond::Ge, W32, key, upper[0].0, is_upper);
    search(masm, key, lower, default);
    masm.bind(is_upper);
    search(masm, key, upper, default);
}
