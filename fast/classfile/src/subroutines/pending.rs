//! Where a return address in a local may still be used. Elsewhere it is forgotten, so that code which a
//! subroutine leaves by a jump or an exception is not copied.

use rustc_hash::FxHashMap;

use super::{Budget, Refusal};
use crate::Code;
use crate::bytecode::{self, Instruction, instructions};

/// For each local that a `ret` reads, the pcs from which such a `ret` can be reached with no store to the
/// local and no other `ret` on the way. A `jsr` leads both into its subroutine and past it.
pub(super) struct PendingReturns(FxHashMap<u16, Vec<bool>>);

impl PendingReturns {
    pub fn of(code: Code<'_>, budget: &mut Budget) -> Result<Self, Refusal> {
        let bytes = code.bytes();
        // For each pc, its predecessors, each with the local that it overwrites.
        let mut predecessors: FxHashMap<u32, Vec<(u32, Option<u16>)>> = FxHashMap::default();
        let mut returns: FxHashMap<u16, Vec<u32>> = FxHashMap::default();
        let mut pcs = Vec::new();
        for (pc, instruction) in instructions(bytes) {
            pcs.push(pc);
            let stored = if let Instruction::Store(_, local) = instruction { Some(local) } else { None };
            let mut link = |successor| predecessors.entry(successor).or_default().push((pc, stored));
            instruction.for_each_target(&mut link);
            match instruction {
                Instruction::Ret(local) => returns.entry(local).or_default().push(pc),
                Instruction::Jsr(_) => link(bytecode::decode(bytes, pc).1),
                _ if instruction.falls_through() => link(bytecode::decode(bytes, pc).1),
                _ => {}
            }
        }
        for entry in code.handlers() {
            let position = |bound| pcs.partition_point(|&pc| pc < bound);
            let covered = &pcs[position(entry.start)..position(entry.end)];
            budget.spend(covered.len() * size_of::<(u32, u32)>())?;
            predecessors.entry(entry.handler).or_default().extend(covered.iter().map(|&pc| (pc, None)));
        }

        let mut pending = FxHashMap::default();
        for (local, mut work) in returns {
            budget.spend(bytes.len())?;
            let mut is_pending = vec![false; bytes.len()];
            work.iter().for_each(|&pc| is_pending[pc as usize] = true);
            while let Some(pc) = work.pop() {
                for &(predecessor, stored) in predecessors.get(&pc).into_iter().flatten() {
                    budget.spend(1)?;
                    if stored != Some(local)
                        && !std::mem::replace(&mut is_pending[predecessor as usize], true)
                    {
                        work.push(predecessor);
                    }
                }
            }
            pending.insert(local, is_pending);
        }
        Ok(Self(pending))
    }

    pub fn contains(&self, local: u16, pc: u32) -> bool {
        self.0.get(&local).is_some_and(|is_pending| is_pending.get(pc as usize) == Some(&true))
    }
}
