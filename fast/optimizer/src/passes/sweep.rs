//! Sends every node through the [`Folder`] again, now that the loops are complete. This is constant
//! propagation, value numbering, load elimination and the removal of decided tests, all in one walk.

use ir::{Access, Binary, BlockId, Cfg, Condition, Effects, Kind, LoopId, Op, Storage, Table, Unary, Value};

use super::edit::{self, Replacements, Values};
use super::{Context, loops};
use crate::fold::{Folder, Range, Test, Writes};

pub fn run(context: &mut Context) -> bool {
    sweep(&mut context.folder, false)
}

/// The last sweep also picks the forms that are fast but hide facts.
pub fn run_last(context: &mut Context) -> bool {
    sweep(&mut context.folder, true)
}

/// Gives whether any edge was removed. Afterwards the folder knows what holds at the end of each block.
pub fn sweep(folder: &mut Folder, is_last: bool) -> bool {
    let cfg = Cfg::of(&folder.graph);
    let mut replacements = Replacements::default();
    for value in folder.graph.nodes.ids() {
        let op = folder.graph[value].op;
        if op.is_unplaced() && op != Op::Virtual && folder.interned(value) != value {
            replacements.set(value, folder.interned(value));
        }
    }
    let writes = loops::writes(&folder.graph, &cfg);
    folder.restart();
    let is_dead = Table::filled(folder.graph.blocks.len(), false);
    let mut sweep = Sweep { folder, cfg: &cfg, writes, replacements, is_dead, is_last, has_cut_edges: false };
    for &block in &cfg.order {
        sweep.block(block);
    }
    let Sweep { replacements, has_cut_edges, .. } = sweep;
    if has_cut_edges && cfg.is_irreducible {
        edit::remove_unreachable(&mut folder.graph);
    }
    replacements.apply(&mut folder.graph);
    has_cut_edges
}

struct Sweep<'a, 'f> {
    folder: &'a mut Folder<'f>,
    cfg: &'a Cfg,
    writes: Table<LoopId, Writes>,
    replacements: Replacements,
    is_dead: Table<BlockId, bool>,
    is_last: bool,
    has_cut_edges: bool,
}

impl Sweep<'_, '_> {
    fn block(&mut self, block: BlockId) {
        if block != BlockId::ENTRY && !self.enter(block) {
            self.is_dead[block] = true;
            return edit::disconnect_successors(&mut self.folder.graph, block);
        }
        let nodes = std::mem::take(&mut self.folder.graph.blocks[block].nodes);
        self.folder.graph.blocks[block].nodes.reserve(nodes.len());
        for node in nodes {
            if !self.node(block, node) {
                self.has_cut_edges = true;
                return edit::disconnect_successors(&mut self.folder.graph, block);
            }
        }
    }

    /// Gives whether the block can still be reached.
    fn enter(&mut self, block: BlockId) -> bool {
        let cfg = self.cfg;
        let is_forward = |from: BlockId| cfg.position(from) < cfg.position(block);
        let predecessors = &self.folder.graph[block].predecessors;
        if predecessors.is_empty() || self.is_dead[cfg.dominator(block)] {
            return false;
        }
        if predecessors.iter().all(|&from| is_forward(from)) {
            self.folder.enter(block);
            self.merge_phis(block);
            self.folder.merge_memory();
        } else if let Some(id) = cfg.loop_headed_by(block) {
            if !predecessors.iter().any(|&from| is_forward(from)) {
                return false;
            }
            self.folder.enter_loop_that_writes(block, is_forward, &self.writes[id]);
            for phi in self.folder.graph[block].phis.clone() {
                self.replacements.update_inputs(&mut self.folder.graph, phi);
            }
            loops::assume_monotonic(self.folder, cfg, id);
        } else {
            self.folder.enter_below(block, Some(cfg.dominator(block)));
        }
        true
    }

    fn merge_phis(&mut self, block: BlockId) {
        const MOST_COMPARED: usize = 16;
        for phi in std::mem::take(&mut self.folder.graph.blocks[block].phis) {
            let inputs = self.replacements.update_inputs(&mut self.folder.graph, phi);
            let graph = &self.folder.graph;
            let mut earlier = graph[block].phis.iter().copied().take(MOST_COMPARED);
            let only = inputs.iter().all(|&input| input == inputs[0]).then_some(inputs[0]);
            match only.or_else(|| earlier.find(|&other| graph.inputs(other) == &inputs[..])) {
                Some(same) => self.replacements.set(phi, same),
                None => {
                    self.folder.graph.blocks[block].phis.push(phi);
                    self.folder.join_facts(phi);
                }
            }
        }
    }

    /// Gives whether control can pass the node.
    fn node(&mut self, block: BlockId, node: Value) -> bool {
        let inputs = self.replacements.update_inputs(&mut self.folder.graph, node);
        let ir::Node { op, kind, site, .. } = self.folder.graph[node];
        let mut goes_on = true;
        match (op, kind) {
            (Op::Guard(condition, speculation), _) => match self.folder.test(condition, inputs[0], inputs[1])
            {
                Test::Known(true) => return true,
                Test::Known(false) => {
                    edit::rewrite(&mut self.folder.graph, node, Op::Deoptimize(speculation), &[], site);
                    goes_on = false;
                }
                Test::Open(condition, a, b) => self.retest(node, Op::Guard(condition, speculation), [a, b]),
            },
            (Op::Branch(condition), _) => match self.folder.test(condition, inputs[0], inputs[1]) {
                Test::Known(holds) => self.decide(block, node, usize::from(!holds)),
                Test::Open(condition, a, b) => self.retest(node, Op::Branch(condition), [a, b]),
            },
            (Op::Switch(cases), _) => {
                if let Some(key) = self.folder.range(inputs[0]).single() {
                    let case =
                        self.folder.graph.switches[cases].iter().find(|case| i64::from(case.key) == key);
                    self.decide(block, node, case.map_or(0, |case| case.successor as usize));
                }
            }
            (Op::New { size: None } | Op::NewArray { element_shift: None }, _) => self.size_allocation(node),
            (Op::Store { access, .. }, _) => self.store_directly(node, access.storage),
            (_, Some(kind)) if !op.effects().intersects(Effects::SAFEPOINT | Effects::WRITES) => {
                if let Some(simpler) =
                    self.folder.fold(op, kind, &inputs).or_else(|| self.expand(op, &inputs))
                {
                    self.replacements.set(node, simpler);
                    return true;
                }
            }
            _ => {}
        }
        if self.is_last {
            self.move_addend_to_offset(node, inputs);
        }
        self.folder.place(node);
        goes_on
    }

    fn retest(&mut self, node: Value, op: Op, operands: [Value; 2]) {
        let list = self.folder.graph[node].inputs;
        self.folder.graph.nodes[node].op = op;
        self.folder.graph[list].copy_from_slice(&operands);
    }

    fn decide(&mut self, block: BlockId, terminator: Value, successor: usize) {
        let graph = &mut self.folder.graph;
        let taken = graph[block].successors[successor];
        graph.blocks[taken].frequency = graph[block].frequency;
        edit::jump_to_successor(graph, block, terminator, successor);
        self.has_cut_edges = true;
    }

    /// An allocation whose class has become known need not read its size.
    fn size_allocation(&mut self, node: Value) {
        let Some(class) = self.folder.named_class(self.folder.graph.inputs(node)[0]) else { return };
        let facts = self.folder.oracle.class(class);
        if let (Op::NewArray { .. }, Some((ty, _))) = (self.folder.graph[node].op, facts.component) {
            self.folder.graph.nodes[node].op =
                Op::NewArray { element_shift: Some(Storage::of(ty).size_shift()) };
        }
    }

    /// A narrow store truncates by itself.
    fn store_directly(&mut self, node: Value, storage: Storage) {
        let graph = &self.folder.graph;
        let (list, last) = (graph[node].inputs, graph.inputs(node).len() - 1);
        let value = graph[list][last];
        let kept_bits = match graph[value].op {
            Op::Unary(Unary::ToByte) => 8,
            Op::Unary(Unary::ToShort) => 16,
            _ => self
                .folder
                .operand_and_constant(value, Binary::And)
                .map_or(0, |(_, mask)| mask.trailing_ones()),
        };
        if storage.size_shift() < 2 && kept_bits >= 8 << storage.size_shift() {
            self.folder.graph[list][last] = self.folder.graph.inputs(value)[0];
        }
    }

    fn expand(&mut self, op: Op, inputs: &[Value]) -> Option<Value> {
        match (op, inputs) {
            (Op::Binary(binary @ (Binary::Div | Binary::Rem)), &[a, b]) if self.is_last => {
                self.folder.expand_division(binary, a, b)
            }
            _ => None,
        }
    }

    /// Addresses `array[i + 1]` from `i`.
    fn move_addend_to_offset(&mut self, node: Value, inputs: Values) {
        const SMALL: Range = Range::new(-0x1000, 0x1000);
        let Some(Access { scale: Some(scale), .. }) = self.folder.graph[node].op.access() else { return };
        let (index, addend) = self.folder.split_sum(inputs[1]);
        let zero = self.folder.int(0);
        if addend == 0
            || !SMALL.contains(Range::only(addend))
            || self.folder.graph.kind(index) == Kind::Int && !self.folder.is_known(Condition::Ge, index, zero)
        {
            return;
        }
        let graph = &mut self.folder.graph;
        if let Op::Load(access) | Op::Store { access, .. } = &mut graph.nodes[node].op {
            access.offset += (addend as i32) << scale;
            let list = graph[node].inputs;
            graph[list][1] = index;
        }
    }
}
