//! Strength reduction: in a loop where no object can move, pointers step along the arrays and a count runs
//! down to 0. The pointers are interior addresses, so no later pass may add a safepoint or move an access.

use ir::Condition::{Eq, Lt, Ne};
use ir::{Access, Alias, Binary, BlockId, Cfg, Kind, Op, Unary, Value};
use smallvec::SmallVec;

use super::loops::{Counter, Induction, Shape};
use super::{Context, dead_code, edit};
use crate::fold::Folder;

/// Fewer iterations do not pay for what is computed before the loop.
const FEWEST_TRIPS: f32 = 6.0;
const MOST_POINTERS: usize = 8;

pub fn run(context: &mut Context) -> bool {
    if !context.options.prefers_pointers {
        return false;
    }
    let folder = &mut context.folder;
    folder.restart();
    let cfg = Cfg::of(&folder.graph);
    let homes = edit::Homes::of(&folder.graph, &cfg);
    let mut has_changed = false;
    for shape in Shape::all(&folder.graph, &cfg) {
        let graph = &folder.graph;
        // A failed guard leaves for good.
        let may_collect =
            |&node: &Value| graph[node].site.is_some() && !matches!(graph[node].op, Op::Guard(..));
        let is_suitable = !cfg.is_irreducible
            && cfg.loops[shape.id].is_innermost
            && shape.trips(graph) >= FEWEST_TRIPS
            && !cfg.loop_blocks(shape.id).iter().any(|&block| graph[block].nodes.iter().any(may_collect));
        if is_suitable && context.gate.allows() {
            folder.enter_unknown(shape.preheader);
            let jump = folder.graph.blocks[shape.preheader].nodes.pop();
            let mut reduction = Reduction { folder, cfg: &cfg, homes: &homes, shape };
            reduction.count_down();
            reduction.step_pointers();
            folder.graph.blocks[shape.preheader].nodes.extend(jump);
            has_changed = true;
        }
    }
    if has_changed {
        dead_code::run(context);
    }
    false
}

/// An index: `counter + skew + addend`, where the skew is invariant.
#[derive(Clone, Copy, Default)]
struct Sum {
    counter: Option<Induction>,
    skew: Option<Value>,
    addend: i64,
}

/// The address of an access that each iteration makes. Later ones to the same array are at fixed distances,
/// since no index that is used is negative, and so none has wrapped around.
struct Pointer {
    /// The array, the counter, the skew and the scale.
    key: (Value, Value, Option<Value>, u8),
    block: BlockId,
    /// The bytes from `counter + skew` to that access.
    offset: i64,
    value: Value,
}

/// Its folder adds nodes to the preheader.
struct Reduction<'a, 'f> {
    folder: &'a mut Folder<'f>,
    cfg: &'a Cfg,
    homes: &'a edit::Homes,
    shape: Shape,
}

impl Reduction<'_, '_> {
    fn is_invariant(&self, value: Value) -> bool {
        self.homes.is_outside(self.cfg, self.shape.id, value)
    }

    /// Makes a long phi, and gives its sum with `step`, which is placed before `user`.
    fn add_induction(&mut self, start: Value, step: i64, block: BlockId, user: Value) -> Value {
        let step = self.folder.long(step);
        let Shape { header, latch, .. } = self.shape;
        edit::add_induction(&mut self.folder.graph, (header, latch), [start, step], (block, user)).1
    }

    fn count_down(&mut self) {
        let is_usable = |counter: &Counter| {
            matches!(self.folder.graph[counter.test].op, Op::Branch(_))
                && counter.is_int(&self.folder.graph)
                && counter.induction.stride.unsigned_abs().is_power_of_two()
                && counter.slack().is_some()
                && counter.is_monotonic(self.folder)
                && self.is_invariant(counter.limit)
        };
        let Some(counter) = self.shape.counters(self.folder, self.cfg).into_iter().find(is_usable) else {
            return;
        };
        let (folder, stride) = (&mut *self.folder, counter.induction.stride);
        let [start, limit] =
            [counter.induction.start, counter.limit].map(|int| folder.unary(Unary::Convert, Kind::Long, int));
        let (far, near) = if stride > 0 { (limit, start) } else { (start, limit) };
        let distance = folder.binary(Binary::Sub, far, near);
        let beyond = (counter.slack().unwrap_or(0) - counter.addend) * stride.signum();
        // The test is made once more than it is passed.
        let span = folder.binary_with(Binary::Add, distance, beyond + 2 * stride.abs());
        let (tests, one) =
            (folder.binary_with(Binary::Shr, span, stride.abs().ilog2().into()), folder.long(1));
        let tests = folder.add(Op::Select(Lt), Kind::Long, &[tests, one, one, tests]);

        let (zero, spine) = (folder.long(0), self.shape.spine(self.cfg));
        let block = spine.into_iter().find(|&block| folder.graph[block].nodes.last() == Some(&counter.test));
        let block = block.expect("each iteration makes the test");
        let condition =
            if self.cfg.loop_contains(self.shape.id, folder.graph[block].successors[0]) { Ne } else { Eq };
        let left = self.add_induction(tests, -1, block, counter.test);
        edit::rewrite(&mut self.folder.graph, counter.test, Op::Branch(condition), &[left, zero], None);
    }

    fn sum(&self, index: Value, depth: u32) -> Option<Sum> {
        if let Some(addend) = self.folder.graph.integer(index) {
            return i16::try_from(addend).is_ok().then_some(Sum { addend, ..Sum::default() });
        }
        if self.is_invariant(index) {
            return Some(Sum { skew: Some(index), ..Sum::default() });
        }
        let Some((a, b)) = self.folder.operands(index, Binary::Add) else {
            return Some(Sum { counter: Some(self.shape.induction(self.folder, index)?), ..Sum::default() });
        };
        let (a, b) = (self.sum(a, depth.checked_sub(1)?)?, self.sum(b, depth - 1)?);
        let is_simple = a.counter.and(b.counter).is_none() && a.skew.and(b.skew).is_none();
        is_simple.then(|| Sum {
            counter: a.counter.or(b.counter),
            skew: a.skew.or(b.skew),
            addend: a.addend + b.addend,
        })
    }

    fn step_pointers(&mut self) {
        let mut pointers = SmallVec::new();
        let mut blocks: SmallVec<[_; 8]> = self.cfg.loop_blocks(self.shape.id).into();
        blocks.sort_by_key(|&block| self.cfg.position(block));
        for block in blocks {
            for node in self.folder.graph[block].nodes.clone() {
                self.use_pointer(&mut pointers, block, node);
            }
        }
    }

    fn use_pointer(
        &mut self,
        pointers: &mut SmallVec<[Pointer; MOST_POINTERS]>,
        block: BlockId,
        node: Value,
    ) -> Option<()> {
        let mut op = self.folder.graph[node].op;
        let (Op::Load(access) | Op::Store { access, .. }) = &mut op else { return None };
        let Access { alias: Alias::Element(_) | Alias::Native, scale: Some(scale), .. } = *access else {
            return None;
        };
        let mut inputs: SmallVec<[Value; 3]> = self.folder.graph.inputs(node).into();
        let (array, index) = (inputs[0], inputs.remove(1));
        let is_fixed = self.is_invariant(array) && self.folder.graph.kind(index) == Kind::Int;
        let Sum { counter, skew, addend } = is_fixed.then(|| self.sum(index, 3))??;
        let (counter, offset) = (counter?, i64::from(access.offset) + (addend << scale));
        let key = (array, counter.phi, skew, scale);
        let is_near = |it: &&Pointer| {
            it.key == key && self.cfg.dominates(it.block, block) && i16::try_from(offset - it.offset).is_ok()
        };
        (inputs[0], access.offset) = if let Some(pointer) = pointers.iter().find(is_near) {
            (pointer.value, (offset - pointer.offset) as i32)
        } else {
            (pointers.len() < MOST_POINTERS && self.cfg.dominates(block, self.shape.latch)).then_some(())?;
            let (folder, step) = (&mut *self.folder, counter.stride << scale);
            let before = Access {
                offset: access.offset.checked_sub(step as i32)?,
                order: ir::Order::Plain,
                ..*access
            };
            let first = skew.map_or(counter.start, |skew| folder.binary(Binary::Add, counter.start, skew));
            let first = folder.binary_with(Binary::Add, first, addend);
            // If the loop ends before the access, this may be negative.
            let first = folder.unary(Unary::Convert, Kind::Long, first);
            let start = folder.append(Op::Address(before), Some(Kind::Long), &[array, first], None);
            let value = self.add_induction(start, step, block, node);
            pointers.push(Pointer { key, block, offset, value });
            (value, 0)
        };
        access.scale = None;
        self.folder.graph.nodes[node].op = op;
        edit::set_inputs(&mut self.folder.graph, node, &inputs);
        Some(())
    }
}
