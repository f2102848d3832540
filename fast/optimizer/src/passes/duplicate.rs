//! Copying regions of blocks, and afterwards joining each value with its copies where it is used.

use ir::{BlockId, Cfg, Graph, Id, Op, Value};
use rustc_hash::FxHashMap;

use super::edit::{self, SiteMapper, Values};
use super::loops::Shape;
use super::ssa::Variables;
use crate::fold::Folder;

/// One copy of a region. Its first block has no predecessors yet, and its phis no inputs.
pub struct Duplicate {
    blocks: FxHashMap<BlockId, BlockId>,
    values: FxHashMap<Value, Value>,
}

impl Duplicate {
    pub fn block(&self, original: BlockId) -> BlockId {
        self.blocks[&original]
    }

    /// A value from outside the region stands for itself.
    pub fn value(&self, original: Value) -> Value {
        self.values.get(&original).copied().unwrap_or(original)
    }

    pub fn values(&self, originals: &[Value]) -> Values {
        originals.iter().map(|&original| self.value(original)).collect()
    }
}

/// Adds a block to a region for each branch out of it, so that only jumps leave.
pub fn with_exits(graph: &mut Graph, blocks: &[BlockId]) -> Vec<BlockId> {
    let mut region = blocks.to_vec();
    for &block in blocks {
        let successors = graph[block].successors.clone();
        for &exit in successors.iter().filter(|exit| successors.len() > 1 && !blocks.contains(exit)) {
            let takes_exception = graph[graph[exit].nodes[0]].op == Op::Exception;
            edit::split_block(graph, exit, takes_exception.into());
            region.push(exit);
        }
    }
    region
}

/// The regions of loops that do not contain one another. Each gets a preheader that is in no region.
pub fn loop_regions(graph: &mut Graph, cfg: &Cfg, shapes: &[Shape]) -> Vec<(Shape, Vec<BlockId>)> {
    let regions: Vec<_> = shapes.iter().map(|shape| with_exits(graph, cfg.loop_blocks(shape.id))).collect();
    let with_preheader = |(shape, region): (&Shape, _)| {
        let entry = graph[shape.header].predecessors.iter().find(|&&from| from != shape.latch);
        (Shape { preheader: *entry.expect("a loop is entered"), ..*shape }, region)
    };
    shapes.iter().zip(regions).map(with_preheader).collect()
}

/// The copies made so far, of regions that share no block. A copy is never copied.
#[derive(Default)]
pub struct Duplicator {
    /// Each copied value with its block, and the same for its copy.
    copies: Vec<[(Value, BlockId); 2]>,
}

impl Duplicator {
    /// Copies a region that is entered only at its first block, and moves `share` of its frequency to the
    /// copy. Edges back to the first block are left out of the copy.
    pub fn copy(&mut self, folder: &mut Folder, region: &[BlockId], share: f32) -> Duplicate {
        let mut copy = Duplicate { blocks: FxHashMap::default(), values: FxHashMap::default() };
        for &block in region {
            let frequency = folder.graph[block].frequency;
            let new = folder.graph.add_block(frequency * share);
            folder.graph.blocks[block].frequency = frequency * (1.0 - share);
            copy.blocks.insert(block, new);
            let ir::Block { phis, nodes, .. } = folder.graph[block].clone();
            let mut copy_node = |&value: &Value| {
                let twin = folder.graph.nodes.push(folder.graph[value]);
                if folder.graph[value].kind.is_some() {
                    folder.copy_declarations(value, twin);
                    copy.values.insert(value, twin);
                    self.copies.push([(value, block), (twin, new)]);
                }
                twin
            };
            let (phis, nodes) =
                (phis.iter().map(&mut copy_node).collect(), nodes.iter().map(&mut copy_node).collect());
            (folder.graph.blocks[new].phis, folder.graph.blocks[new].nodes) = (phis, nodes);
        }
        let (graph, mut sites) = (&mut folder.graph, SiteMapper::default());
        for &block in region {
            let new = copy.block(block);
            let ir::Block { phis, nodes, .. } = graph[new].clone();
            for node in phis.into_iter().chain(nodes) {
                let is_open = block == region[0] && graph[node].op == Op::Phi;
                let inputs = if is_open { Values::new() } else { copy.values(graph.inputs(node)) };
                edit::set_inputs(graph, node, &inputs);
                let site =
                    graph[node].site.map(|site| sites.map(graph, site, &mut |_, value| copy.value(value)));
                graph.nodes[node].site = site;
            }
            if block != region[0] {
                graph.blocks[new].predecessors =
                    graph[block].predecessors.iter().map(|&from| copy.block(from)).collect();
            }
            for successor in
                graph[block].successors.clone().into_iter().filter(|&successor| successor != region[0])
            {
                match copy.blocks.get(&successor) {
                    Some(&inside) => graph.blocks[new].successors.push(inside),
                    None => {
                        let inputs = copy.values(&edit::phi_inputs(graph, successor, block));
                        edit::connect(graph, new, successor, &inputs);
                    }
                }
            }
        }
        copy
    }

    /// Once the edges are final: makes each use of a copied value take the version that reaches it.
    pub fn finish(self, graph: &mut Graph) {
        if self.copies.is_empty() {
            return;
        }
        let cfg = edit::remove_unreachable(graph);
        let mut variables = Variables::new(graph, &cfg);
        let mut homes = vec![None; graph.nodes.len()];
        for [(original, home), (twin, twin_home)] in self.copies {
            homes[original.index()] = Some(home);
            variables.assign(original, home, original);
            variables.assign(original, twin_home, twin);
        }
        let home = |value: Value| homes.get(value.index()).copied().flatten();
        for &block in &cfg.order {
            for phi in graph[block].phis.clone() {
                let list = graph[phi].inputs;
                for position in 0..list.len() {
                    let (input, from) = (graph[list][position], graph[block].predecessors[position]);
                    if home(input).is_some() {
                        graph[list][position] = variables.at_end(graph, input, graph.kind(input), from);
                    }
                }
            }
            let is_stale = |value: Value| home(value).is_some_and(|home| home != block);
            let mut reaching = |graph: &mut Graph, value: Value| match is_stale(value) {
                true => variables.at_start(graph, value, graph.kind(value), block),
                false => value,
            };
            let mut sites = SiteMapper::default();
            for index in 0..graph[block].nodes.len() {
                let node = graph[block].nodes[index];
                if graph.inputs(node).iter().any(|&input| is_stale(input)) {
                    graph.nodes[node].inputs = edit::map_list(graph, graph[node].inputs, &mut reaching);
                }
                if let Some(site) = graph[node].site {
                    let mut mentions_stale = false;
                    graph.for_each_site_value(site, |value| mentions_stale |= is_stale(value));
                    if mentions_stale {
                        graph.nodes[node].site = Some(sites.map(graph, site, &mut reaching));
                    }
                }
            }
        }
        variables.finish(graph);
    }
}
