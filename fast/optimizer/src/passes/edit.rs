//! Small changes to a graph that keep it well formed.

use ir::{Binary, BlockId, Cfg, Graph, Id, Kind, LoopId, Op, SiteId, State, StateId, Value};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

pub type Values = SmallVec<[Value; 8]>;

/// Values that stand for others, until [`apply`](Self::apply) rewrites every mention at once.
#[derive(Default)]
pub struct Replacements(Vec<Value>);

impl Replacements {
    pub fn set(&mut self, old: Value, new: Value) {
        if self.0.len() <= old.index() {
            self.0.resize(old.index() + 1, Value::NONE);
        }
        self.0[old.index()] = if old == new { Value::NONE } else { new };
    }

    pub fn get(&self, mut value: Value) -> Value {
        while let Some(next) = self.0.get(value.index()).and_then(|next| next.get()) {
            value = next;
        }
        value
    }

    /// Brings a node's inputs up to date, and gives them.
    pub fn update_inputs(&self, graph: &mut Graph, node: Value) -> Values {
        let list = graph[node].inputs;
        graph[list].iter_mut().for_each(|input| *input = self.get(*input));
        Values::from_slice(&graph[list])
    }

    pub fn apply(self, graph: &mut Graph) {
        if !self.0.is_empty() {
            graph.substitute(|value| self.get(value));
        }
    }
}

/// The block of each placed node.
pub struct Homes(Vec<Option<BlockId>>);

impl Homes {
    pub fn of(graph: &Graph, cfg: &Cfg) -> Self {
        let mut homes = Self(vec![None; graph.nodes.len()]);
        for &block in &cfg.order {
            graph[block].phis.iter().chain(&graph[block].nodes).for_each(|&value| homes.set(value, block));
        }
        homes
    }

    pub fn set(&mut self, value: Value, block: BlockId) {
        if self.0.len() <= value.index() {
            self.0.resize(value.index() + 1, None);
        }
        self.0[value.index()] = Some(block);
    }

    /// Constants, and nodes that were made since, are outside every loop.
    pub fn is_outside(&self, cfg: &Cfg, id: LoopId, value: Value) -> bool {
        self.0.get(value.index()).copied().flatten().is_none_or(|home| !cfg.loop_contains(id, home))
    }
}

pub fn set_inputs(graph: &mut Graph, node: Value, inputs: &[Value]) {
    graph.nodes[node].inputs = graph.add_list(inputs);
}

/// Adds a node without a site before `next`.
pub fn insert_before(
    graph: &mut Graph,
    (block, next): (BlockId, Value),
    op: Op,
    kind: Kind,
    inputs: &[Value],
) -> Value {
    let node = graph.add_node(op, Some(kind), inputs, None);
    let nodes = &mut graph.blocks[block].nodes;
    nodes.insert(nodes.iter().position(|&other| other == next).expect("the node is in the block"), node);
    node
}

/// Gives a loop a phi that grows by `step`. Gives that, and its next value, which is computed before `point`.
pub fn add_induction(
    graph: &mut Graph,
    (header, latch): (BlockId, BlockId),
    [start, step]: [Value; 2],
    point: (BlockId, Value),
) -> (Value, Value) {
    let kind = graph.kind(start);
    let phi = graph.add_node(Op::Phi, Some(kind), &[start, start], None);
    let next = insert_before(graph, point, Op::Binary(Binary::Add), kind, &[phi, step]);
    let (inputs, back) = (graph[phi].inputs, graph[header].position_of(latch));
    graph[inputs][back] = next;
    graph.blocks[header].phis.push(phi);
    (phi, next)
}

/// Turns a node into another operation without a value.
pub fn rewrite(graph: &mut Graph, node: Value, op: Op, inputs: &[Value], site: Option<SiteId>) {
    graph.nodes[node] = ir::Node { op, kind: None, inputs: graph.add_list(inputs), site };
}

/// What the phis of `block` take from one predecessor.
pub fn phi_inputs(graph: &Graph, block: BlockId, from: BlockId) -> Values {
    let position = graph[block].position_of(from);
    graph[block].phis.iter().map(|&phi| graph.inputs(phi)[position]).collect()
}

/// Adds an edge, with an input for each phi at its end.
pub fn connect(graph: &mut Graph, from: BlockId, to: BlockId, inputs: &[Value]) {
    graph.add_edge(from, to);
    for (index, &input) in inputs.iter().enumerate() {
        let phi = graph[to].phis[index];
        let mut all = Values::from_slice(graph.inputs(phi));
        all.push(input);
        set_inputs(graph, phi, &all);
    }
}

/// Removes an edge, and gives what the phis took from it.
pub fn disconnect(graph: &mut Graph, from: BlockId, to: BlockId) -> Values {
    let position = graph[to].position_of(from);
    graph.blocks[from].successors.retain(|successor| *successor != to);
    graph.blocks[to].predecessors.remove(position);
    (0..graph[to].phis.len()).map(|index| graph.remove_input(graph[to].phis[index], position)).collect()
}

pub fn disconnect_successors(graph: &mut Graph, block: BlockId) {
    while let Some(&successor) = graph[block].successors.last() {
        disconnect(graph, block, successor);
    }
}

/// Makes `terminator` a jump to one of the block's successors.
pub fn jump_to_successor(graph: &mut Graph, block: BlockId, terminator: Value, position: usize) {
    rewrite(graph, terminator, Op::Jump, &[], None);
    let mut others = graph[block].successors.clone();
    others.remove(position);
    for other in others {
        disconnect(graph, block, other);
    }
}

pub fn append_jump(graph: &mut Graph, block: BlockId) {
    let jump = graph.add_node(Op::Jump, None, &[], None);
    graph.blocks[block].nodes.push(jump);
}

/// Gives all edges out of `from` to `to`, which has none.
pub fn move_successors(graph: &mut Graph, from: BlockId, to: BlockId) {
    let successors = std::mem::take(&mut graph.blocks[from].successors);
    for &successor in &successors {
        let position = graph[successor].position_of(from);
        graph.blocks[successor].predecessors[position] = to;
    }
    graph.blocks[to].successors = successors;
}

/// Moves the nodes from `index` on to a new block, to which the old one jumps.
pub fn split_block(graph: &mut Graph, block: BlockId, index: usize) -> BlockId {
    let tail = graph.add_block(graph[block].frequency);
    graph.blocks[tail].nodes = graph.blocks[block].nodes.split_off(index);
    move_successors(graph, block, tail);
    append_jump(graph, block);
    graph.add_edge(block, tail);
    tail
}

/// Merges some of the ways into `block` in a new block, which jumps to it.
pub fn gather_edges(graph: &mut Graph, block: BlockId, sources: &[BlockId]) -> BlockId {
    let gathered = graph.add_block(sources.iter().map(|&source| graph[source].frequency).sum());
    let rows: Vec<_> = sources.iter().map(|&source| disconnect(graph, source, block)).collect();
    sources.iter().for_each(|&source| graph.add_edge(source, gathered));
    let merge = |index: usize| {
        let column: Values = rows.iter().map(|row| row[index]).collect();
        if column.iter().all(|&input| input == column[0]) {
            return column[0];
        }
        let phi = graph.add_node(Op::Phi, graph[column[0]].kind, &column, None);
        graph.blocks[gathered].phis.push(phi);
        phi
    };
    let inputs: Values = (0..rows[0].len()).map(merge).collect();
    append_jump(graph, gathered);
    connect(graph, gathered, block, &inputs);
    gathered
}

/// Empties the blocks that the entry does not reach, and gives the control flow of the rest.
pub fn remove_unreachable(graph: &mut Graph) -> Cfg {
    let cfg = Cfg::of(graph);
    for block in graph.blocks.ids().filter(|&block| !cfg.is_reachable(block)) {
        for successor in std::mem::take(&mut graph.blocks[block].successors) {
            if cfg.is_reachable(successor) && graph[successor].predecessors.contains(&block) {
                disconnect(graph, block, successor);
            }
        }
        graph.blocks[block] = ir::Block::default();
    }
    cfg
}

/// Makes sites with other values in them. Sites and states are shared, so they are copied and not changed.
/// One of these serves one mapping of values.
#[derive(Default)]
pub struct SiteMapper(FxHashMap<StateId, StateId>);

impl SiteMapper {
    pub fn map(
        &mut self,
        graph: &mut Graph,
        id: SiteId,
        map: &mut impl FnMut(&mut Graph, Value) -> Value,
    ) -> SiteId {
        let mut site = graph.sites[id].clone();
        site.state = self.map_state(graph, site.state, map);
        site.elided_locks = map_list(graph, site.elided_locks, map);
        for (_, _, value) in site.objects.iter_mut().flat_map(|object| &mut object.fields) {
            *value = map(graph, *value);
        }
        graph.sites.push(site)
    }

    fn map_state(
        &mut self,
        graph: &mut Graph,
        id: StateId,
        map: &mut impl FnMut(&mut Graph, Value) -> Value,
    ) -> StateId {
        if let Some(&mapped) = self.0.get(&id) {
            return mapped;
        }
        let old = graph.states[id];
        let caller = old.caller.map(|caller| self.map_state(graph, caller, map));
        let slots = map_list(graph, old.slots, map);
        let locked = old.locked.get().map_or(Value::NONE, |locked| map(graph, locked));
        let is_same = (caller, slots, locked) == (old.caller, old.slots, old.locked);
        let mapped = if is_same { id } else { graph.states.push(State { caller, slots, locked, ..old }) };
        self.0.insert(id, mapped);
        mapped
    }
}

/// The list itself if nothing in it changes.
pub fn map_list(
    graph: &mut Graph,
    list: ir::List,
    map: &mut impl FnMut(&mut Graph, Value) -> Value,
) -> ir::List {
    let mut values = SmallVec::<[Value; 32]>::from_slice(&graph[list]);
    values.iter_mut().filter(|value| **value != Value::NONE).for_each(|value| *value = map(graph, *value));
    if graph[list] == values[..] { list } else { graph.add_list(&values) }
}
