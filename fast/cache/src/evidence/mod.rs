//! What a compilation relied on, and checking it in another process.
//!
//! A compilation is a pure function of the answers that it got. So its code is right for any VM that gives
//! the same answers, and asking the questions again both proves that and finds the things behind its ids.

#[cfg(test)]
mod tests;

use abi::ids::{IdKind, Ids};
use abi::question::{Answer, Question, Reliance};
use abi::{ClassId, MethodId};
use bytemuck::{Pod, Zeroable};
use rustc_hash::FxHashSet;
use serde::{Deserialize, Serialize};

use crate::{ClassName, Digest};

/// A VM that can tell its classes in terms that hold in other processes.
pub trait Witness {
    fn answer(&mut self, question: &Question) -> Answer;
    /// Stands for the class file.
    fn digest(&mut self, class: ClassId) -> Digest;
    fn name(&mut self, class: ClassId) -> ClassName;
    /// The loaded class that fits the name best.
    fn class_named(&mut self, name: ClassName) -> Option<ClassId>;
}

#[derive(Serialize, Deserialize)]
enum Check<'a> {
    /// With the answer as [`print`] gives it.
    Answer(Question, &'a [u8]),
    /// A class from a profile, to which no fact leads.
    Profiled(ClassName),
}

/// A class that must be loaded before the checks can pass.
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C, packed)]
pub struct Need {
    digest: Digest,
    is_initialized: u8,
}

impl Need {
    pub fn digest(self) -> Digest {
        self.digest
    }

    pub fn is_initialized(self) -> bool {
        self.is_initialized != 0
    }
}

/// The encoded parts of an [`Evidence`].
#[derive(Default)]
pub(crate) struct Gathered {
    needs: Vec<u8>,
    ids: Vec<u8>,
    checks: Vec<u8>,
}

/// Nothing in it is decoded before it is needed.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Evidence<'a> {
    /// A [`Need`] for each class, in the order in which the checks come upon them.
    needs: &'a [u8],
    /// The compilation's id for each class, method and object, in that order too.
    ids: &'a [u8],
    checks: &'a [u8],
}

/// The first check that failed. Its ids are the witness's.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Mismatch {
    /// The answer is not known yet.
    Unknown(Question),
    Differs(Question),
    /// Another class file has taken the place of one that the code relies on.
    Changed(ClassId),
    /// A class that the code tests for is not loaded.
    Absent,
    Malformed,
}

impl Mismatch {
    /// Whether the same checks could pass later in this process.
    pub fn may_pass(&self) -> bool {
        matches!(self, Self::Unknown(_) | Self::Absent)
    }
}

/// How a compilation's ids correspond to a witness's, and what installation has to register.
#[derive(Debug, Default)]
pub struct Proof {
    /// For each kind of id, and each of the witness's ids: the compilation's.
    ids: [Vec<Option<u32>>; 3],
    /// In the compilation's ids.
    pub assumptions: Vec<(Question, Answer)>,
}

impl Proof {
    /// The compilation's id for each of the witness's.
    pub fn ids(&self, kind: IdKind) -> &[Option<u32>] {
        &self.ids[kind as usize]
    }
}

/// Whether the answer only says "not known yet", which code copes with whatever the truth is.
fn is_ignorance(answer: &Answer) -> bool {
    use Answer::*;
    match answer {
        BootClass(class)
        | ArrayClass(class)
        | ResolveClass(class)
        | SignatureClass(class)
        | FieldClass(class)
        | UniqueConcrete(class) => class.is_none(),
        Select(method) | HandleTarget(method) | MemberTarget(method) | UniqueTarget(method) => {
            method.is_none()
        }
        ResolveConstant(value) | FieldValue(value) | StableElement(value) => value.is_none(),
        ResolveField(field) => field.is_none(),
        ResolveCall(call) => call.is_none(),
        CallSiteTarget(target) => target.is_none(),
        IsInitialized(is_initialized) => !is_initialized,
        _ => false,
    }
}

fn append(bytes: &mut Vec<u8>, value: &impl Serialize) {
    *bytes = postcard::to_extend(value, std::mem::take(bytes)).expect("what is cached is plain data");
}

/// Encodes an answer, less what follows from a class's digest.
fn print(answer: &Answer, out: &mut Vec<u8>) {
    out.clear();
    match answer {
        Answer::Method(facts) => {
            let abi::question::MethodFacts {
                class,
                image: _,
                index,
                shape,
                is_privileged,
                is_substituted,
                primitive,
                dispatch,
                table_offset,
            } = &**facts;
            let primitive = primitive.map(|primitive| (primitive, shape));
            append(out, &(class, index, is_privileged, is_substituted, primitive, dispatch, table_offset));
        }
        Answer::Class(facts) => append(out, &abi::question::ClassFacts { name: Box::default(), ..**facts }),
        other => append(out, other),
    }
}

type Id = (IdKind, u32);

/// The ids in a question or an answer, in order.
fn ids_in(value: &(impl Ids + Clone)) -> Vec<Id> {
    let mut ids = Vec::new();
    value.clone().map_ids(&mut |kind, id| {
        ids.push((kind, id));
        id
    });
    ids
}

fn set<T: Copy>(table: &mut Vec<Option<T>>, index: u32, value: T) {
    table.resize(table.len().max(index as usize + 1), None);
    table[index as usize] = Some(value);
}

/// Puts a transcript's facts in an order in which each question names only what earlier answers have.
struct Gatherer<'a> {
    waiting: Vec<&'a (Question, Answer)>,
    known: FxHashSet<Id>,
    /// The methods whose own facts are yet to be asked for. Only those show that one has its old instructions.
    undescribed: FxHashSet<Id>,
    classes: Vec<ClassId>,
    initialized: FxHashSet<ClassId>,
    gathered: Gathered,
}

impl Gatherer<'_> {
    fn learn(&mut self, (kind, id): Id) {
        if self.known.insert((kind, id)) {
            append(&mut self.gathered.ids, &id);
            self.classes.extend((kind == IdKind::Class).then_some(ClassId(id)));
        }
    }

    fn ask_what_can_be(&mut self) {
        let (mut before, mut printed) = (usize::MAX, Vec::new());
        while self.waiting.len() < std::mem::replace(&mut before, self.waiting.len()) {
            for asked @ (question, answer) in std::mem::take(&mut self.waiting) {
                let describes = matches!(question, Question::Method { .. });
                let is_ready =
                    |id: &Id| self.known.contains(id) && (describes || !self.undescribed.contains(id));
                if !ids_in(question).iter().all(is_ready) {
                    self.waiting.push(asked);
                    continue;
                }
                ids_in(answer).into_iter().for_each(|id| self.learn(id));
                print(answer, &mut printed);
                append(&mut self.gathered.checks, &Check::Answer(question.clone(), &printed));
                match question {
                    Question::IsInitialized { class } => _ = self.initialized.insert(*class),
                    Question::Method { method } => _ = self.undescribed.remove(&(IdKind::Method, method.0)),
                    _ => {}
                }
            }
        }
    }
}

impl Gathered {
    /// `used` are the ids in the code and its tables. `None` if one of them cannot be found again.
    ///
    /// What is known only of a profiled class that the code never names is left out. The code is the same as
    /// in a world that has that class and no instance of it.
    pub fn of(transcript: &[(Question, Answer)], used: &[Id], witness: &mut dyn Witness) -> Option<Self> {
        let (hints, facts): (Vec<_>, Vec<_>) =
            transcript.iter().partition(|(question, _)| question.reliance() == Reliance::Hint);
        let mentioned: FxHashSet<Id> =
            facts.iter().flat_map(|(question, _)| ids_in(question)).chain(used.iter().copied()).collect();
        let matters = |(_, answer): &&(Question, Answer)| match *answer {
            Answer::SignatureClass(Some(class)) | Answer::FieldClass(Some(class)) => {
                mentioned.contains(&(IdKind::Class, class.0))
            }
            _ => !is_ignorance(answer),
        };
        let (classes, initialized, gathered) = Default::default();
        let known = FxHashSet::from_iter([(IdKind::Method, MethodId::ROOT.0)]);
        let described = facts.iter().filter(|(question, _)| matches!(question, Question::Method { .. }));
        let undescribed = described.flat_map(|(question, _)| ids_in(question)).collect();
        let waiting = facts.into_iter().filter(matters).collect();
        let mut gatherer = Gatherer { waiting, known, undescribed, classes, initialized, gathered };
        gatherer.ask_what_can_be();

        let mut profiled: Vec<Id> = hints.iter().flat_map(|(_, answer)| ids_in(answer)).collect();
        profiled.retain(|id| id.0 == IdKind::Class && mentioned.contains(id));
        profiled.sort_by_cached_key(|id| !used.contains(id));
        let mut profiled = profiled.into_iter();
        while !used.iter().all(|id| gatherer.known.contains(id)) {
            let id = profiled.find(|id| !gatherer.known.contains(id))?;
            append(&mut gatherer.gathered.checks, &Check::Profiled(witness.name(ClassId(id.1))));
            gatherer.learn(id);
            gatherer.ask_what_can_be();
        }
        for class in gatherer.classes {
            let is_initialized = gatherer.initialized.contains(&class).into();
            let need = Need { digest: witness.digest(class), is_initialized };
            gatherer.gathered.needs.extend(bytemuck::bytes_of(&need));
        }
        Some(gatherer.gathered)
    }

    pub fn evidence(&self) -> Evidence<'_> {
        Evidence { needs: &self.needs, ids: &self.ids, checks: &self.checks }
    }
}

/// Pairs a witness's ids with a compilation's, one to one.
struct Pairing<'a> {
    proof: Proof,
    /// The inverse of the proof's.
    witnessed: [Vec<Option<u32>>; 3],
    unpaired: &'a [u8],
    /// The witness's classes that have been paired, and whose digests are yet to be compared.
    new_classes: Vec<ClassId>,
}

impl Pairing<'_> {
    /// No compilation has this many ids of a kind.
    const MOST_IDS: u32 = 1 << 20;

    fn pair(&mut self, kind: IdKind, witnessed: u32, compiled: u32) {
        set(&mut self.proof.ids[kind as usize], witnessed, compiled);
        set(&mut self.witnessed[kind as usize], compiled, witnessed);
    }

    /// The compilation's id for the witness's. One that is new gets the id that was new at this point.
    fn compiled(&mut self, kind: IdKind, witnessed: u32) -> Option<u32> {
        if let Some(&Some(compiled)) = self.proof.ids[kind as usize].get(witnessed as usize) {
            return Some(compiled);
        }
        let compiled;
        (compiled, self.unpaired) = postcard::take_from_bytes(self.unpaired).ok()?;
        (compiled < Self::MOST_IDS && self.witnessed(kind, compiled).is_none()).then_some(())?;
        self.pair(kind, witnessed, compiled);
        self.new_classes.extend((kind == IdKind::Class).then_some(ClassId(witnessed)));
        Some(compiled)
    }

    fn witnessed(&self, kind: IdKind, compiled: u32) -> Option<u32> {
        *self.witnessed[kind as usize].get(compiled as usize)?
    }
}

/// Whether `map` has an id for each of the value's.
fn translate(value: &mut impl Ids, mut map: impl FnMut(IdKind, u32) -> Option<u32>) -> bool {
    let mut is_whole = true;
    value.map_ids(&mut |kind, id| {
        map(kind, id).unwrap_or_else(|| {
            is_whole = false;
            id
        })
    });
    is_whole
}

impl<'a> Evidence<'a> {
    /// Looking at these first is much cheaper than a [`check`](Self::check) that fails.
    pub fn needs(&self) -> &'a [Need] {
        bytemuck::try_cast_slice(self.needs).unwrap_or_default()
    }

    /// Puts the questions to a witness whose root is the compiled method.
    pub fn check(&self, witness: &mut dyn Witness) -> Result<Proof, Mismatch> {
        let (proof, witnessed, new_classes) = Default::default();
        let mut pairing = Pairing { proof, witnessed, unpaired: self.ids, new_classes };
        pairing.pair(IdKind::Method, MethodId::ROOT.0, MethodId::ROOT.0);
        let (mut checks, mut needs, mut printed) = (self.checks, self.needs().iter(), Vec::new());
        while !checks.is_empty() {
            let check;
            (check, checks) = postcard::take_from_bytes(checks).map_err(|_| Mismatch::Malformed)?;
            match check {
                Check::Profiled(name) => {
                    let class = witness.class_named(name).ok_or(Mismatch::Absent)?;
                    pairing.compiled(IdKind::Class, class.0).ok_or(Mismatch::Malformed)?;
                    // The code has this class under another id already, and takes the two to be different.
                    if pairing.new_classes.is_empty() {
                        return Err(Mismatch::Absent);
                    }
                }
                Check::Answer(mut question, expected) => {
                    let assumed = (question.reliance() == Reliance::Assumption).then(|| question.clone());
                    if !translate(&mut question, |kind, id| pairing.witnessed(kind, id)) {
                        return Err(Mismatch::Malformed);
                    }
                    let mut answer = witness.answer(&question);
                    if is_ignorance(&answer) {
                        return Err(Mismatch::Unknown(question));
                    }
                    let is_paired = translate(&mut answer, |kind, id| pairing.compiled(kind, id));
                    print(&answer, &mut printed);
                    if !is_paired || printed != expected {
                        return Err(Mismatch::Differs(question));
                    }
                    pairing.proof.assumptions.extend(assumed.map(|question| (question, answer)));
                }
            }
            // Later questions name the instructions and constants of these classes.
            for class in pairing.new_classes.drain(..) {
                if needs.next().ok_or(Mismatch::Malformed)?.digest() != witness.digest(class) {
                    return Err(Mismatch::Changed(class));
                }
            }
        }
        Ok(pairing.proof)
    }
}
