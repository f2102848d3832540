//! Turning the fields of objects that do not escape into values.

use abi::BasicType;
use ir::{Alias, BlockId, Cfg, Kind, Op, Storage, Value, VirtualObject};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::families::{Families, Family, Form, field};
use super::locks;
use crate::fold::Folder;
use crate::passes::edit::{self, Replacements, Values};
use crate::passes::ssa::Variables;

fn basic_type(storage: Storage) -> BasicType {
    BasicType::ALL.into_iter().find(|&ty| Storage::of(ty) == storage).expect("a field has a Java type")
}

/// A field of an object.
type Slot = (Value, i32);

struct Replacer<'a, 'f> {
    folder: &'a mut Folder<'f>,
    families: &'a Families,
    variables: Variables<'a, Slot>,
    /// The phi for each field of a phi.
    merged: FxHashMap<Slot, Value>,
    /// What the current block has stored so far.
    stored: FxHashMap<Slot, Value>,
    replacements: Replacements,
}

pub fn replace(folder: &mut Folder, cfg: &Cfg, families: &Families) {
    let locks = locks::held(&folder.graph, cfg, families).expect("the locks were found to be balanced");
    let variables = Variables::new(&folder.graph, cfg);
    let (merged, stored, replacements) = Default::default();
    let mut replacer = Replacer { folder, families, variables, merged, stored, replacements };
    for &block in &cfg.order {
        let contents = &replacer.folder.graph[block];
        for node in [&contents.phis[..], &contents.nodes].concat() {
            for (slot, value) in replacer.assignments(node) {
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
    /// What an allocation, a phi or a store puts in the fields of the objects.
    fn assignments(&mut self, node: Value) -> SmallVec<[(Slot, Value); 2]> {
        let op = self.folder.graph[node].op;
        if let (Op::Store { .. }, &[base, .., value]) = (op, self.folder.graph.inputs(node)) {
            let place = self.families.contains(base).then(|| field(self.folder, node)).flatten();
            return place.iter().map(|&(offset, _)| ((base, offset), value)).collect();
        }
        let first_value = |&(offset, storage): &(i32, Storage)| {
            let (slot, kind) = ((node, offset), storage.kind());
            let value = match op {
                Op::Boxed => self.folder.graph.inputs(node)[1],
                Op::Phi => *self
                    .merged
                    .entry(slot)
                    .or_insert_with(|| self.folder.graph.add_node(op, Some(kind), &[], None)),
                _ => self.folder.zero(kind),
            };
            (slot, value)
        };
        self.families.of(node).into_iter().flat_map(|family| &family.fields).map(first_value).collect()
    }

    fn read(&mut self, block: BlockId, slot: Slot, storage: Storage) -> Value {
        let stored = self.stored.get(&slot).copied();
        stored.unwrap_or_else(|| self.variables.at_start(&mut self.folder.graph, slot, storage.kind(), block))
    }

    fn make_virtual(&mut self, object: Value) {
        let identity = self.folder.graph.add_node(Op::Virtual, Some(Kind::Reference), &[], None);
        self.replacements.set(object, identity);
    }

    /// Gives a phi of objects a phi for each field instead.
    fn split_phi(&mut self, block: BlockId, phi: Value, family: &Family) {
        let graph = &mut self.folder.graph;
        let ways: SmallVec<[_; 4]> =
            graph[block].predecessors.iter().copied().zip(graph.inputs(phi).iter().copied()).collect();
        for &(offset, storage) in &family.fields {
            let arriving =
                |&(from, object)| self.variables.at_end(graph, (object, offset), storage.kind(), from);
            let (inputs, merged): (Values, _) =
                (ways.iter().map(arriving).collect(), self.merged[&(phi, offset)]);
            edit::set_inputs(graph, merged, &inputs);
            graph.blocks[block].phis.push(merged);
            self.stored.insert((phi, offset), merged);
        }
        self.make_virtual(phi);
    }

    fn load(&mut self, block: BlockId, node: Value, alias: Alias) -> Value {
        let object = self.folder.graph.inputs(node)[0];
        let form = self.families.of(object).expect("the object goes away").form;
        match (alias, form.array_length) {
            (Alias::ClassWord, _) => self.folder.class_word(form.class),
            (Alias::Length, Some(length)) => self.folder.int(length as i32),
            _ => {
                let (offset, storage) = field(self.folder, node).expect("each access has a field");
                let value = self.read(block, (object, offset), storage);
                self.folder.narrow(storage, value)
            }
        }
    }

    fn block(&mut self, block: BlockId, mut held: Values) {
        let families = self.families;
        self.stored.clear();
        self.folder.enter_unknown(block);
        for phi in std::mem::take(&mut self.folder.graph.blocks[block].phis) {
            match families.of(phi) {
                Some(family) => self.split_phi(block, phi, family),
                None => self.folder.graph.blocks[block].phis.push(phi),
            }
        }
        for node in std::mem::take(&mut self.folder.graph.blocks[block].nodes) {
            let assignments = self.assignments(node);
            self.stored.extend(assignments);
            locks::track(&self.folder.graph, node, families, &mut held);
            let inputs = Values::from_slice(self.folder.graph.inputs(node));
            let is_gone =
                |position: usize| inputs.get(position).is_some_and(|&input| families.contains(input));
            match self.folder.graph[node].op {
                _ if families.contains(node) => {
                    self.make_virtual(node);
                    continue;
                }
                Op::Load(access) if is_gone(0) => {
                    let value = self.load(block, node, access.alias);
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
        let (graph, families) = (&mut self.folder.graph, self.families);
        let Some(id) = graph[node].site else { return };
        let mut mentioned = Values::new();
        let mut mention = |value: Value| {
            if matches!(graph[value].op, Op::New { .. } | Op::NewArray { .. } | Op::Boxed | Op::Phi)
                && families.contains(value)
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
            let family = families.of(identity).expect("the object goes away");
            let mut fields = Vec::with_capacity(family.fields.len());
            for &(offset, storage) in &family.fields {
                let value = self.read(block, (identity, offset), storage);
                if value != self.folder.zero(storage.kind()) {
                    fields.push((offset, basic_type(storage), value));
                }
            }
            let Form { class, array_length, is_box } = family.form;
            site.objects.push(VirtualObject { identity, class, array_length, is_box, fields });
        }
        self.folder.graph.nodes[node].site = Some(self.folder.graph.sites.push(site));
    }
}
