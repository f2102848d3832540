//! How each value is used, which decides the form that it is computed in.

use ir::{Binary, Cfg, Constant, Effects, Graph, Kind, Op, Order, Storage, Table, Value};

use crate::isa::Isa;

/// A node is put off by at most this many places.
const REACH: u32 = 12;

#[derive(Clone, Copy, Debug, Default)]
pub struct Usage {
    /// Uses by phis and frame states count as several.
    pub count: u32,
    /// It is left to its one user, which may make it part of its own instruction.
    pub is_deferred: bool,
    /// An int that may become part of an address.
    pub is_in_address: bool,
    /// For a loaded reference: how much more often it would be converted if it stayed in its heap form.
    pub conversions: f32,
    /// Where it, or the first node that is deferred to it, stands among all nodes.
    start: u32,
}

pub fn usages<M: Isa>(graph: &Graph, cfg: &Cfg) -> Table<Value, Usage> {
    let mut usages = Table::filled(graph.nodes.len(), Usage::default());
    count(graph, cfg, M::FOLDS_MEMORY, &mut usages);
    defer::<M>(graph, cfg, &mut usages);
    usages
}

fn is_heap_load(op: Op) -> bool {
    matches!(op, Op::Load(access) if access.storage == Storage::Reference)
}

fn count(graph: &Graph, cfg: &Cfg, folds_memory: bool, usages: &mut Table<Value, Usage>) {
    let mut is_counted = Table::filled(graph.states.len(), false);
    for block in cfg.order.iter().map(|&block| &graph[block]) {
        for &phi in &block.phis {
            for (&input, &from) in graph.inputs(phi).iter().zip(&block.predecessors) {
                let usage = &mut usages[input];
                usage.count += 2;
                usage.is_in_address = true;
                usage.conversions += graph[from].frequency;
            }
        }
        for &value in &block.nodes {
            let (node, inputs) = (&graph[value], graph.inputs(value));
            if is_heap_load(node.op) {
                usages[value].conversions -= block.frequency;
            }
            let address_inputs = match node.op {
                Op::Call(_) | Op::New { .. } | Op::NewArray { .. } => 1,
                Op::IsSubtype(_) | Op::InterfaceMethods => 2,
                op => op.access().map_or(0, |access| access.address_inputs()),
            };
            for (position, &input) in inputs.iter().enumerate() {
                let usage = &mut usages[input];
                usage.count += 1;
                usage.is_in_address |= position < address_inputs;
                if graph[input].kind == Some(Kind::Reference) {
                    usage.conversions += block.frequency * conversion(graph, value, position, folds_memory);
                }
            }
            let Some(site) = node.site.map(|site| &graph.sites[site]) else { continue };
            let mut keep = |value: Value| value.get().into_iter().for_each(|value| usages[value].count += 2);
            let mut next = Some(site.state);
            while let Some(id) = next.filter(|&id| !std::mem::replace(&mut is_counted[id], true)) {
                let state = &graph.states[id];
                graph[state.slots].iter().copied().chain([state.locked]).for_each(&mut keep);
                next = state.caller;
            }
            let fields = site.objects.iter().flat_map(|object| &object.fields).map(|field| field.2);
            graph[site.elided_locks].iter().copied().chain(fields).for_each(keep);
        }
    }
}

/// 1 if this input must be a full address, -1 if it must be in its heap form, and 0 if either will do.
fn conversion(graph: &Graph, user: Value, position: usize, folds_memory: bool) -> f32 {
    let (op, inputs) = (graph[user].op, graph.inputs(user));
    match (op, op.access()) {
        (_, Some(access)) if position == 0 => {
            let has_room = access.scale.is_none_or(|scale| scale == 0 || graph.integer(inputs[1]).is_some());
            f32::from(!(folds_memory && has_room))
        }
        (_, Some(access)) if access.storage == Storage::Reference => -1.0,
        (Op::Branch(_) | Op::Guard(..) | Op::Compare(_) | Op::Select(_), _) if position < 2 => {
            let other = graph[inputs[1 - position]].op;
            f32::from(other != Op::Const(Constant::Null) && !is_heap_load(other))
        }
        (Op::KeepAlive, _) => 0.0,
        _ => 1.0,
    }
}

fn defer<M: Isa>(graph: &Graph, cfg: &Cfg, usages: &mut Table<Value, Usage>) {
    let mut position = 0;
    for &block in &cfg.order {
        // Nothing moves past this place.
        let mut barrier = position;
        for &value in &graph[block].nodes {
            position += 1;
            let mut start = position;
            for &input in graph.inputs(value) {
                let (op, usage) = (graph[input].op, &mut usages[input]);
                let is_near = usage.start > barrier && position - usage.start <= REACH;
                if usage.count == 1 && is_near && (may_fold(op) || M::also_folds(op)) {
                    usage.is_deferred = true;
                    start = start.min(usage.start);
                }
            }
            usages[value].start = start;
            let op = graph[value].op;
            // An object can only die at a safepoint, and a guard's is never followed by the deferred node.
            if op.effects().contains(Effects::REQUIRED) && !matches!(op, Op::Guard(..) | Op::KeepAlive) {
                barrier = position;
            }
        }
    }
}

fn may_fold(op: Op) -> bool {
    match op {
        Op::Load(access) => access.order == Order::Plain,
        Op::Binary(binary) => matches!(binary, Binary::Add | Binary::Shl | Binary::And | Binary::Xor),
        Op::IsSubtype(_) | Op::Compare(_) => true,
        _ => false,
    }
}
