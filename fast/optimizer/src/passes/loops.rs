//! The shape of loops: their entries, what they write, and how they count.

use ir::Condition::{self, *};
use ir::{BlockId, Cfg, Graph, Kind, LoopId, Op, SiteId, Table, Unwind, Value};
use smallvec::SmallVec;

use super::edit;
use crate::fold::{Folder, Range, Writes};

/// Gives each loop one way in and one way back.
pub fn canonicalize(graph: &mut Graph) {
    let cfg = Cfg::of(graph);
    for id in cfg.loops.ids() {
        let header = cfg.loops[id].header;
        let (back, forward): (SmallVec<[_; 4]>, SmallVec<[_; 4]>) =
            graph[header].predecessors.iter().copied().partition(|&from| cfg.loop_contains(id, from));
        for sources in [forward, back].iter().filter(|sources| sources.len() > 1) {
            edit::gather_edges(graph, header, sources);
        }
    }
}

pub fn writes(graph: &Graph, cfg: &Cfg) -> Table<LoopId, Writes> {
    let mut writes = Table::filled(cfg.loops.len(), Writes::default());
    for &block in &cfg.order {
        if let Some(id) = cfg.innermost_loop(block) {
            graph[block].nodes.iter().for_each(|&node| writes[id].add(graph[node].op));
        }
    }
    for id in cfg.loops.ids() {
        if let Some(parent) = cfg.loops[id].parent {
            let inner = writes[id].clone();
            writes[parent].include(&inner);
        }
    }
    writes
}

pub fn size(graph: &Graph, blocks: &[BlockId]) -> usize {
    blocks.iter().map(|&block| graph[block].nodes.len()).sum()
}

/// A loop with one way in and one way back.
#[derive(Clone, Copy)]
pub struct Shape {
    pub id: LoopId,
    pub header: BlockId,
    pub preheader: BlockId,
    pub latch: BlockId,
}

/// A phi of a loop's header that changes by a constant in each iteration.
#[derive(Clone, Copy)]
pub struct Induction {
    pub phi: Value,
    pub start: Value,
    pub stride: i64,
}

/// A test that each iteration passes before the next begins: `phi + addend` against `limit`.
#[derive(Clone, Copy)]
pub struct Counter {
    pub induction: Induction,
    /// 0, or the stride.
    pub addend: i64,
    pub condition: Condition,
    pub limit: Value,
    /// The branch or guard.
    pub test: Value,
}

impl Shape {
    pub fn of(graph: &Graph, cfg: &Cfg, id: LoopId) -> Option<Self> {
        let header = cfg.loops[id].header;
        let [a, b] = graph[header].predecessors[..] else { return None };
        let (preheader, latch) = if cfg.loop_contains(id, a) { (b, a) } else { (a, b) };
        (cfg.loop_contains(id, latch) && !cfg.loop_contains(id, preheader)).then_some(Self {
            id,
            header,
            preheader,
            latch,
        })
    }

    pub fn all(graph: &Graph, cfg: &Cfg) -> Vec<Self> {
        cfg.loops.ids().filter_map(|id| Self::of(graph, cfg, id)).collect()
    }

    /// The poll whose site describes the start of an iteration.
    pub fn poll(&self, graph: &Graph) -> Option<Value> {
        let first = graph[self.header].nodes.iter().find(|&&node| !graph[node].op.is_pure());
        first.copied().filter(|&node| matches!(graph[node].op, Op::Poll(_)))
    }

    /// The poll's site, as it would be if the header's phis had these values.
    pub fn site_with(&self, graph: &mut Graph, values: &[Value]) -> SiteId {
        let site = self.poll(graph).and_then(|poll| graph[poll].site).expect("a loop with bets has a poll");
        let site = edit::SiteMapper::default().map(graph, site, &mut |graph, value| {
            let position = graph[self.header].phis.iter().position(|&phi| phi == value);
            position.map_or(value, |position| values[position])
        });
        if graph.sites[site].unwind == Unwind::Land {
            graph.sites[site].unwind = Unwind::Deoptimize;
        }
        site
    }

    /// Whether the header has no effect but its poll and its test.
    pub fn has_repeatable_header(&self, graph: &Graph) -> bool {
        let is_repeatable = |&node: &Value| graph[node].op.is_pure() || matches!(graph[node].op, Op::Poll(_));
        graph[self.header].body().iter().all(is_repeatable)
    }

    /// How often the header runs for each entry.
    pub fn trips(&self, graph: &Graph) -> f32 {
        graph[self.header].frequency / graph[self.preheader].frequency.max(f32::MIN_POSITIVE)
    }

    /// The blocks that each complete iteration passes, from the header on.
    pub fn spine(&self, cfg: &Cfg) -> SmallVec<[BlockId; 8]> {
        let up = |&block: &BlockId| (block != self.header).then(|| cfg.dominator(block));
        let mut blocks: SmallVec<[_; 8]> = std::iter::successors(Some(self.latch), up).collect();
        blocks.reverse();
        blocks
    }

    pub fn induction(&self, folder: &Folder, phi: Value) -> Option<Induction> {
        let graph = &folder.graph;
        if graph[phi].op != Op::Phi || !graph[self.header].phis.contains(&phi) {
            return None;
        }
        let input = |from| graph.inputs(phi)[graph[self.header].position_of(from)];
        let (base, stride) = folder.split_sum(input(self.latch));
        let is_counted = base == phi && stride != 0 && i16::try_from(stride).is_ok();
        is_counted.then_some(Induction { phi, start: input(self.preheader), stride })
    }

    /// In the order in which they are tested. A limit may change in the loop.
    pub fn counters(&self, folder: &Folder, cfg: &Cfg) -> SmallVec<[Counter; 4]> {
        let graph = &folder.graph;
        let mut counters = SmallVec::new();
        for block in self.spine(cfg) {
            for &test in &graph[block].nodes {
                let &[a, b] = graph.inputs(test) else { continue };
                let stays = |position: usize| cfg.loop_contains(self.id, graph[block].successors[position]);
                let condition = match graph[test].op {
                    Op::Guard(condition, _) => condition,
                    Op::Branch(condition) if !stays(1) => condition,
                    Op::Branch(condition) if !stays(0) => condition.negated(graph.kind(a)),
                    _ => continue,
                };
                for (condition, tested, limit) in [(condition, a, b), (condition.swapped(), b, a)] {
                    let (phi, addend) = folder.split_sum(tested);
                    let induction =
                        self.induction(folder, phi).filter(|found| addend == 0 || addend == found.stride);
                    counters.extend(induction.map(|induction| Counter {
                        induction,
                        addend,
                        condition,
                        limit,
                        test,
                    }));
                }
            }
        }
        counters
    }
}

impl Counter {
    /// What to add to the limit to get the furthest value that passes, if the test bounds the direction of
    /// counting. `Ne` does so only for a counter that starts on the near side.
    pub fn slack(&self) -> Option<i64> {
        match (self.condition, self.induction.stride) {
            (Lt, 1..) | (Ne, 1) => Some(-1),
            (Gt, ..0) | (Ne, -1) => Some(1),
            (Le, 1..) | (Ge, ..0) => Some(0),
            _ => None,
        }
    }

    /// Whether the counter never wraps around, by what is known on entry.
    pub fn is_monotonic(&self, folder: &Folder) -> bool {
        let Induction { phi, start, stride } = self.induction;
        let (kind, limit) = (folder.graph.kind(phi), folder.range(self.limit));
        let fits = |range: Range, step| range.exact(ir::Binary::Add, Range::only(step), kind).is_some();
        let slack = match self.condition {
            ULt if limit.low >= 0 && stride > 0 => Some(-1),
            Ne => None,
            _ => self.slack(),
        };
        let furthest = Range::only(if stride > 0 { limit.high } else { limit.low });
        slack.is_some_and(|slack| fits(furthest, slack + stride)) && fits(folder.range(start), self.addend)
    }

    pub fn is_int(&self, graph: &Graph) -> bool {
        graph.kind(self.induction.phi) == Kind::Int
    }
}

/// At a loop's header: a counter that never wraps around stays on one side of its start.
pub fn assume_monotonic(folder: &mut Folder, cfg: &Cfg, id: LoopId) {
    let Some(shape) = Shape::of(&folder.graph, cfg, id) else { return };
    for counter in shape.counters(folder, cfg) {
        if counter.is_monotonic(folder) {
            let Induction { phi, start, stride } = counter.induction;
            folder.assume(if stride > 0 { Ge } else { Le }, phi, start);
        }
    }
}
