//! Partial escape analysis: an object that escapes only on less frequent paths is allocated on those.
//!
//! Such a path starts at a checkpoint, and gets a copy of the object in its place. The original then escapes nowhere,
//! and is left to the ordinary analysis. No path that has the copy may meet one that still needs the original.

use ir::{Access, BlockId, Cfg, Fence, Graph, Kind, Op, Storage, Table, Value};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::families::{Family, allocation, field};
use crate::fold::Folder;
use crate::passes::Context;
use crate::passes::edit::{SiteMapper, Values};

/// The copies together may run this often for each run of the original.
pub const MOST_SHARE: f32 = 0.75;

type Blocks = SmallVec<[BlockId; 4]>;

struct Candidate {
    object: Value,
    home: BlockId,
    family: Family,
    uses: Blocks,
    escapes: Blocks,
    stores: SmallVec<[(BlockId, Access); 4]>,
}

pub fn run(context: &mut Context) -> bool {
    let folder = &mut context.folder;
    let cfg = Cfg::of(&folder.graph);
    if !cfg.order.iter().any(|&block| has_checkpoint(&folder.graph, block)) {
        return false;
    }
    for candidate in candidates(folder, &cfg) {
        let Some(heads) = places(&folder.graph, &cfg, &candidate).filter(|_| context.gate.allows()) else {
            continue;
        };
        let is_before = |block| !heads.iter().any(|&head| cfg.dominates(head, block));
        let mut fields: SmallVec<[Access; 8]> = SmallVec::new();
        for &(_, access) in candidate.stores.iter().filter(|store| is_before(store.0)) {
            if fields.iter().all(|other| other.offset != access.offset) {
                fields.push(access);
            }
        }
        for head in heads {
            copy_at(&mut folder.graph, &cfg, head, candidate.object, &fields);
        }
    }
    false
}

pub fn remove_checkpoints(graph: &mut Graph) {
    for block in graph.blocks.items_mut() {
        block.nodes.retain(|&node| graph.nodes[node].op != Op::Checkpoint);
    }
}

fn has_checkpoint(graph: &Graph, block: BlockId) -> bool {
    graph[graph[block].nodes[0]].op == Op::Checkpoint && graph[block].phis.is_empty()
}

/// The objects that escape somewhere, and are never locked.
fn candidates(folder: &mut Folder, cfg: &Cfg) -> Vec<Candidate> {
    let mut all = Vec::new();
    for &home in &cfg.order {
        for index in 0..folder.graph[home].nodes.len() {
            let object = folder.graph[home].nodes[index];
            if let Some(family) = allocation(folder, object).filter(|family| !family.form.is_box) {
                let (uses, escapes, stores) = Default::default();
                all.push(Candidate { object, home, family, uses, escapes, stores });
            }
        }
    }
    let numbers: FxHashMap<_, _> = all.iter().enumerate().map(|(index, it)| (it.object, index)).collect();
    let add = |blocks: &mut Blocks, block| blocks.extend((blocks.last() != Some(&block)).then_some(block));
    let graph = &folder.graph;
    for &block in &cfg.order {
        for &phi in &graph[block].phis {
            for (&from, input) in graph[block].predecessors.iter().zip(graph.inputs(phi)) {
                if let Some(&index) = numbers.get(input) {
                    add(&mut all[index].uses, from);
                    add(&mut all[index].escapes, from);
                }
            }
        }
        for &node in &graph[block].nodes {
            for (position, input) in graph.inputs(node).iter().enumerate() {
                let Some(candidate) = numbers.get(input).map(|&index| &mut all[index]) else { continue };
                add(&mut candidate.uses, block);
                if !candidate.family.survives(folder, node, position) {
                    add(&mut candidate.escapes, block);
                } else if let Op::Store { access, .. } = graph[node].op
                    && let Some((offset, storage)) = field(folder, node)
                {
                    candidate.stores.push((block, Access::at(storage, offset, access.alias)));
                }
            }
            if let Some(site) = graph[node].site {
                graph.for_each_site_value(site, |value| {
                    numbers.get(&value).into_iter().for_each(|&index| add(&mut all[index].uses, block));
                });
            }
        }
    }
    all.retain(|it| !it.family.is_locked && !it.escapes.is_empty() && !it.escapes.contains(&it.home));
    all
}

/// The blocks at whose checkpoints the object should be copied.
fn places(graph: &Graph, cfg: &Cfg, candidate: &Candidate) -> Option<Blocks> {
    let dominators = |block, end| {
        std::iter::successors(Some(block), |&block| Some(cfg.dominator(block)))
            .take_while(move |&block| block != end)
    };
    // A block is closed if the object is in use after the part of the graph that the block dominates.
    let mut is_closed = Table::filled(graph.blocks.len(), false);
    let mut is_live = Table::filled(graph.blocks.len(), false);
    let mut work = candidate.uses.to_vec();
    while let Some(block) = work.pop() {
        if block != candidate.home && !std::mem::replace(&mut is_live[block], true) {
            for &from in graph[block].predecessors.iter().filter(|&&from| cfg.is_reachable(from)) {
                dominators(from, cfg.dominator(block)).for_each(|passed| is_closed[passed] = true);
                work.push(from);
            }
        }
    }
    let mut heads = Blocks::new();
    for &escape in &candidate.escapes {
        let mut above = dominators(escape, candidate.home);
        let head = above.find(|&block| !is_closed[block] && has_checkpoint(graph, block))?;
        if !heads.iter().any(|&other| cfg.dominates(other, head)) {
            heads.retain(|other| !cfg.dominates(head, *other));
            heads.push(head);
        }
    }
    let runs: f32 = heads.iter().map(|&head| graph[head].frequency).sum();
    (runs <= MOST_SHARE * graph[candidate.home].frequency).then_some(heads)
}

/// Copies the object after the checkpoint of `head`, and has all that follows use the copy.
fn copy_at(graph: &mut Graph, cfg: &Cfg, head: BlockId, object: Value, fields: &[Access]) {
    let (inputs, site) = (Values::from_slice(graph.inputs(object)), graph[graph[head].nodes[0]].site);
    let copy = graph.add_node(graph[object].op, Some(Kind::Reference), &inputs, site);
    let rename = |value| if value == object { copy } else { value };
    let mut mapper = SiteMapper::default();
    for &block in cfg.order[cfg.position(head)..].iter().filter(|&&block| cfg.dominates(head, block)) {
        for index in usize::from(block == head)..graph[block].nodes.len() {
            let node = graph[block].nodes[index];
            let list = graph[node].inputs;
            graph[list].iter_mut().for_each(|input| *input = rename(*input));
            graph.nodes[node].site =
                graph[node].site.map(|site| mapper.map(graph, site, &mut |_, value| rename(value)));
        }
        for next in graph[block].successors.clone() {
            let position = graph[next].position_of(block);
            for index in 0..graph[next].phis.len() {
                let list = graph[graph[next].phis[index]].inputs;
                graph[list][position] = rename(graph[list][position]);
            }
        }
    }
    let mut nodes = vec![copy];
    for &access in fields {
        let value = graph.add_node(Op::Load(access), Some(access.storage.kind()), &[object], None);
        let store = Op::Store { access, barrier: access.storage == Storage::Reference };
        nodes.extend([value, graph.add_node(store, None, &[copy, value], None)]);
    }
    // The constructor's fence has gone by.
    nodes.push(graph.add_node(Op::Fence(Fence::StoreStore), None, &[], None));
    graph.blocks[head].nodes.splice(1..1, nodes);
}
