//! Puts the emitted sequences into litmus tests, and asks the architecture's memory model whether an outcome
//! that Java forbids can happen (A4, A25 to A27).

use abi::{Isa, Target};
use model::atomics::{Operation, Order, Width};
use model::memory::{self, Architecture, Fence, Instruction, Location};

use super::form::{self, Base, Form};
use super::listing::{BARRIER, Listing};

const X: Location = 0;
const Y: Location = 1;
/// No location ever holds it.
const NEVER: u64 = 7;

#[derive(Clone, Copy, Debug, PartialEq)]
enum Action {
    Load(Order),
    Store(Order),
    Atomic(Operation, Width, Order),
    /// A fence alone; a volatile one is full.
    Fence(Order),
}

impl Action {
    fn all() -> Vec<Self> {
        let atomics = Form::all().into_iter().filter(|form| form.base == Base::Field);
        let atomics = atomics.map(|form| Self::Atomic(form.operation, form.width, form.order));
        let loads = [Order::Plain, Order::Acquire, Order::Volatile].map(Self::Load);
        let stores = [Order::Plain, Order::Release, Order::Volatile].map(Self::Store);
        let fences = [Order::Acquire, Order::Release, Order::Volatile].map(Self::Fence);
        atomics.chain(loads).chain(stores).chain(fences).collect()
    }

    fn order(self) -> Order {
        let (Self::Load(order) | Self::Store(order) | Self::Atomic(.., order) | Self::Fence(order)) = self;
        order
    }

    fn text(self) -> String {
        let node = match self {
            Self::Atomic(operation, width, order) => {
                return Form { operation, width, order, base: Base::Field }.text();
            }
            Self::Load(order) => format!("v1 Int = Load I32 Unknown 16 {order:?} (v0)\nReturn (v1)"),
            Self::Store(order) => format!("Store I32 Unknown 16 {order:?} (v0 1)\nReturn (0)"),
            Self::Fence(Order::Volatile) => "Fence Full\nReturn (0)".into(),
            Self::Fence(order) => format!("Fence {order:?}\nReturn (0)"),
        };
        format!("call (Reference) Int\nb0:\nv0 Reference = Parameter 0\n{node}")
    }
}

/// An action at a location. Whatever it reads goes to the register of the same number.
#[derive(Clone, Copy, Debug)]
struct Step {
    action: Action,
    at: Location,
    /// An atomic operation expects this, and any action that stores leaves one more.
    expected: u64,
}

const fn step(action: Action, at: Location) -> Step {
    Step { action, at, expected: 0 }
}

/// The model's instructions for a path through emitted code.
fn lift(path: &[&str], Step { at, expected, .. }: Step) -> Result<Vec<Instruction>, String> {
    let mut instructions = Vec::new();
    let mut path = path;
    while let [first, rest @ ..] = path {
        let atomic = Instruction::CompareAndExchange { witness: at, at, expected, new: expected + 1 };
        let (instruction, rest) = match (*first, rest) {
            (
                "lwarx" | "ldarx",
                ["branch", "stwcx." | "stdcx.", "branch", rest @ ..] | ["branch", rest @ ..],
            )
            | ("lock cmpxchg", rest) => (Some(atomic), rest),
            ("load", _) => (Some(Instruction::Load(at, at)), rest),
            ("store", _) => (Some(Instruction::Store(at, expected + 1)), rest),
            ("sync" | "mfence" | "lock add", _) => (Some(Instruction::Fence(Fence::Full)), rest),
            ("lwsync", _) => (Some(Instruction::Fence(Fence::Light)), rest),
            ("isync", _) => (Some(Instruction::Fence(Fence::Instruction)), rest),
            ("branch", _) => (Some(Instruction::BranchOn(at)), rest),
            (BARRIER, _) => (None, rest),
            (other, _) => return Err(format!("the memory models do not know {other}")),
        };
        instructions.extend(instruction);
        path = rest;
    }
    Ok(instructions)
}

struct Judge<'a> {
    isa: Isa,
    listings: Vec<(Action, Listing)>,
    count: &'a mut dyn FnMut(&str),
}

impl Judge<'_> {
    fn instructions(&self, step: Step) -> Result<Vec<Instruction>, String> {
        let (_, listing) =
            self.listings.iter().find(|it| it.0 == step.action).expect("every action is compiled");
        lift(&listing.path(step.expected != NEVER), step)
    }

    /// `reads` is the outcome in question: a thread, a location, and the value that it read there.
    fn test(
        &mut self,
        name: &str,
        threads: &[&[Step]],
        reads: &[(usize, Location, u64)],
        is_forbidden: bool,
    ) -> Result<(), String> {
        let mut lifted = vec![Vec::new(); threads.len()];
        for (steps, instructions) in threads.iter().zip(&mut lifted) {
            for &step in *steps {
                instructions.extend(self.instructions(step)?);
            }
        }
        let architecture = if self.isa == Isa::X64 { Architecture::X64 } else { Architecture::Power };
        let happens = memory::outcomes(architecture, &lifted).iter().any(|outcome| {
            reads.iter().all(|(thread, at, value)| outcome.registers[*thread].get(at) == Some(value))
        });
        if happens && is_forbidden {
            return Err(format!(
                "A4: {name} is reordered with {threads:#?}\nwhich is emitted as {lifted:#?}"
            ));
        }
        let verdict = match (is_forbidden, happens) {
            (true, _) => "ordered, as required",
            (_, true) => "reordered, as allowed",
            _ => "ordered, beyond need",
        };
        (self.count)(&format!("{name} {verdict}"));
        Ok(())
    }
}

pub fn check(target: Target, count: &mut impl FnMut(&str)) -> Result<(), String> {
    let actions = Action::all();
    let codes: Vec<_> = actions.iter().map(|action| form::compile(target, &action.text())).collect();
    let listings = actions.iter().copied().zip(Listing::of_each(target.isa(), &codes)?).collect();
    let mut judge = Judge { isa: target.isa(), listings, count };
    let (load, store) = (Action::Load(Order::Plain), Action::Store(Order::Plain));
    let is_atomic = |action: &Action| matches!(action, Action::Atomic(..));
    let writers = actions.iter().copied().filter(|it| is_atomic(it) || matches!(it, Action::Store(_)));
    let readers = actions.iter().copied().filter(|it| is_atomic(it) || matches!(it, Action::Load(_)));

    // An atomic operation reads a 1 by replacing it, and anything by failing.
    let pairs = writers.flat_map(|writer| readers.clone().map(move |reader| (writer, reader)));
    for (writer, reader) in pairs.filter(|&pair| is_of_one_width(pair)) {
        let is_paired = writer.order().write_releases() && reader.order().read_acquires();
        let is_volatile = writer.order() == Order::Volatile && reader.order() == Order::Volatile;
        let (write, read) = (|at| step(writer, at), |at| Step { action: reader, at, expected: NEVER });
        for flag in [read(Y), Step { expected: 1, ..read(Y) }] {
            let threads: [&[Step]; 2] = [&[step(store, X), write(Y)], &[flag, step(load, X)]];
            judge.test("MP", &threads, &[(1, Y, 1), (1, X, 0)], is_paired)?;
        }
        judge.test(
            "LB",
            &[&[step(load, X), write(Y)], &[read(Y), step(store, X)]],
            &[(0, X, 1), (1, Y, 1)],
            is_paired,
        )?;
        judge.test(
            "SB",
            &[&[write(X), read(Y)], &[write(Y), read(X)]],
            &[(0, Y, 0), (1, X, 0)],
            is_volatile,
        )?;
        let threads: [&[Step]; 3] =
            [&[step(store, X)], &[step(load, X), write(Y)], &[read(Y), step(load, X)]];
        judge.test("WRC", &threads, &[(1, X, 1), (2, Y, 1), (2, X, 0)], is_paired)?;
        let threads: [&[Step]; 4] = [&[write(X)], &[write(Y)], &[read(X), read(Y)], &[read(Y), read(X)]];
        judge.test("IRIW", &threads, &[(2, X, 1), (2, Y, 0), (3, Y, 1), (3, X, 0)], is_volatile)?;
    }

    let [acquire, release, full] =
        [Order::Acquire, Order::Release, Order::Volatile].map(|it| step(Action::Fence(it), X));
    let threads: [&[Step]; 2] =
        [&[step(store, X), release, step(store, Y)], &[step(load, Y), acquire, step(load, X)]];
    judge.test("MP with fences", &threads, &[(1, Y, 1), (1, X, 0)], true)?;
    let threads: [&[Step]; 2] =
        [&[step(store, X), full, step(load, Y)], &[step(store, Y), full, step(load, X)]];
    judge.test("SB with fences", &threads, &[(0, Y, 0), (1, X, 0)], true)
}

fn is_of_one_width(pair: (Action, Action)) -> bool {
    !matches!(pair, (Action::Atomic(_, one, _), Action::Atomic(_, other, _)) if one != other)
}
