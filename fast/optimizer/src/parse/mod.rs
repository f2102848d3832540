//! Bytecode to SSA, by abstract interpretation. Callees are inlined as they are met, so that what is known
//! of arguments flows in and what is known of results flows out.

mod arithmetic;
mod arrays;
mod boxes;
mod branches;
mod budget;
mod calls;
mod casts;
mod checks;
mod dispatch;
mod entry;
mod exceptions;
mod fields;
mod frame;
mod inlining;
mod instructions;
mod intrinsics;
mod merges;
mod objects;
mod profiles;
mod reach;
mod route;
mod unit;
mod unlinked;

use std::rc::Rc;

use abi::profile::ProfileLayout;
use abi::question::Oracle;
use abi::{Kind, MethodId, Target};
use ir::{Access, Alias, Entry, Graph, Op, Storage, Value};
use policy::Policy;
use policy::recompilation::Overflow;
use policy::strategy::Gate;
use rustc_hash::FxHashMap;

use self::budget::Budget;
use self::frame::Frame;
pub use self::inlining::is_forced;
pub use self::reach::{reached, reached_size};
use self::route::Route;
pub use self::unit::Name;
use self::unit::Unit;
use crate::fold::Folder;
use crate::scratch::Scratch;
use crate::{Call, Compiled, Request};

/// Control does not go on from here: the current block has ended, or was handed over to a merge.
#[derive(Clone, Copy, Debug)]
struct Ended;

type Step<T = ()> = Result<T, Ended>;

/// What stays the same when a method is parsed again with other inlining priorities.
pub struct Context<'a> {
    target: Target,
    policy: &'a Policy,
    request: &'a Request,
    units: FxHashMap<MethodId, (Rc<Unit>, Rc<Route>)>,
    /// Of the callees that have been weighed.
    reached_sizes: FxHashMap<MethodId, u32>,
    /// Calls of less priority than this are not inlined, to leave room for the others.
    least_priority: f32,
    rounds: u32,
    /// R46: the bytes that the last round has inlined, and the attempts that were given up before it.
    overflow: Overflow,
    /// R46: the bytes that a round may inline, of whatever kind.
    allowance: u32,
    pub scratch: Scratch,
    /// S9: the whole compilation's.
    pub gate: Gate,
    /// This round's, if an account is kept.
    pub calls: Option<Vec<Call>>,
}

impl<'a> Context<'a> {
    pub fn new(target: Target, policy: &'a Policy, request: &'a Request) -> Self {
        let gate = Gate::new(&policy.settings);
        let (units, reached_sizes) = Default::default();
        Self {
            target,
            policy,
            request,
            units,
            reached_sizes,
            least_priority: 0.0,
            rounds: 0,
            overflow: Overflow { inlined: 0, retries: 0 },
            allowance: u32::MAX,
            scratch: Scratch::new(policy.settings.tiers.scratch_space_limit),
            gate,
            calls: None,
        }
    }

    /// R46: the last round has taken too much memory. `None` if no other can take less.
    pub fn inline_less(&mut self, subject: &str) -> Option<()> {
        self.allowance = self.policy.decide(subject, &self.overflow)?;
        self.overflow.retries += 1;
        Some(())
    }

    /// `None` asks for another round: calls that came early used up the room of more important ones.
    pub fn parse<'o>(&mut self, oracle: &'o mut dyn Oracle) -> Option<Compiled<Folder<'o>>> {
        (self.overflow.inlined, self.scratch.live_values) = (0, 0);
        let entry = match self.request.loop_entry {
            Some(_) => Entry::Loop,
            None => Entry::Call(oracle.method(MethodId::ROOT).shape.clone()),
        };
        let mut parser = Parser {
            folder: Folder::new(Graph::with_capacity(entry, 256), oracle),
            frames: Vec::new(),
            budget: Budget::default(),
            layout: self.request.profiling.then(ProfileLayout::default),
            counted_test: None,
            safepoints: 0,
            context: self,
        };
        parser.parse_root();
        let Parser { folder, budget, layout, .. } = parser;
        self.rounds += 1;
        if let Some(priority) = budget.better_cutoff(self.policy, self.request.level, self.rounds) {
            self.least_priority = priority;
            return None;
        }
        Some(Compiled { body: folder, profile: layout, inlined: budget.inlined, field_uses: Vec::new() })
    }
}

struct Parser<'p, 'a, 'o> {
    context: &'p mut Context<'a>,
    folder: Folder<'o>,
    /// The method being compiled, then the callees being inlined.
    frames: Vec<Frame>,
    budget: Budget,
    /// Set if the body is to fill a profile.
    layout: Option<ProfileLayout>,
    /// The latest test of a guarded method handle, and how often it holds.
    counted_test: Option<(Value, f32)>,
    /// How many calls and allocations have been parsed.
    safepoints: u32,
}

impl Parser<'_, '_, '_> {
    fn frame(&self) -> &Frame {
        self.frames.last().expect("a method is being parsed")
    }

    fn frame_mut(&mut self) -> &mut Frame {
        self.frames.last_mut().expect("a method is being parsed")
    }

    fn frame_and_graph(&mut self) -> (&mut Frame, &mut Graph) {
        (self.frames.last_mut().expect("a method is being parsed"), &mut self.folder.graph)
    }

    fn unit(&self) -> Rc<Unit> {
        self.frame().unit.clone()
    }

    fn oracle(&mut self) -> &mut dyn Oracle {
        self.folder.oracle
    }

    fn analyze(&mut self, method: MethodId) -> (Rc<Unit>, Rc<Route>) {
        let analysis = self.context.units.entry(method).or_insert_with(|| {
            let unit = Unit::new(method, self.folder.oracle);
            let route = Route::from_entry(&unit);
            (Rc::new(unit), Rc::new(route))
        });
        analysis.clone()
    }

    fn push(&mut self, value: Value) {
        let kind = self.folder.graph.kind(value);
        self.frame_mut().push(kind, value);
    }

    fn pop(&mut self, kind: Kind) -> Value {
        self.frame_mut().pop(kind)
    }

    /// Estimated runs of the current block per entry of the body.
    fn frequency(&self) -> f32 {
        self.folder.graph[self.folder.block()].frequency
    }

    fn load(&mut self, access: Access, address: &[Value]) -> Value {
        self.folder.add(Op::Load(access), access.storage.kind(), address)
    }

    /// Loads data of the VM that never changes.
    fn load_fixed(&mut self, storage: Storage, base: Value, offset: i32) -> Value {
        self.load(Access::at(storage, offset, Alias::Fixed), &[base])
    }

    /// `operands` are the address and then the value.
    fn store(&mut self, access: Access, operands: &[Value]) {
        let barrier = access.storage == Storage::Reference;
        self.folder.append(Op::Store { access, barrier }, None, operands, None);
    }

    fn class_word_of(&mut self, object: Value) -> Value {
        self.load(Access::at(Storage::I32, abi::object::CLASS, Alias::ClassWord), &[object])
    }
}
