//! Escape analysis: an object that is only read, written, locked, compared and merged is never allocated.
//!
//! Its fields become values, and the sites that mention it describe it, so that deoptimization can make
//! it. An object that is stored in another is looked at again once that one is gone.

mod families;
mod locks;
mod replace;
pub mod sink;

use ir::Cfg;

use self::families::Families;
use super::{Context, edit};

pub fn run(context: &mut Context) -> bool {
    let folder = &mut context.folder;
    let cfg = Cfg::of(&folder.graph);
    let mut families = Families::find(folder, &cfg);
    families.retain(|_| context.gate.allows());
    if families.has_locks() && locks::held(&folder.graph, &cfg, &families).is_none() {
        families.retain(|family| !family.is_locked);
    }
    if families.is_empty() {
        return false;
    }
    for &block in &cfg.order {
        if locks::lands_needlessly(&folder.graph, block, &families) {
            let catch = folder.graph[block].terminator();
            edit::jump_to_successor(&mut folder.graph, block, catch, 0);
        }
    }
    let cfg = edit::remove_unreachable(&mut folder.graph);
    replace::replace(folder, &cfg, &families);
    true
}

/// Leaves the boxes that have stayed as the objects that they are.
pub fn unmark_boxes(graph: &mut ir::Graph) {
    if graph.nodes.ids().all(|node| graph[node].op != ir::Op::Boxed) {
        return;
    }
    let mut replacements = edit::Replacements::default();
    for block in graph.blocks.ids() {
        let mut nodes = std::mem::take(&mut graph.blocks[block].nodes);
        for mark in nodes.extract_if(.., |node| graph[*node].op == ir::Op::Boxed) {
            replacements.set(mark, graph.inputs(mark)[2]);
        }
        graph.blocks[block].nodes = nodes;
    }
    replacements.apply(graph);
}
