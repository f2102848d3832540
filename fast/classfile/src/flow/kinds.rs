//! What each slot of a frame holds: the collector's map of interpreted and cold frames.

use super::snapshot::Snapshot;
use super::{BlockId, Graph, StackEffect};
use crate::bytecode::{Instruction, decode};
use crate::{Code, Kind, descriptor};

/// The kind of each slot. A slot has none if it is unset, if paths disagree on it, or if it is the second of a
/// long or double. Uninitialized objects are references. Slots need not be live.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct FrameKinds {
    /// `max_locals` of them.
    pub locals: Vec<Option<Kind>>,
    /// Those in use, deepest first.
    pub stack: Vec<Option<Kind>>,
}

fn push(slots: &mut Vec<Option<Kind>>, kind: Kind) {
    slots.extend_from_slice(&[Some(kind), None][..kind.slots()]);
}

fn agreed(a: Option<Kind>, b: Option<Kind>) -> Option<Kind> {
    if a == b { a } else { None }
}

impl FrameKinds {
    /// The frame as the caller leaves it, which needs no analysis.
    pub fn on_entry(code: Code<'_>) -> Self {
        let mut locals = Vec::with_capacity(code.max_locals().into());
        if !code.method().flags().is_static() {
            push(&mut locals, Kind::Reference);
        }
        for parameter in descriptor::parameters(code.method().descriptor()) {
            push(&mut locals, parameter.basic_type.kind());
        }
        locals.resize(code.max_locals().into(), None);
        Self { locals, stack: Vec::new() }
    }

    /// Moves past one instruction.
    pub fn step(&mut self, code: Code<'_>, instruction: &Instruction<'_>) {
        match StackEffect::of(instruction, code.image()) {
            StackEffect::Shuffle(shuffle) => shuffle.apply(&mut self.stack),
            StackEffect::Compute { popped, result } => {
                self.stack.truncate(self.stack.len() - popped);
                result.into_iter().for_each(|kind| push(&mut self.stack, kind));
            }
        }
        if let Instruction::Store(kind, local) = *instruction {
            let (below, slots) = self.locals.split_at_mut(local.into());
            slots[..kind.slots()].copy_from_slice(&[Some(kind), None][..kind.slots()]);
            if let Some(torn @ Some(Kind::Long | Kind::Double)) = below.last_mut() {
                *torn = None;
            }
        }
    }
}

#[derive(Clone, Debug, Default)]
struct State {
    locals: Snapshot<Option<Kind>>,
    stack: Snapshot<Option<Kind>>,
}

impl State {
    fn restore(&self, frame: &mut FrameKinds) {
        self.locals.restore(&mut frame.locals);
        self.stack.restore(&mut frame.stack);
    }

    fn derive(&self, locals: &[Option<Kind>], stack: &[Option<Kind>]) -> Self {
        Self { locals: self.locals.derive(locals), stack: self.stack.derive(stack) }
    }
}

/// The kinds at the start of each block, from which those at any pc follow.
#[derive(Clone, Debug)]
pub struct Kinds {
    /// Each block's first pc and, if it is reachable, its state.
    blocks: Vec<(u32, Option<State>)>,
}

impl Kinds {
    pub fn of(code: Code<'_>) -> Self {
        let graph = Graph::of(code);
        let mut kinds = Self { blocks: graph.blocks().iter().map(|block| (block.start, None)).collect() };
        let mut is_stale = vec![false; kinds.blocks.len()];
        let mut frame = FrameKinds::on_entry(code);
        is_stale[0] = kinds.merge(BlockId::ENTRY, &State::default().derive(&frame.locals, &[]));
        while is_stale.contains(&true) {
            for &id in graph.reverse_postorder() {
                if std::mem::take(&mut is_stale[id.index()]) {
                    kinds.propagate(code, &graph, id, &mut frame, &mut is_stale);
                }
            }
        }
        kinds
    }

    /// The frame before the instruction at `pc`; `None` if it is unreachable. This replays the block up to `pc`.
    pub fn before(&self, code: Code<'_>, pc: u32) -> Option<FrameKinds> {
        let (start, state) = &self.blocks[self.blocks.partition_point(|&(start, _)| start <= pc) - 1];
        let mut frame = FrameKinds::default();
        state.as_ref()?.restore(&mut frame);
        let mut at = *start;
        while at < pc {
            let instruction;
            (instruction, at) = decode(code.bytes(), at);
            frame.step(code, &instruction);
        }
        Some(frame)
    }

    fn propagate(
        &mut self,
        code: Code<'_>,
        graph: &Graph,
        id: BlockId,
        frame: &mut FrameKinds,
        is_stale: &mut [bool],
    ) {
        let (mut pc, Some(entry)) = self.blocks[id.index()].clone() else { return };
        entry.restore(frame);
        // What a handler finds in the locals, whichever instruction throws.
        let mut when_thrown = graph.handlers(id).next().map(|_| frame.locals.clone());
        let end = graph.block(id).end;
        while pc < end {
            let instruction;
            (instruction, pc) = decode(code.bytes(), pc);
            frame.step(code, &instruction);
            if let (Instruction::Store(_, local), Some(locals), true) =
                (instruction, &mut when_thrown, pc < end)
            {
                let touched = usize::from(local.saturating_sub(1))..locals.len().min(usize::from(local) + 2);
                touched.for_each(|slot| locals[slot] = agreed(locals[slot], frame.locals[slot]));
            }
        }
        let exit = entry.derive(&frame.locals, &frame.stack);
        for &successor in graph.successors(id) {
            is_stale[successor.index()] |= self.merge(successor, &exit);
        }
        if let Some(locals) = when_thrown {
            let thrown = entry.derive(&locals, &[Some(Kind::Reference)]);
            for (_, handler) in graph.handlers(id) {
                is_stale[handler.index()] |= self.merge(handler, &thrown);
            }
        }
    }

    /// Returns whether the block's state changed.
    fn merge(&mut self, id: BlockId, incoming: &State) -> bool {
        match &mut self.blocks[id.index()].1 {
            Some(state) => {
                state.locals.merge(&incoming.locals, agreed) | state.stack.merge(&incoming.stack, agreed)
            }
            unreached => {
                *unreached = Some(incoming.clone());
                true
            }
        }
    }
}
