//! From nodes to instructions.
//!
//! An instruction is built by naming its operands, each of which gives a [`Use`], and is closed by
//! [`Lowering::emit`] with the code to run once the uses have places.

mod arithmetic;
mod calls;
mod conditions;
mod control;
mod counts;
mod memory;
mod objects;
mod operands;
mod recent;
mod switch;
mod usage;

use abi::Target;
use counts::Count;
use ir::{BlockId, Cfg, Effects, Graph, Op, Table};
use masm::Sequences;
pub use memory::size;
pub use operands::{Address, Constant, Source, Use};
pub use recent::Part;
use recent::Recent;
use rustc_hash::FxHashMap;
use usage::Usage;

use crate::emit::Emitter;
use crate::isa::Isa;
use crate::regalloc::{Block, Effect, Instruction, Operand, Program, RegisterSet, Type, Value};

/// The allocator divides by frequencies.
const LEAST_FREQUENCY: f32 = 1e-7;

pub type Code<M> = Box<dyn Fn(&mut Emitter<M>)>;

pub struct Lowered<M: Isa> {
    pub program: Program,
    /// For each instruction; `None` if it emits nothing.
    pub code: Vec<Option<Code<M>>>,
    /// What holds each node's result.
    pub values: Table<ir::Value, Option<Value>>,
    pub constants: FxHashMap<Value, Constant>,
    /// The room that calls need at the stack pointer.
    pub outgoing_words: u32,
    pub makes_calls: bool,
}

/// What is known of the instruction being built, besides its operands.
#[derive(Default)]
struct Open {
    /// Where its operands start in [`Lowering::operands`].
    start: usize,
    clobbers: RegisterSet,
    effect: Effect,
}

pub struct Lowering<'a, M: Isa> {
    pub target: Target,
    pub graph: &'a Graph,
    usages: Table<ir::Value, Usage>,
    output: Lowered<M>,
    /// A stack, since naming an operand may lower a deferred node first.
    operands: Vec<Operand>,
    open: Open,
    known_constants: FxHashMap<(Constant, Type), Value>,
    /// By node: 1 plus the last instruction whose frame state has it.
    stated_in: Table<ir::Value, u32>,
    /// An access that is to fault in place of a guard, and that guard.
    null_check: Option<(ir::Value, ir::Value)>,
    block: BlockId,
    /// The block's nodes from the one in hand on.
    pending: &'a [ir::Value],
    recent: Recent,
    /// For the blocks that have one predecessor, what that left.
    inherited: FxHashMap<BlockId, Recent>,
    counts: Vec<Count>,
}

pub fn lower<M: Isa>(target: Target, graph: &Graph) -> Lowered<M> {
    let cfg = Cfg::of(graph);
    let nodes = graph.nodes.len();
    let usages = usage::usages::<M>(graph, &cfg);
    let mut lowering = Lowering {
        target,
        graph,
        counts: if M::HAS_COUNT_REGISTER { counts::find(graph, &cfg, &usages) } else { Vec::new() },
        usages,
        output: Lowered {
            program: Program::default(),
            code: Vec::with_capacity(nodes),
            values: Table::filled(nodes, None),
            constants: FxHashMap::default(),
            outgoing_words: 0,
            makes_calls: false,
        },
        operands: Vec::new(),
        open: Open::default(),
        known_constants: FxHashMap::default(),
        stated_in: Table::filled(nodes, 0),
        null_check: None,
        block: BlockId::ENTRY,
        pending: &[],
        recent: Recent::default(),
        inherited: FxHashMap::default(),
    };
    for &block in &cfg.order {
        lowering.block(block, &cfg);
    }
    lowering.output
}

impl<M: Isa> Lowering<'_, M> {
    fn block(&mut self, id: BlockId, cfg: &Cfg) {
        let (graph, start) = (self.graph, self.output.code.len() as u32);
        let block = &graph[id];
        self.block = id;
        self.recent = self.inherited.remove(&id).unwrap_or_default();
        let mut parameters = Vec::with_capacity(block.phis.len());
        for &phi in &block.phis {
            if !self.is_counted(phi) {
                let parameter = self.fresh(graph.kind(phi).into());
                self.output.values[phi] = Some(parameter);
                parameters.push(parameter);
            }
        }
        if id == BlockId::ENTRY {
            self.parameters();
        }
        self.pending = &block.nodes;
        while let &[node, ref rest @ ..] = self.pending {
            let (op, usage) = (graph[node].op, self.usages[node]);
            let is_wanted = if self.is_counted(node) {
                false
            } else if self.null_check.is_some_and(|(access, _)| access == node) {
                // Only a test can both fold an access and fault in time.
                let is_tested = matches!(graph[rest[0]].op, Op::Guard(..) | Op::Branch(_))
                    && graph.inputs(rest[0]).contains(&node);
                !(usage.is_deferred && is_tested)
            } else {
                op.effects().contains(Effects::REQUIRED) || usage.count > 0 && !usage.is_deferred
            };
            if is_wanted && self.output.values[node].is_none() && !self.leave_to_fault(node, rest) {
                self.output.values[node] = self.node(node);
            }
            self.pending = &self.pending[1..];
        }
        self.bequeath();
        self.output.program.blocks.push(Block {
            instructions: start..self.output.code.len() as u32,
            parameters,
            successors: block.successors.iter().map(|&to| cfg.position(to) as u32).collect(),
            frequency: block.frequency.max(LEAST_FREQUENCY),
            is_landing_pad: graph[block.nodes[0]].op == Op::Exception,
        });
    }

    /// Returns what holds the node's result, if it has one.
    fn node(&mut self, node: ir::Value) -> Option<Value> {
        if let Some(result) = M::improve(self, node) {
            return Some(result);
        }
        let inputs = self.graph.inputs(node);
        match self.graph[node].op {
            Op::Const(_) | Op::Symbol(_) | Op::Thread => return Some(self.constant_node(node)),
            Op::Virtual | Op::Phi | Op::Boxed | Op::Checkpoint => unreachable!("{node:?} is not computed"),
            Op::VectorLoop(_) => unreachable!("the target has no vectors"),
            Op::Parameter(index) => return Some(self.stored_parameter(node, index)),
            Op::Exception => return Some(self.exception()),
            Op::Unary(unary) => return Some(self.unary(node, unary, inputs[0])),
            Op::Binary(binary) => return Some(self.binary(node, binary, inputs[0], inputs[1])),
            Op::FusedMultiplyAdd => return Some(self.fused_multiply_add(inputs)),
            Op::Compare(condition) => return Some(self.compare(condition, inputs)),
            Op::Select(condition) => return Some(self.select(condition, inputs)),
            Op::IsSubtype(display_offset) => return Some(self.is_subtype(display_offset, inputs)),
            Op::InterfaceMethods => return Some(self.interface_methods(inputs[0], inputs[1])),
            Op::Load(access) => return Some(self.load(node, access)),
            Op::Atomic(atomic, access) => return Some(self.atomic(node, atomic, access)),
            Op::Address(_) => return Some(self.address_value(node)),
            Op::New { size } => return Some(self.new_instance(node, size)),
            Op::NewArray { element_shift } => return Some(self.new_array(node, element_shift)),
            Op::NewMultiArray => return self.new_multi_array(node),
            Op::Call(_) => return self.call(node),
            Op::Runtime(call) => return self.runtime(node, call),
            Op::Leaf(call) => return self.leaf(node, call),
            Op::Store { access, barrier } => self.store(node, access, barrier),
            Op::Fence(fence) => self.fence(fence),
            Op::Lock => self.monitor(node, true),
            Op::Unlock => self.monitor(node, false),
            Op::Poll(call) => {
                self.safepoint(node, Effect::Safepoint);
                self.emit(move |e| {
                    let paths = e.slow_path(move |e| e.call_runtime(call, &[], node));
                    e.masm.poll(paths.slow);
                    e.masm.bind(paths.done);
                });
            }
            Op::Guard(condition, _) => self.guard(node, condition),
            Op::Count(offset) => self.count(offset),
            Op::CountType(offset) => self.count_type(offset, inputs[0]),
            Op::KeepAlive => self.keep_alive(inputs[0]),
            Op::SpinWait => self.emit(|e| e.masm.spin_wait()),
            Op::Jump => self.jump(),
            Op::Branch(condition) => self.branch(condition, inputs),
            Op::Switch(cases) => self.switch(cases, inputs[0]),
            // The instruction that may throw ends the block.
            Op::Catch => {}
            Op::Return => self.return_(inputs.first().copied()),
            Op::Deoptimize(_) => {
                self.exit_state(node);
                self.emit(move |e| e.deoptimize(node));
            }
            Op::Unreachable => self.emit(|e| e.masm.trap()),
        }
        None
    }

    /// The node after this one in its block, unless this one was deferred.
    pub fn following(&self, node: ir::Value) -> Option<ir::Value> {
        self.pending.get(1).copied().filter(|_| self.pending[0] == node)
    }

    /// Notes that the [following](Self::following) node has been lowered too, with this result.
    pub fn take_following(&mut self, result: Option<Value>) {
        self.pending = &self.pending[1..];
        let next = self.pending[0];
        self.output.values[next] = result.map(|result| self.best_form(next, result));
    }

    /// What holds a node's result, which for a reference may be its heap form.
    fn held(&mut self, node: ir::Value) -> Value {
        self.output.values[node].unwrap_or_else(|| {
            let value = self.first(|this| this.node(node)).expect("an input has a value");
            self.output.values[node] = Some(value);
            value
        })
    }

    /// Runs `lower`, whose instructions come before the one being built.
    pub fn first<T>(&mut self, lower: impl FnOnce(&mut Self) -> T) -> T {
        let open = std::mem::replace(&mut self.open, Open { start: self.operands.len(), ..Open::default() });
        let result = lower(self);
        self.open = open;
        result
    }

    /// Closes the instruction being built.
    pub fn emit(&mut self, code: impl Fn(&mut Emitter<M>) + 'static) {
        self.close(Some(Box::new(code)));
    }

    fn close(&mut self, code: Option<Code<M>>) {
        if self.open.effect != Effect::None || !self.open.clobbers.is_empty() {
            self.recent = Recent::default();
        }
        let program = &mut self.output.program;
        let start = program.operands.len() as u32;
        program.operands.extend(self.operands.drain(self.open.start..));
        program.instructions.push(Instruction {
            operands: start..program.operands.len() as u32,
            clobbers: std::mem::take(&mut self.open.clobbers),
            effect: std::mem::take(&mut self.open.effect),
        });
        self.output.code.push(code);
    }
}
