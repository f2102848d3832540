//! Which locals may still be read.

use super::snapshot::Snapshot;
use super::{BlockId, Graph};
use crate::Code;
use crate::bytecode::{Instruction, instructions};

/// A set of local variables. A long or double is in it under its first slot alone.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct LocalSet(Vec<u64>);

impl LocalSet {
    #[inline]
    pub fn contains(&self, local: u16) -> bool {
        self.0.get(usize::from(local / 64)).is_some_and(|word| word >> (local % 64) & 1 != 0)
    }

    /// The members, in ascending order.
    pub fn iter(&self) -> impl Iterator<Item = u16> {
        self.0.iter().enumerate().flat_map(|(index, &word)| {
            let rests = std::iter::successors(Some(word), |rest| Some(rest & rest.wrapping_sub(1)));
            rests
                .take_while(|&rest| rest != 0)
                .map(move |rest| 64 * index as u16 + rest.trailing_zeros() as u16)
        })
    }

    fn set(&mut self, local: u16, is_member: bool) {
        let word = &mut self.0[usize::from(local / 64)];
        *word = *word & !(1 << (local % 64)) | u64::from(is_member) << (local % 64);
    }
}

#[derive(Clone, Copy, Debug)]
struct Access {
    pc: u32,
    local: u16,
    reads: bool,
}

/// Liveness as the bytecode alone implies it. What the VM itself needs later, such as the receiver of a
/// synchronized method, is the caller's to add.
#[derive(Clone, Debug)]
pub struct Liveness {
    /// In the order of the code.
    accesses: Vec<Access>,
    live_in: Vec<Snapshot<u64>>,
    nothing: Snapshot<u64>,
}

impl Liveness {
    pub fn of(code: Code<'_>, graph: &Graph) -> Self {
        let accesses = instructions(code.bytes()).filter_map(|(pc, instruction)| match instruction {
            Instruction::Load(_, local) | Instruction::Increment { local, .. } => {
                Some(Access { pc, local, reads: true })
            }
            Instruction::Store(_, local) => Some(Access { pc, local, reads: false }),
            _ => None,
        });
        let nothing = Snapshot::default().derive(&vec![0; usize::from(code.max_locals()).div_ceil(64)]);
        let live_in = vec![nothing.clone(); graph.blocks().len()];
        let mut liveness = Self { accesses: accesses.collect(), live_in, nothing };
        let has_cycles = graph.blocks().iter().any(|block| block.is_loop_header);
        loop {
            let mut changed = false;
            for &id in graph.reverse_postorder().iter().rev() {
                let live = liveness.live_from(graph, id, graph.block(id).start);
                changed |= liveness.live_in[id.index()].merge(&live, |a, b| a | b);
            }
            if !(changed && has_cycles) {
                return liveness;
            }
        }
    }

    /// The locals that are live before the reachable instruction at `pc`, for it or for its handlers.
    pub fn before(&self, graph: &Graph, pc: u32) -> LocalSet {
        let mut set = LocalSet::default();
        self.live_from(graph, graph.block_at(pc), pc).restore(&mut set.0);
        set
    }

    fn live_from(&self, graph: &Graph, id: BlockId, pc: u32) -> Snapshot<u64> {
        let mut live = self.nothing.clone();
        let include =
            |live: &mut Snapshot<u64>, id: BlockId| live.merge(&self.live_in[id.index()], |a, b| a | b);
        for &successor in graph.successors(id) {
            include(&mut live, successor);
        }
        let position = |pc| self.accesses.partition_point(|access| access.pc < pc);
        let accesses = &self.accesses[position(pc)..position(graph.block(id).end)];
        if !accesses.is_empty() {
            let mut set = LocalSet::default();
            live.restore(&mut set.0);
            accesses.iter().rev().for_each(|access| set.set(access.local, access.reads));
            live = live.derive(&set.0);
        }
        for (_, handler) in graph.handlers(id) {
            include(&mut live, handler);
        }
        live
    }
}
