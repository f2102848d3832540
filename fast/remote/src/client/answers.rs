//! One compilation's answers. A round trip costs as much as dozens of answers, so each reply also has those
//! that the optimizer is likely to want next. A wrong guess costs only time.

use std::sync::Arc;

use abi::ids::{IdKind, Ids};
use abi::link::Dispatch;
use abi::profile::{MethodProfile, Observed};
use abi::question::{Answer, FieldFacts, MethodFacts, Oracle, Question, Relay};
use abi::{BasicType, ClassId, MethodId, ObjectId};
use classfile::bytecode::{self, Instruction};
use classfile::descriptor;
use policy::Settings;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::Renumbering;

/// A reply with this many answers looks into no more callees.
const ENOUGH: usize = 400;

pub struct Answers<'a> {
    oracle: &'a mut dyn Oracle,
    given: Vec<(Question, Answer)>,
    places: FxHashMap<Question, usize>,
    mentioned: FxHashSet<(IdKind, u32)>,
    /// How many of `given` are in earlier replies.
    sent: usize,
    /// A callee of this many bytes is taken to be inlined.
    small_size: usize,
}

impl<'a> Answers<'a> {
    pub fn new(oracle: &'a mut dyn Oracle, settings: &Settings) -> Self {
        let mentioned = FxHashSet::from_iter([(IdKind::Method, MethodId::ROOT.0)]);
        let small_size = settings.inlining.ordinary_size as usize;
        Self { oracle, given: Vec::new(), places: FxHashMap::default(), mentioned, sent: 0, small_size }
    }

    pub fn count(&self) -> usize {
        self.given.len()
    }

    /// The next reply. `None` if the question has been answered, or is about nothing that was mentioned.
    pub fn respond(&mut self, mut question: Question) -> Option<&[(Question, Answer)]> {
        let mut makes_sense = !self.places.contains_key(&question);
        question.map_ids(&mut |kind, id| {
            makes_sense &= self.mentioned.contains(&(kind, id));
            id
        });
        makes_sense.then_some(())?;
        self.sent = self.given.len();
        self.answer(question);
        let mut next = self.sent;
        while let Some((question, answer)) = self.given.get(next).cloned() {
            self.follow_up(question, answer);
            next += 1;
        }
        Some(&self.given[self.sent..])
    }

    /// The transcript of a compiler that has asked for these alone, and its ids.
    pub fn select(self, used: &[u32]) -> Option<(Vec<(Question, Answer)>, Renumbering)> {
        let (mut given, mut ids) = (Vec::from_iter(self.given.into_iter().map(Some)), Renumbering::new());
        let transcript = used.iter().map(|&place| {
            let (mut question, mut answer) = given.get_mut(place as usize)?.take()?;
            ids.renumber(&mut question);
            ids.renumber(&mut answer);
            Some((question, answer))
        });
        Some((transcript.collect::<Option<_>>()?, ids))
    }

    fn answer(&mut self, question: Question) -> Answer {
        let place = *self.places.entry(question).or_insert_with_key(|question| {
            self.given.push((question.clone(), question.ask(self.oracle)));
            self.given.len() - 1
        });
        self.given[place].1.clone()
    }

    /// An oracle whose answers go into the reply.
    fn offer(&mut self) -> impl Oracle {
        Relay(|question| self.answer(question))
    }

    fn follow_up(&mut self, question: Question, mut answer: Answer) {
        answer.map_ids(&mut |kind, id| {
            if self.mentioned.insert((kind, id)) {
                self.introduce(kind, id);
            }
            id
        });
        match (question, answer) {
            (Question::Profile { method }, Answer::Profile(profile)) => self.open(method, profile),
            (Question::Method { method }, Answer::Method(facts)) => self.size_up(method, &facts),
            (_, Answer::ResolveField(Some(field))) => self.read(field),
            (_, Answer::ResolveCall(Some(call))) if call.dispatch != Dispatch::Direct => {
                self.offer().unique_target(call.named_class, call.method);
            }
            _ => {}
        }
    }

    fn introduce(&mut self, kind: IdKind, id: u32) {
        let mut offer = self.offer();
        match kind {
            IdKind::Class => _ = (offer.class(ClassId(id)), offer.is_initialized(ClassId(id))),
            IdKind::Method => _ = offer.method(MethodId(id)),
            IdKind::Object => _ = offer.object_class(ObjectId(id)),
        }
    }

    /// What is asked of a callee.
    fn size_up(&mut self, method: MethodId, facts: &MethodFacts) {
        let (has_room, small_size) = (self.given.len() - self.sent < ENOUGH, self.small_size);
        let (declaration, mut offer) = (facts.image.method(facts.index), self.offer());
        if descriptor::result(declaration.descriptor()) == Some(BasicType::Reference) {
            offer.signature_class(method, None);
        }
        if let Some(code) = declaration.code() {
            offer.optimized_size(method);
            if has_room && code.bytes().len() <= small_size {
                offer.profile(method);
            }
        }
    }

    fn read(&mut self, field: FieldFacts) {
        let mut offer = self.offer();
        if field.ty == BasicType::Reference {
            offer.field_class(field);
        }
        if field.is_static {
            let mirror = offer.mirror(field.holder);
            if field.is_constant || field.is_stable {
                offer.field_value(mirror, field);
            }
        }
    }

    /// The optimizer asks for a method's profile when it begins to parse it.
    fn open(&mut self, method: MethodId, profile: Option<Arc<MethodProfile>>) {
        let mut offer = self.offer();
        let facts = offer.method(method);
        let declaration = facts.image.method(facts.index);
        let Some(code) = declaration.code() else { return };
        offer.failures(method);
        offer.is_starting_up();
        for (index, parameter) in (0..=u8::MAX).zip(descriptor::parameters(declaration.descriptor())) {
            if descriptor::class_name(parameter.descriptor).is_some() {
                offer.signature_class(method, Some(index));
            }
        }
        for (at, instruction) in bytecode::instructions(code.bytes()) {
            let seen = match profile.as_ref().and_then(|profile| profile.at(at)) {
                Some(Observed::Types { classes, .. }) => classes.as_slice(),
                _ => &[],
            };
            use Instruction::*;
            match instruction {
                GetStatic(_) | PutStatic(_) | GetField(_) | PutField(_) => {
                    _ = offer.resolve_field(method, at)
                }
                Ldc(index) => _ = offer.resolve_constant(facts.class, index),
                NewArray(ty) => _ = offer.boot_class([b'[', ty.letter()].into()),
                NewReferenceArray(index) => {
                    offer
                        .resolve_class(facts.class, index)
                        .and_then(|component| offer.array_class(component));
                }
                New(index) | CheckCast(index) | InstanceOf(index) => {
                    let Some(wanted) = offer.resolve_class(facts.class, index) else { continue };
                    seen.iter().for_each(|&(class, _)| _ = offer.is_subtype(class, wanted));
                }
                Invoke(..) | InvokeDynamic(_) => {
                    let Some(call) = offer.resolve_call(method, at) else { continue };
                    for &(class, _) in seen {
                        if offer.is_subtype(class, call.named_class) {
                            offer.select(class, call.method);
                        }
                    }
                }
                _ => {}
            }
        }
    }
}
