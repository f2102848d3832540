//! Escape analysis: an object that is only read, written, locked and compared is never allocated.
//!
//! Its fields become values, and the sites that mention it describe it, so that deoptimization can make
//! it. An object that is stored in another is looked at again once that one is gone.

use abi::class::Layout;
use abi::{BasicType, ClassId, object};
use ir::{Alias, BlockId, Cfg, Graph, Op, Storage, Table, Unwind, Value, VirtualObject};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::Context;
use super::edit::{self, Replacements, Values};
use super::ssa::Variables;
use crate::fold::Folder;

const LONGEST_ARRAY: i64 = 32;

struct Object {
    class: ClassId,
    array_length: Option<u32>,
    /// The offsets at which it has data.
    extent: std::ops::Range<i64>,
    fields: SmallVec<[(i32, Storage); 8]>,
    is_locked: bool,
}

type Objects = FxHashMap<Value, Object>;

pub fn run(context: &mut Context) -> bool {
    let folder = &mut context.folder;
    let cfg = Cfg::of(&folder.graph);
    let mut objects = Objects::default();
    for &block in &cfg.order {
        for index in 0..folder.graph[block].nodes.len() {
            let node = folder.graph[block].nodes[index];
            objects.extend(allocation(folder, node).map(|object| (node, object)));
        }
    }
    remove_escaping(folder, &cfg, &mut objects);
    objects.retain(|_, _| context.gate.allows());
    if objects.values().any(|object| object.is_locked) && held_locks(&folder.graph, &cfg, &objects).is_none()
    {
        objects.retain(|_, object| !object.is_locked);
    }
    if objects.is_empty() {
        return false;
    }
    for &block in &cfg.order {
        if lands_needlessly(&folder.graph, block, &objects) {
            let catch = folder.graph[block].terminator();
            edit::jump_to_successor(&mut folder.graph, block, catch, 0);
        }
    }
    let cfg = edit::remove_unreachable(&mut folder.graph);
    replace(folder, &cfg, &objects);
    true
}

fn allocation(folder: &mut Folder, node: Value) -> Option<Object> {
    let (array_length, extent) = match (folder.graph[node].op, folder.graph.inputs(node)) {
        (Op::New { size: Some(size) }, _) => (None, object::HEADER_SIZE.into()..size.into()),
        (Op::NewArray { element_shift: Some(shift) }, &[_, length]) => {
            let length =
                folder.graph.integer(length).filter(|length| (0..=LONGEST_ARRAY).contains(length))?;
            let start = i64::from(object::ARRAY_ELEMENTS);
            (Some(length as u32), start..start + (length << shift))
        }
        _ => return None,
    };
    let class = folder.named_class(folder.graph.inputs(node)[0])?;
    let facts = folder.oracle.class(class);
    let is_plain = !facts.has_finalizer && (facts.layout == Layout::Instance || facts.layout.is_array());
    is_plain.then_some(Object { class, array_length, extent, fields: SmallVec::new(), is_locked: false })
}

/// The constant offset and the storage of a load or store.
fn field(folder: &Folder, node: Value) -> Option<(i32, Storage)> {
    let access = folder.graph[node].op.access()?;
    let location = folder.location(access, folder.graph.inputs(node));
    let is_typed = matches!(access.alias, Alias::Field(_) | Alias::Element(_));
    (is_typed && location.index.is_none()).then_some((location.offset.try_into().ok()?, access.storage))
}

impl Object {
    /// Gives whether the access is inside the object, and covers the same bytes as any other that it meets.
    fn add_field(&mut self, (offset, storage): (i32, Storage)) -> bool {
        let span = |offset: i32, storage: Storage| {
            i64::from(offset)..i64::from(offset) + (1 << storage.size_shift())
        };
        let own = span(offset, storage);
        let meets = |&&(offset, storage): &&(i32, Storage)| {
            span(offset, storage).start < own.end && own.start < span(offset, storage).end
        };
        match self.fields.iter().find(meets) {
            Some(&(other_offset, other)) => {
                span(other_offset, other) == own && other.kind() == storage.kind()
            }
            None => {
                self.fields.push((offset, storage));
                self.extent.start <= own.start && own.end <= self.extent.end
            }
        }
    }
}

fn remove_escaping(folder: &Folder, cfg: &Cfg, objects: &mut Objects) {
    let graph = &folder.graph;
    for &node in cfg.order.iter().flat_map(|&block| graph[block].phis.iter().chain(&graph[block].nodes)) {
        for (position, input) in graph.inputs(node).iter().enumerate() {
            let Some(object) = objects.get_mut(input) else { continue };
            let stays = match graph[node].op {
                Op::Load(_) | Op::Store { .. } => {
                    position == 0 && field(folder, node).is_some_and(|field| object.add_field(field))
                }
                Op::Lock | Op::Unlock => {
                    object.is_locked = true;
                    true
                }
                Op::Compare(_) | Op::Select(_) | Op::Branch(_) | Op::Guard(..) => position < 2,
                op => op == Op::KeepAlive,
            };
            if !stays {
                objects.remove(input);
            }
        }
    }
}

/// Whether the block's `Catch` is for a node that goes away.
fn lands_needlessly(graph: &Graph, block: BlockId, objects: &Objects) -> bool {
    graph[block].body().last().is_some_and(|&node| {
        let subject =
            if matches!(graph[node].op, Op::Lock | Op::Unlock) { graph.inputs(node)[0] } else { node };
        graph[node].site.is_some_and(|site| graph.sites[site].unwind == Unwind::Land)
            && objects.contains_key(&subject)
    })
}

/// Follows one node in the list of locks held. Gives `None` for an unlocking without a lock.
fn track_locks(graph: &Graph, node: Value, objects: &Objects, held: &mut Values) -> Option<()> {
    match (graph[node].op, graph.inputs(node)) {
        (Op::Lock, [object]) if objects.contains_key(object) => held.push(*object),
        (Op::Unlock, [object]) if objects.contains_key(object) => {
            held.remove(held.iter().rposition(|other| other == object)?);
        }
        _ => {}
    }
    Some(())
}

/// The locks on `objects` at the start of each block, if every path agrees and none returns with one.
fn held_locks(graph: &Graph, cfg: &Cfg, objects: &Objects) -> Option<Table<BlockId, Option<Values>>> {
    let mut at_start = Table::filled(graph.blocks.len(), None);
    at_start[BlockId::ENTRY] = Some(Values::new());
    for &block in &cfg.order {
        let Some(mut held) = at_start[block].clone() else { continue };
        for &node in &graph[block].nodes {
            track_locks(graph, node, objects, &mut held)?;
        }
        if graph[graph[block].terminator()].op == Op::Return && !held.is_empty() {
            return None;
        }
        let count = if lands_needlessly(graph, block, objects) { 1 } else { usize::MAX };
        for &successor in graph[block].successors.iter().take(count) {
            let is_unseen_entry =
                at_start[successor].is_none() && cfg.position(successor) <= cfg.position(block);
            if is_unseen_entry || *at_start[successor].get_or_insert_with(|| held.clone()) != held {
                return None;
            }
        }
    }
    Some(at_start)
}

fn basic_type(storage: Storage) -> BasicType {
    BasicType::ALL.into_iter().find(|&ty| Storage::of(ty) == storage).expect("a field has a Java type")
}

/// A field of an object.
type Slot = (Value, i32);

struct Replacer<'a, 'f> {
    folder: &'a mut Folder<'f>,
    objects: &'a Objects,
    variables: Variables<'a, Slot>,
    /// What the current block has stored so far.
    stored: FxHashMap<Slot, Value>,
    replacements: Replacements,
}

fn replace(folder: &mut Folder, cfg: &Cfg, objects: &Objects) {
    let locks = held_locks(&folder.graph, cfg, objects).expect("the locks were found to be balanced");
    let variables = Variables::new(&folder.graph, cfg);
    let mut replacer = Replacer {
        folder,
        objects,
        variables,
        stored: FxHashMap::default(),
        replacements: Replacements::default(),
    };
    for &block in &cfg.order {
        for index in 0..replacer.folder.graph[block].nodes.len() {
            for (slot, value) in replacer.assignments(replacer.folder.graph[block].nodes[index]) {
                replacer.variables.assign(slot, block, value);
            }
        }
    }
    for &block in &cfg.order {
        replacer.block(block, locks[block].clone().unwrap_or_default());
    }
    let Replacer { folder, variables, replacements, .. } = replacer;
    variables.finish(&mut folder.graph);
    replacements.apply(&mut folder.graph);
}

impl Replacer<'_, '_> {
    /// What an allocation or a store puts in the fields of the objects.
    fn assignments(&mut self, node: Value) -> SmallVec<[(Slot, Value); 2]> {
        let graph = &self.folder.graph;
        match (graph[node].op, graph.inputs(node)) {
            (Op::Store { .. }, &[base, .., value]) if self.objects.contains_key(&base) => {
                field(self.folder, node).iter().map(|&(offset, _)| ((base, offset), value)).collect()
            }
            (Op::New { .. } | Op::NewArray { .. }, _) => {
                let fields = self.objects.get(&node).into_iter().flat_map(|object| &object.fields);
                fields.map(|&(offset, storage)| ((node, offset), self.folder.zero(storage.kind()))).collect()
            }
            _ => SmallVec::new(),
        }
    }

    fn read(&mut self, block: BlockId, slot: Slot, storage: Storage) -> Value {
        let stored = self.stored.get(&slot).copied();
        stored.unwrap_or_else(|| self.variables.at_start(&mut self.folder.graph, slot, storage.kind(), block))
    }

    fn block(&mut self, block: BlockId, mut held: Values) {
        self.stored.clear();
        self.folder.enter_unknown(block);
        for node in std::mem::take(&mut self.folder.graph.blocks[block].nodes) {
            let assignments = self.assignments(node);
            self.stored.extend(assignments);
            track_locks(&self.folder.graph, node, self.objects, &mut held);
            let graph = &mut self.folder.graph;
            let inputs = Values::from_slice(graph.inputs(node));
            let is_gone =
                |position: usize| inputs.get(position).is_some_and(|input| self.objects.contains_key(input));
            match graph[node].op {
                Op::New { .. } | Op::NewArray { .. } if self.objects.contains_key(&node) => {
                    let identity = graph.add_node(Op::Virtual, Some(ir::Kind::Reference), &[], None);
                    self.replacements.set(node, identity);
                    continue;
                }
                Op::Load(_) if is_gone(0) => {
                    let (offset, storage) = field(self.folder, node).expect("each access has a field");
                    let value = self.read(block, (inputs[0], offset), storage);
                    let value = self.folder.narrow(storage, value);
                    self.replacements.set(node, value);
                    continue;
                }
                Op::Store { .. } | Op::Lock | Op::Unlock | Op::KeepAlive if is_gone(0) => continue,
                // What is left is a comparison, and no other value can be the object.
                _ if is_gone(0) || is_gone(1) => {
                    let stand_ins = [self.folder.int(0), self.folder.int((inputs[0] != inputs[1]).into())];
                    let list = self.folder.graph[node].inputs;
                    self.folder.graph[list][..2].copy_from_slice(&stand_ins);
                }
                _ => {}
            }
            self.describe_at_site(block, node, &held);
            self.folder.graph.blocks[block].nodes.push(node);
        }
    }

    fn describe_at_site(&mut self, block: BlockId, node: Value, held: &[Value]) {
        let graph = &mut self.folder.graph;
        let Some(id) = graph[node].site else { return };
        let mut mentioned = Values::new();
        let mut mention = |value: Value| {
            if matches!(graph[value].op, Op::New { .. } | Op::NewArray { .. })
                && self.objects.contains_key(&value)
                && !mentioned.contains(&value)
            {
                mentioned.push(value);
            }
        };
        graph.for_each_site_value(id, &mut mention);
        held.iter().copied().for_each(mention);
        if mentioned.is_empty() {
            return;
        }
        let mut site = graph.sites[id].clone();
        site.elided_locks = graph.add_list(&[&graph[site.elided_locks], held].concat());
        for identity in mentioned {
            let &Object { class, array_length, ref fields, .. } = &self.objects[&identity];
            let mut described = Vec::with_capacity(fields.len());
            for &(offset, storage) in fields {
                let value = self.read(block, (identity, offset), storage);
                if value != self.folder.zero(storage.kind()) {
                    described.push((offset, basic_type(storage), value));
                }
            }
            site.objects.push(VirtualObject { identity, class, array_length, fields: described });
        }
        self.folder.graph.nodes[node].site = Some(self.folder.graph.sites.push(site));
    }
}
