//! Removes phis that merge only one value, and nodes that nothing needs.

use ir::{Cfg, Effects, Graph, Table, Value};

use super::Context;
use super::edit::Replacements;

pub fn run(context: &mut Context) -> bool {
    let graph = &mut context.folder.graph;
    let cfg = Cfg::of(graph);
    let changed = remove_redundant_phis(graph, &cfg);
    let is_live = find_live(graph, &cfg);
    for &block in &cfg.order {
        graph.blocks[block].phis.retain(|&phi| is_live[phi]);
        graph.blocks[block].nodes.retain(|&node| is_live[node]);
    }
    changed
}

pub fn remove_redundant_phis(graph: &mut Graph, cfg: &Cfg) -> bool {
    let mut replacements = Replacements::default();
    let mut rounds = 0;
    // Each round settles one more level of nested loops.
    loop {
        let mut changed = false;
        for &block in &cfg.order {
            let mut phis = std::mem::take(&mut graph.blocks[block].phis);
            phis.retain(|&phi| {
                let mut others = graph
                    .inputs(phi)
                    .iter()
                    .map(|&input| replacements.get(input))
                    .filter(|&input| input != phi);
                let only = others.next().filter(|&first| others.all(|other| other == first));
                only.inspect(|&only| replacements.set(phi, only));
                changed |= only.is_some();
                only.is_none()
            });
            graph.blocks[block].phis = phis;
        }
        if !changed {
            break;
        }
        rounds += 1;
    }
    replacements.apply(graph);
    rounds > 0
}

fn find_live(graph: &Graph, cfg: &Cfg) -> Table<Value, bool> {
    let mut is_live = Table::filled(graph.nodes.len(), false);
    let mut is_state_seen = Table::filled(graph.states.len(), false);
    let nodes = cfg.order.iter().flat_map(|&block| &graph[block].nodes).copied();
    let mut work: Vec<_> =
        nodes.filter(|&node| graph[node].op.effects().contains(Effects::REQUIRED)).collect();
    work.iter().for_each(|&node| is_live[node] = true);
    while let Some(node) = work.pop() {
        let mut need = |value: &Value| {
            if *value != Value::NONE && !std::mem::replace(&mut is_live[*value], true) {
                work.push(*value);
            }
        };
        graph.inputs(node).iter().for_each(&mut need);
        let Some(site) = graph[node].site.map(|site| &graph.sites[site]) else { continue };
        graph[site.elided_locks].iter().for_each(&mut need);
        site.objects.iter().flat_map(|object| &object.fields).for_each(|(_, _, value)| need(value));
        let mut next = Some(site.state);
        while let Some(id) = next.filter(|&id| !std::mem::replace(&mut is_state_seen[id], true)) {
            let state = &graph.states[id];
            graph[state.slots].iter().chain([&state.locked]).for_each(&mut need);
            next = state.caller;
        }
    }
    is_live
}
