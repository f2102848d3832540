//! The order in which a method's blocks are parsed, its loops, and how often they go round.

use abi::profile::Observed;
use classfile::bytecode::{Instruction, decode, instructions};
use classfile::flow;
use ir::{BlockId, Cfg, Id, LoopId};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::unit::Unit;

/// How likely a branch without a profile is to leave its loop.
const EXIT_PROBABILITY: f32 = 0.1;
const MAX_TRIPS: f64 = 1e5;
/// How many enclosing loops an entry in mid-loop keeps natural, at the price of a copy of the code each.
const MAX_PEELED_LOOPS: usize = 4;

/// A copy of a bytecode block, numbered in parsing order.
pub type Stop = usize;

#[derive(Debug)]
pub struct Header {
    /// Whether some edge leads back to it.
    pub is_loop: bool,
    /// Runs for each time that it is entered from outside.
    pub trips: f32,
    /// The locals that its loop assigns. `None` means that it has no natural loop.
    pub assigned: Option<Vec<bool>>,
}

#[derive(Debug)]
pub struct Station {
    pub block: flow::BlockId,
    /// Set if edges may arrive after the block was parsed.
    pub header: Option<Header>,
    /// The chance that its conditional branch, if it ends with one, is taken.
    pub taken: f32,
    /// By the bytecode index at which they start. Handlers are among them.
    successors: SmallVec<[(u32, Stop); 2]>,
}

/// Stop 0 is where the code is entered.
#[derive(Debug)]
pub struct Route(pub Vec<Station>);

impl Route {
    pub fn from_entry(unit: &Unit) -> Self {
        Walk::new(unit, flow::BlockId::ENTRY, |_, _| 0).route(unit)
    }

    /// For entry at the loop that starts at `pc`. The rest of the current round of each enclosing loop is
    /// peeled off, so that every loop is still entered through its header alone.
    pub fn from_loop(unit: &Unit, pc: u32) -> Self {
        let whole = Walk::new(unit, flow::BlockId::ENTRY, |_, _| 0);
        let start = unit.blocks.block_at(pc);
        let node = |block| whole.numbers[&(block, 0)];
        let nest =
            std::iter::successors(whole.cfg.innermost_loop(node(start)), |&id| whole.cfg.loops[id].parent);
        let nest: Vec<LoopId> = nest.take(MAX_PEELED_LOOPS).collect();
        // Copy 2n + 1 is the whole of loop n, from the innermost, and copy 2n is what leads to its header.
        let copy_of = |block, from: u32| {
            let depth = nest.iter().position(|&id| whole.cfg.loop_contains(id, node(block)));
            let heads = depth.is_some_and(|depth| whole.cfg.loops[nest[depth]].header == node(block));
            from.max(2 * depth.unwrap_or(nest.len()) as u32 + u32::from(heads))
        };
        Walk::new(unit, start, copy_of).route(unit)
    }

    /// The stop that an edge from `from` to the block at `pc` leads to.
    pub fn successor(&self, from: Stop, pc: u32) -> Stop {
        let successors = &self.0[from].successors;
        successors[successors.binary_search_by_key(&pc, |&(start, _)| start).expect("the edge exists")].1
    }
}

/// The graph of the copies of blocks. Node 0 is an empty one that leads to the start.
struct Walk {
    blocks: Vec<(flow::BlockId, u32)>,
    numbers: FxHashMap<(flow::BlockId, u32), BlockId>,
    successors: Vec<SmallVec<[BlockId; 4]>>,
    predecessors: Vec<SmallVec<[BlockId; 4]>>,
    cfg: Cfg,
}

impl Walk {
    fn new(unit: &Unit, start: flow::BlockId, copy_of: impl Fn(flow::BlockId, u32) -> u32) -> Self {
        let first = (start, copy_of(start, 0));
        let mut blocks = vec![first, first];
        let mut numbers = FxHashMap::from_iter([(first, BlockId(1))]);
        let mut successors = vec![SmallVec::<[BlockId; 4]>::from_slice(&[BlockId(1)])];
        while let Some(&(block, copy)) = blocks.get(successors.len()) {
            let mut targets = SmallVec::new();
            let handlers = unit.blocks.handlers(block).map(|(_, handler)| handler);
            for target in unit.blocks.successors(block).iter().copied().chain(handlers) {
                let key = (target, copy_of(target, copy));
                let number = *numbers.entry(key).or_insert_with(|| {
                    blocks.push(key);
                    BlockId::new(blocks.len() - 1)
                });
                if !targets.contains(&number) {
                    targets.push(number);
                }
            }
            successors.push(targets);
        }
        let mut predecessors = vec![SmallVec::<[BlockId; 4]>::new(); blocks.len()];
        for (from, targets) in successors.iter().enumerate() {
            targets.iter().for_each(|to| predecessors[to.index()].push(BlockId::new(from)));
        }
        let cfg = Cfg::new(blocks.len(), |id| &successors[id.index()], |id| &predecessors[id.index()]);
        Self { blocks, numbers, successors, predecessors, cfg }
    }

    fn block<'a>(&self, unit: &'a Unit, node: BlockId) -> &'a flow::Block {
        unit.blocks.block(self.blocks[node.index()].0)
    }

    fn route(&self, unit: &Unit) -> Route {
        let cfg = &self.cfg;
        let stop = |node| cfg.position(node) - 1;
        let station = |&node: &BlockId| {
            let targets = self.successors[node.index()].iter();
            let mut successors: SmallVec<_> =
                targets.map(|&to| (self.block(unit, to).start, stop(to))).collect();
            successors.sort_unstable();
            // In an irreducible graph any merge may first be reached by an edge that goes backwards.
            let sources = &self.predecessors[node.index()];
            let header = (cfg.is_irreducible && sources.len() > 1).then(|| {
                let is_loop = sources.iter().any(|&from| cfg.position(from) >= cfg.position(node));
                Header { is_loop, trips: if is_loop { 4.0 } else { 1.0 }, assigned: None }
            });
            Station { block: self.blocks[node.index()].0, header, taken: self.taken(unit, node), successors }
        };
        let mut route = Route(cfg.order[1..].iter().map(station).collect());
        for id in cfg.loops.ids() {
            let first = stop(cfg.loops[id].header);
            let trips = route.trips(unit, first, cfg.loop_blocks(id).len());
            route.0[first].header =
                Some(Header { is_loop: true, trips, assigned: Some(self.assigned(unit, id)) });
        }
        route
    }

    fn taken(&self, unit: &Unit, node: BlockId) -> f32 {
        let block = self.block(unit, node);
        if let Some(&Observed::Branch { taken, not_taken }) = unit.observed(block.last)
            && (taken, not_taken) != (0, 0)
        {
            let (taken, not_taken) = (taken as f32 + 0.05, not_taken as f32 + 0.05);
            return (taken / (taken + not_taken)).min(1.0 - f32::EPSILON);
        }
        let (Some(id), &[next, target, ..]) =
            (self.cfg.innermost_loop(node), &self.successors[node.index()][..])
        else {
            return 0.5;
        };
        match (self.cfg.loop_contains(id, next), self.cfg.loop_contains(id, target)) {
            (true, false) => EXIT_PROBABILITY,
            (false, true) => 1.0 - EXIT_PROBABILITY,
            _ => 0.5,
        }
    }

    fn assigned(&self, unit: &Unit, id: LoopId) -> Vec<bool> {
        let code = unit.code();
        let mut assigned = vec![false; code.max_locals().into()];
        for &node in self.cfg.loop_blocks(id) {
            let block = self.block(unit, node);
            let mut pc = block.start;
            while pc < block.end {
                let (instruction, next) = decode(code.bytes(), pc);
                if let Some(local) = assigned_local(instruction) {
                    assigned[usize::from(local)] = true;
                }
                pc = next;
            }
        }
        assigned
    }
}

impl Route {
    /// Spreads one entry of a loop's header over its `count` blocks, to see how much comes back. The
    /// trips of its inner loops are known.
    fn trips(&self, unit: &Unit, first: Stop, count: usize) -> f32 {
        let mut inflow = vec![0.0; count];
        inflow[0] = 1.0;
        let mut returning = 0.0;
        for from in first..first + count {
            let station = &self.0[from];
            let runs = inflow[from - first] * station.header.as_ref().map_or(1.0, |inner| inner.trips.into());
            let mut send = |pc, share: f32| match self.successor(from, pc) {
                to if to == first => returning += runs * f64::from(share),
                to if to > from && to < first + count => inflow[to - first] += runs * f64::from(share),
                _ => {}
            };
            let last = unit.blocks.block(station.block).last;
            match decode(unit.code().bytes(), last) {
                (Instruction::If(_, _, target), next) => {
                    send(target, station.taken);
                    send(next, 1.0 - station.taken);
                }
                (Instruction::Switch(switch), _) => {
                    let targets = switch.cases().map(|(_, target)| target).chain([switch.default()]);
                    targets
                        .zip(case_shares(unit, last, switch.case_count()))
                        .for_each(|(pc, share)| send(pc, share));
                }
                (Instruction::Goto(target), _) => send(target, 1.0),
                (instruction, next) if instruction.falls_through() => send(next, 1.0),
                _ => {}
            }
        }
        (1.0 / (1.0 - returning).max(1.0 / MAX_TRIPS)) as f32
    }
}

/// The chance of each case of the switch at `pc`, and then of its default.
pub fn case_shares(unit: &Unit, pc: u32, cases: usize) -> Vec<f32> {
    let mut shares = vec![0.05 / (cases + 1) as f32; cases + 1];
    if let Some(Observed::Switch(counts)) = unit.observed(pc) {
        shares.iter_mut().zip(counts).for_each(|(share, &count)| *share += count as f32);
    }
    let total: f32 = shares.iter().sum();
    shares.iter().map(|share| share / total).collect()
}

fn assigned_local(instruction: Instruction<'_>) -> Option<u16> {
    match instruction {
        Instruction::Store(_, local) | Instruction::Increment { local, .. } => Some(local),
        _ => None,
    }
}

/// Whether a local holds its parameter throughout the method.
pub fn is_never_assigned(unit: &Unit, local: u16) -> bool {
    instructions(unit.code().bytes()).all(|(_, instruction)| assigned_local(instruction) != Some(local))
}
