//! Puts pieces of traces into litmus tests. A piece that must acquire is paired with every distinct piece that
//! must release, of whichever tier, and so on.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use model::memory::Instruction::{self, *};
use model::memory::{self, Architecture, Location, Outcome};

use super::machine::{self, Run};
use super::trace::{Kind, Step};

const X: Location = 0;
const Y: Location = 1;
/// No location ever holds it.
const NEVER: u64 = 7;
/// How the runtime's Rust publishes: a store with release order.
const PUBLICATION: [Instruction; 3] = [Store(X, 1), Fence(memory::Fence::Light), Store(Y, 1)];

/// Offsets in a run's own memory.
pub type Place = Range<u32>;

/// What a run owes to other threads. The program's stores to `machine::MARKS` stand for its other accesses.
#[derive(Clone, Debug, PartialEq)]
pub enum Duty {
    /// The first read of the place precedes what comes after the next mark.
    Acquires(Place),
    /// The last write follows what came before the previous mark.
    Releases(Place),
    /// Both, as far as it reads and writes, and all such accesses are in one order.
    Volatile(Place),
    /// Whoever reads the next mark, and comes to the place by that address, sees the write.
    Publishes(Place),
    /// Having read the first place, the code finds in the second what the runtime stored there before.
    Follows(Place, Place),
    /// The write dirties its card, and a collector that has stopped the thread sees that.
    MarksCard(Place),
    AcquireFence,
    ReleaseFence,
    FullFence,
}

/// The steps from one mark to the next, and the addresses that they are about.
#[derive(Clone)]
struct Piece {
    steps: Vec<Step>,
    addresses: Range<u64>,
}

fn touches(step: &Step, addresses: &Range<u64>) -> Option<Kind> {
    match step {
        Step::Access { kind, address, .. } if addresses.contains(address) => Some(*kind),
        _ => None,
    }
}

/// The model's instructions for the fences, and for the accesses to the `watched` addresses. An atomic update
/// that succeeded turns `old` into `new`. A register's number is its location plus a multiple of 2.
fn lift(steps: &[Step], watched: &[(&Range<u64>, Location)], [old, new]: [u64; 2]) -> Vec<Instruction> {
    let (mut lifted, mut registers) = (Vec::new(), BTreeMap::new());
    for (position, step) in steps.iter().enumerate() {
        let known = |sources: &BTreeSet<usize>| {
            Vec::from_iter(sources.iter().filter_map(|it| registers.get(it).copied()))
        };
        match step {
            Step::Fence(fence, _) => lifted.push(Fence(*fence)),
            Step::Branch(sources) => lifted.extend(known(sources).into_iter().map(BranchOn)),
            Step::Access { kind, number, address, address_from } => {
                let Some(&(addresses, at)) = watched.iter().find(|it| it.0.contains(address)) else {
                    continue;
                };
                let register = at + 2 * registers.len();
                let access = match (kind, &steps[position + 1..]) {
                    (Kind::Load, _) => Load(register, at),
                    (Kind::Store, _) => Store(at, new),
                    // It went with its reservation.
                    (Kind::StoreConditional, _) => continue,
                    (Kind::Reserve, [Step::Branch(tested), next, ..]) if tested.contains(number) => {
                        let stores = touches(next, addresses) == Some(Kind::StoreConditional);
                        CompareAndExchange {
                            witness: register,
                            at,
                            expected: if stores { old } else { NEVER },
                            new,
                        }
                    }
                    (
                        Kind::Reserve,
                        [Step::Access { kind: Kind::StoreConditional, .. }, Step::Branch(_), ..],
                    ) => Exchange { old: register, at, new },
                    (Kind::Reserve, _) => panic!("A26: a reservation loop has something inside"),
                };
                lifted.extend(known(address_from).into_iter().map(AddressFrom).chain([access]));
                if *kind != Kind::Store {
                    registers.insert(*number, register);
                }
            }
        }
    }
    lifted.dedup_by(|a, b| matches!(a, BranchOn(_)) && a == b);
    lifted
}

impl Piece {
    fn has(&self, kinds: [Kind; 2]) -> bool {
        self.steps.iter().filter_map(|step| touches(step, &self.addresses)).any(|kind| kinds.contains(&kind))
    }

    fn reads(&self) -> bool {
        self.has([Kind::Load, Kind::Reserve])
    }

    fn writes(&self) -> bool {
        self.has([Kind::Store, Kind::StoreConditional])
    }

    /// If it is an update, it puts back the `value` that it is to read.
    fn read(&self, at: Location, value: u64) -> Vec<Instruction> {
        lift(&self.steps, &[(&self.addresses, at)], [value; 2])
    }

    /// Replaces 0 by 1. What an update reads goes to a register that no test looks at.
    fn write(&self, at: Location) -> Vec<Instruction> {
        let mut lifted = lift(&self.steps, &[(&self.addresses, at)], [0, 1]);
        for instruction in &mut lifted {
            if let CompareAndExchange { witness: register, .. }
            | Exchange { old: register, .. }
            | BranchOn(register) = instruction
            {
                *register += NEVER as usize * 2;
            }
        }
        lifted
    }
}

/// One piece of each distinct shape.
#[derive(Default)]
struct Partners(Vec<Piece>);

impl Partners {
    fn add(&mut self, piece: &Piece) {
        if self.0.iter().all(|other| other.write(Y) != piece.write(Y)) {
            self.0.push(piece.clone());
        }
    }

    /// The first that is no update.
    fn simplest(&self) -> &Piece {
        self.0.iter().find(|piece| piece.reads() != piece.writes()).expect("a volatile field is accessed")
    }
}

#[derive(Default)]
pub struct Judge {
    acquirers: Partners,
    releasers: Partners,
    volatile_readers: Partners,
    volatile_writers: Partners,
    outcomes: std::cell::RefCell<BTreeMap<Vec<Vec<Instruction>>, BTreeSet<Outcome>>>,
}

/// The pieces that touch a place.
fn pieces(run: &Run, steps: &[Step], place: &Place) -> Vec<Piece> {
    let (marks, addresses) = (run.addresses(&machine::MARKS), run.addresses(place));
    let between = steps.split(|step| touches(step, &marks).is_some());
    let touching = between.filter(|steps| steps.iter().any(|step| touches(step, &addresses).is_some()));
    let pieces =
        Vec::from_iter(touching.map(|steps| Piece { steps: steps.into(), addresses: addresses.clone() }));
    assert!(!pieces.is_empty(), "{} never comes to {place:?}", run.name);
    pieces
}

fn subject(run: &Run, steps: &[Step], duty: &Duty) -> Option<Piece> {
    match duty {
        Duty::Acquires(place) | Duty::Volatile(place) => Some(pieces(run, steps, place).remove(0)),
        Duty::Releases(place) | Duty::Publishes(place) | Duty::MarksCard(place) => {
            pieces(run, steps, place).pop()
        }
        _ => None,
    }
}

fn join(parts: &[&[Instruction]]) -> Vec<Instruction> {
    parts.concat()
}

impl Judge {
    pub fn new(runs: &[Run]) -> Self {
        let mut judge = Self::default();
        for (run, duty) in runs.iter().flat_map(|run| run.duties.iter().map(move |duty| (run, duty))) {
            let Some(piece) = subject(run, &run.steps, duty) else { continue };
            let is_volatile = matches!(duty, Duty::Volatile(_));
            for (partners, belongs) in [
                (&mut judge.acquirers, matches!(duty, Duty::Acquires(_)) || is_volatile && piece.reads()),
                (&mut judge.releasers, matches!(duty, Duty::Releases(_)) || is_volatile && piece.writes()),
                (&mut judge.volatile_readers, is_volatile && piece.reads()),
                (&mut judge.volatile_writers, is_volatile && piece.writes()),
            ] {
                if belongs {
                    partners.add(&piece);
                }
            }
        }
        judge
    }

    /// The first duty that `steps`, as the run's trace, fail in, and the litmus test that shows it.
    pub fn breach(&self, run: &Run, steps: &[Step]) -> Option<(Duty, &'static str)> {
        run.duties.iter().find_map(|duty| Some((duty.clone(), self.check(run, steps, duty).err()?)))
    }

    fn check(&self, run: &Run, steps: &[Step], duty: &Duty) -> Verdict {
        let fences = &lift(steps, &[], [0; 2])[..];
        match (duty, subject(run, steps, duty)) {
            (Duty::Acquires(_), Some(piece)) => self.acquires(&piece),
            (Duty::Releases(_), Some(piece)) => self.releases(&piece),
            (Duty::Volatile(_), Some(piece)) => self.is_volatile(&piece),
            (Duty::Publishes(_), Some(piece)) => {
                let reader = vec![Load(Y, Y), AddressFrom(Y), Load(X, X)];
                self.passes_message(join(&[&piece.write(X), &[Store(Y, 1)]]), reader)
            }
            (Duty::MarksCard(place), Some(piece)) => {
                let card = run.card(place);
                let marking = Piece { addresses: card..card + 1, ..piece }.write(X);
                let collector = vec![Load(Y, Y), Fence(memory::Fence::Light), Load(X, X)];
                self.passes_message(join(&[&marking, &PUBLICATION[1..]]), collector)
            }
            (Duty::Follows(first, second), _) => {
                assert!([first, second].iter().all(|place| pieces(run, steps, place)[0].reads()));
                let watched = [(&run.addresses(first), Y), (&run.addresses(second), X)];
                self.passes_message(PUBLICATION.into(), lift(steps, &watched, [0; 2]))
            }
            (Duty::AcquireFence, _) => {
                self.passes_message(PUBLICATION.into(), join(&[&[Load(Y, Y)], fences, &[Load(X, X)]]))
            }
            (Duty::ReleaseFence, _) => {
                let reader = vec![Load(Y, Y), AddressFrom(Y), Load(X, X)];
                self.passes_message(join(&[&[Store(X, 1)], fences, &[Store(Y, 1)]]), reader)
            }
            _ => {
                let threads = [(X, Y), (Y, X)].map(|(a, b)| join(&[&[Store(a, 1)], fences, &[Load(b, b)]]));
                self.forbid("SB", &threads, &[(0, Y, 0), (1, X, 0)], None)
            }
        }
    }

    /// Fails if each thread of `reads` can read that value at that location, with `Y` ending as `last`.
    fn forbid(
        &self,
        name: &'static str,
        threads: &[Vec<Instruction>],
        reads: &[(usize, Location, u64)],
        last: Option<u64>,
    ) -> Verdict {
        let mut known = self.outcomes.borrow_mut();
        let outcomes =
            known.entry(threads.into()).or_insert_with(|| memory::outcomes(Architecture::Power, threads));
        let is_witness = |register: usize| register >= NEVER as usize * 2;
        let happens = outcomes.iter().any(|outcome| {
            let has_read = |&(thread, at, value): &(usize, Location, u64)| {
                let mut registers = outcome.registers[thread].iter();
                registers
                    .any(|(&register, &found)| !is_witness(register) && register % 2 == at && found == value)
            };
            let have_stored =
                outcome.registers.iter().flatten().all(|(&it, &found)| !is_witness(it) || found == 0);
            have_stored && reads.iter().all(has_read) && last.is_none_or(|last| outcome.memory[&Y] == last)
        });
        if happens { Err(name) } else { Ok(()) }
    }

    fn passes_message(&self, writer: Vec<Instruction>, reader: Vec<Instruction>) -> Verdict {
        self.forbid("MP", &[writer, reader], &[(1, Y, 1), (1, X, 0)], None)
    }

    fn synchronizes(&self, releaser: &Piece, acquirer: &Piece) -> Verdict {
        let (release, acquire) = (releaser.write(Y), acquirer.read(Y, 1));
        let [store_first, load_first] = [Store(X, 1), Load(X, X)].map(|plain| join(&[&[plain], &release]));
        let [store_last, load_last] = [Store(X, 1), Load(X, X)].map(|plain| join(&[&acquire, &[plain]]));
        self.passes_message(store_first, load_last.clone())?;
        self.forbid("LB", &[load_first.clone(), store_last], &[(0, X, 1), (1, Y, 1)], None)?;
        self.forbid(
            "WRC",
            &[vec![Store(X, 1)], load_first, load_last],
            &[(1, X, 1), (2, Y, 1), (2, X, 0)],
            None,
        )
    }

    fn acquires(&self, piece: &Piece) -> Verdict {
        self.releasers.0.iter().try_for_each(|releaser| self.synchronizes(releaser, piece))
    }

    fn releases(&self, piece: &Piece) -> Verdict {
        self.acquirers.0.iter().try_for_each(|acquirer| self.synchronizes(piece, acquirer))
    }

    fn buffers_no_store(&self, writer: &Piece, reader: &Piece) -> Verdict {
        let threads = [(X, Y), (Y, X)].map(|(a, b)| join(&[&writer.write(a), &reader.read(b, 0)]));
        self.forbid("SB", &threads, &[(0, Y, 0), (1, X, 0)], None)
    }

    fn is_volatile(&self, piece: &Piece) -> Verdict {
        let (load, store) = (self.volatile_readers.simplest(), self.volatile_writers.simplest());
        if piece.reads() {
            self.acquires(piece)?;
            self.volatile_writers.0.iter().try_for_each(|writer| self.buffers_no_store(writer, piece))?;
            let [a, b] = [(X, Y), (Y, X)].map(|(a, b)| join(&[&load.read(a, 1), &piece.read(b, 0)]));
            let reads = [(2, X, 1), (2, Y, 0), (3, Y, 1), (3, X, 0)];
            self.forbid("IRIW", &[store.write(X), store.write(Y), a, b], &reads, None)?;
        }
        if piece.writes() {
            self.releases(piece)?;
            self.volatile_readers.0.iter().try_for_each(|reader| self.buffers_no_store(piece, reader))?;
            let overwrite = lift(&store.steps, &[(&store.addresses, Y)], [0, 2]);
            let threads = [join(&[&store.write(X), &piece.write(Y)]), join(&[&overwrite, &load.read(X, 0)])];
            self.forbid("R", &threads, &[(1, X, 0)], Some(2))?;
        }
        Ok(())
    }
}

/// The name of a litmus test whose forbidden outcome can happen.
type Verdict = Result<(), &'static str>;
