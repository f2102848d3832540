//! Moves what does not change out of loops, inner loops first.
//!
//! A guard that moves is a bet that it would have passed, since the loop might have ended before it. If
//! that is lost, the interpreter goes on at the loop's start, and the next compilation leaves the guards in.

use abi::body::Speculation;
use ir::{Access, Alias, Binary, BlockId, Cfg, Condition, Effects, Graph, Kind, Op, SiteId, Storage, Value};
use rustc_hash::FxHashSet;

use super::edit::{self, Replacements, Values};
use super::loops::{self, Counter, Induction, Shape};
use super::predicate::Predication;
use super::{Context, sweep};
use crate::fold::{Folder, Range, Test, Writes};

/// A guard that only some iterations reach moves if at least this share of them does.
const FREQUENT: f32 = 0.3;

pub fn run(context: &mut Context) -> bool {
    for_each_loop(context, |motion, lost_bets| {
        let has_hoisted = motion.hoist_invariants(lost_bets);
        (lost_bets < 2 && Predication::run(motion)) | has_hoisted
    })
}

/// Gives whether anything changed. `work` is also told how many of the loop's bets were lost.
pub fn for_each_loop(context: &mut Context, mut work: impl FnMut(&mut Motion, u32) -> bool) -> bool {
    loops::canonicalize(&mut context.folder.graph);
    let mut changed = sweep::sweep(&mut context.folder, false);
    let graph = &context.folder.graph;
    let cfg = Cfg::of(graph);
    let (writes, mut homes) = (loops::writes(graph, &cfg), edit::Homes::of(graph, &cfg));
    let mut replacements = Replacements::default();
    for shape in Shape::all(graph, &cfg) {
        if !context.gate.allows() {
            break;
        }
        let lost_bets = context.lost_loop_bets(shape);
        let folder = &mut context.folder;
        folder.enter(shape.preheader);
        let jump = folder.graph.blocks[shape.preheader].nodes.pop();
        let first_new = folder.graph[shape.preheader].nodes.len();
        let mut motion = Motion {
            folder,
            cfg: &cfg,
            shape,
            homes: &homes,
            writes: &writes[shape.id],
            replacements: &mut replacements,
            entry_site: None,
            tested: FxHashSet::default(),
        };
        changed |= work(&mut motion, lost_bets);
        let nodes = &mut folder.graph.blocks[shape.preheader].nodes;
        nodes[first_new..].iter().for_each(|&node| homes.set(node, shape.preheader));
        nodes.extend(jump);
    }
    replacements.apply(&mut context.folder.graph);
    changed
}

/// The work on one loop. The folder is at the end of its preheader.
pub struct Motion<'a, 'f> {
    pub folder: &'a mut Folder<'f>,
    pub cfg: &'a Cfg,
    pub shape: Shape,
    homes: &'a edit::Homes,
    writes: &'a Writes,
    pub replacements: &'a mut Replacements,
    entry_site: Option<SiteId>,
    /// The objects whose being null, or whose class, is still tested in the loop so far.
    tested: FxHashSet<Value>,
}

impl Motion<'_, '_> {
    pub fn is_invariant(&self, value: Value) -> bool {
        self.homes.is_outside(self.cfg, self.shape.id, value)
    }

    /// Tests a condition before the loop. Gives false, and does nothing, if it is known not to hold.
    pub fn require(&mut self, condition: Condition, a: Value, b: Value) -> bool {
        match self.folder.test(condition, a, b) {
            Test::Known(holds) => holds,
            Test::Open(condition, a, b) => {
                let site = self.entry_site();
                self.folder.append(
                    Op::Guard(condition, Speculation::LoopPredicate),
                    None,
                    &[a, b],
                    Some(site),
                );
                true
            }
        }
    }

    /// Tests before the loop that a counter with slack never wraps around.
    pub fn require_no_wrapping(&mut self, counter: Counter) -> bool {
        let Counter { induction: Induction { start, stride, .. }, addend, condition, limit, .. } = counter;
        let kind = self.folder.graph.kind(start);
        let all = Range::of_kind(kind);
        let (before, end) = if stride > 0 { (Condition::Le, all.high) } else { (Condition::Ge, all.low) };
        let beyond = counter.slack().unwrap_or(0) + stride;
        let [limit_end, start_end] = [end - beyond, end - addend].map(|end| self.folder.integer(kind, end));
        let first_tested = self.folder.binary_with(Binary::Add, start, addend);
        self.require(before, limit, limit_end)
            && self.require(before, start, start_end)
            && (condition != Condition::Ne || self.require(before, first_tested, limit))
    }

    fn entry_site(&mut self) -> SiteId {
        let (graph, shape) = (&mut self.folder.graph, self.shape);
        *self.entry_site.get_or_insert_with(|| {
            let starts = edit::phi_inputs(graph, shape.header, shape.preheader);
            shape.site_with(graph, &starts)
        })
    }

    fn hoist_invariants(&mut self, lost_bets: u32) -> bool {
        let Shape { id, header, preheader, latch } = self.shape;
        let frequency = |motion: &Self, block: BlockId| motion.folder.graph[block].frequency;
        let mut changed = false;
        for phi in self.folder.graph[header].phis.clone() {
            self.replacements.update_inputs(&mut self.folder.graph, phi);
        }
        for &block in self.cfg.loop_blocks(id) {
            let is_on_spine = self.cfg.dominates(block, latch);
            let is_worth = is_on_spine || frequency(self, block) >= frequency(self, preheader);
            let may_bet = match lost_bets {
                0 => is_on_spine || is_worth && frequency(self, block) >= FREQUENT * frequency(self, header),
                1 => is_on_spine,
                _ => false,
            };
            let mut index = 0;
            while let Some(&node) = self.folder.graph[block].nodes.get(index) {
                let inputs = self.replacements.update_inputs(&mut self.folder.graph, node);
                let is_invariant = inputs.iter().all(|&input| self.is_invariant(input));
                let may_be_alignment =
                    may_bet && matches!(self.folder.graph[node].op, Op::Guard(Condition::Eq, _));
                if is_invariant && is_worth && self.hoist(node, &inputs, may_bet)
                    || may_be_alignment && !is_invariant && self.require_aligned(inputs[0], inputs[1])
                {
                    self.folder.graph.blocks[block].nodes.remove(index);
                    changed = true;
                    continue;
                }
                if matches!(self.folder.graph[node].op, Op::Guard(..) | Op::Branch(_) | Op::Switch(_)) {
                    self.note_tested(inputs);
                }
                index += 1;
            }
        }
        changed
    }

    fn hoist(&mut self, node: Value, inputs: &[Value], may_bet: bool) -> bool {
        let ir::Node { op, kind, .. } = self.folder.graph[node];
        let is_safe = match op {
            Op::Guard(condition, _) if may_bet => return self.require(condition, inputs[0], inputs[1]),
            Op::Guard(condition, _) => return self.folder.is_known(condition, inputs[0], inputs[1]),
            Op::Load(access) if op.effects() == Effects::READS => {
                let is_constant = self.folder.is_constant_field(access);
                !self.writes.may_change(access.alias, access.offset.into(), is_constant)
                    && self.can_load(access, inputs)
            }
            _ if !op.is_pure() => false,
            Op::Load(access) => self.can_load(access, inputs),
            Op::Binary(Binary::Div | Binary::Rem) if !self.folder.graph.kind(node).is_floating() => {
                let zero = self.folder.zero(self.folder.graph.kind(node));
                self.folder.is_known(Condition::Ne, inputs[1], zero)
            }
            Op::IsSubtype(_) | Op::InterfaceMethods => {
                inputs.iter().all(|&word| self.is_class_word(word) || !self.is_tested(word))
            }
            _ => true,
        };
        let (true, Some(kind)) = (is_safe, kind) else { return false };
        let moved = self.folder.add(op, kind, inputs);
        self.replacements.set(node, self.replacements.get(moved));
        true
    }

    fn is_class_word(&self, value: Value) -> bool {
        matches!(
            self.folder.graph[value].op,
            Op::Symbol(_) | Op::Load(Access { alias: Alias::ClassWord, .. })
        )
    }

    /// The object whose type a value tells about. What is read from a constant stands for itself, since it may
    /// be an address that is tested for 0, as a superclass is.
    fn subject(&self, mut value: Value) -> Value {
        while let Op::IsSubtype(_)
        | Op::InterfaceMethods
        | Op::Compare(_)
        | Op::Binary(Binary::And)
        | Op::Load(Access { alias: Alias::ClassWord | Alias::Fixed | Alias::Method(_), .. }) =
            self.folder.graph[value].op
        {
            let source = self.folder.graph.inputs(value)[0];
            if self.folder.graph[source].op.is_unplaced() {
                break;
            }
            value = source;
        }
        value
    }

    /// Where code was copied, a test may take a merge of class words, and is then about each one's object.
    fn note_tested(&mut self, mut operands: Values) {
        let graph = &self.folder.graph;
        while let Some(subject) = operands.pop().map(|operand| self.subject(operand)) {
            let is_new = !graph[subject].op.is_unplaced() && self.tested.insert(subject);
            if is_new && graph.kind(subject) != Kind::Reference {
                operands.extend_from_slice(candidates(graph, subject));
            }
        }
    }

    /// An element has the type that a test of its array gives it, and a choice has that of its candidates.
    fn is_tested(&self, value: Value) -> bool {
        let graph = &self.folder.graph;
        let (mut sources, mut seen) = (Values::from_slice(&[value]), FxHashSet::default());
        while let Some(subject) = sources.pop().map(|source| self.subject(source)) {
            if self.tested.contains(&subject) {
                return true;
            }
            let origins = match graph[subject].op {
                Op::Load(Access { alias: Alias::Element(_), .. }) => &graph.inputs(subject)[..1],
                _ => candidates(graph, subject),
            };
            if !origins.is_empty() && seen.insert(subject) {
                sources.extend_from_slice(origins);
            }
        }
        false
    }

    /// Whether a load relies on no test that stays in the loop.
    fn can_load(&mut self, access: Access, address: &[Value]) -> bool {
        let base = address[0];
        let is_reference = self.folder.graph.kind(base) == Kind::Reference;
        if is_reference && !self.folder.is_non_null(base) {
            return false;
        }
        let is_typed = !self.is_tested(base);
        match access.alias {
            Alias::ClassWord | Alias::Static(_) | Alias::Thread => access.scale.is_none(),
            // A class's tables are filled when it links, which only an instance of it proves.
            Alias::Method(_) => {
                let graph = &self.folder.graph;
                let class = if graph[base].op == Op::InterfaceMethods { graph.inputs(base)[0] } else { base };
                is_typed && matches!(graph[class].op, Op::Load(Access { alias: Alias::ClassWord, .. }))
            }
            Alias::Field(holder) => is_typed || self.folder.is_instance(base, holder) == Some(true),
            Alias::Element(ty) => {
                is_typed
                    && is_reference
                    && access == Access::element(ty)
                    && self.folder.graph.kind(address[1]) == Kind::Int
                    && {
                        let length = Access::at(Storage::I32, abi::object::ARRAY_LENGTH, Alias::Length);
                        let length = self.folder.add(Op::Load(length), Kind::Int, &[base]);
                        self.folder.is_known(Condition::ULt, address[1], length)
                    }
            }
            _ => is_typed && access.scale.is_none(),
        }
    }
}

/// The values among which a phi or a select chooses.
fn candidates(graph: &Graph, value: Value) -> &[Value] {
    match (graph[value].op, graph.inputs(value)) {
        (Op::Phi, values) | (Op::Select(_), [_, _, values @ ..]) => values,
        _ => &[],
    }
}
