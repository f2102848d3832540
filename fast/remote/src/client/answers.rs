//! One compilation's answers. A round trip costs as much as dozens of answers, so each reply also has those
//! that the optimizer is likely to want next. A wrong guess costs only time.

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
use crate::message::Used;

/// A reply with this many answers looks into no more callees.
const ENOUGH: usize = 400;

/// The instructions of a method that are expected to be parsed.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Extent {
    Reached,
    Whole,
}

pub struct Answers<'a> {
    oracle: &'a mut dyn Oracle,
    given: Vec<(Question, Answer)>,
    places: FxHashMap<Question, usize>,
    mentioned: FxHashSet<(IdKind, u32)>,
    /// The classes that have been mentioned, and how many of them the server can compare.
    classes: Vec<ClassId>,
    compared: usize,
    /// Each object may be asked for each of these instance fields that it has.
    objects: Vec<(ObjectId, ClassId)>,
    constant_fields: Vec<FieldFacts>,
    /// How many of `given` are in earlier replies.
    sent: usize,
    /// A callee that runs this many bytes is taken to be inlined.
    small_size: u32,
}

impl<'a> Answers<'a> {
    pub fn new(oracle: &'a mut dyn Oracle, settings: &Settings) -> Self {
        let mentioned = FxHashSet::from_iter([(IdKind::Method, MethodId::ROOT.0)]);
        let (given, places, classes, objects, constant_fields) = Default::default();
        let small_size = settings.inlining.ordinary_size;
        Self {
            oracle,
            given,
            places,
            mentioned,
            classes,
            compared: 0,
            objects,
            constant_fields,
            sent: 0,
            small_size,
        }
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
        if let Question::ResolveField { method, .. } | Question::ResolveCall { method, .. } = question {
            // The optimizer has gone where the profile says that the method has not.
            self.open(method, Extent::Whole);
        }
        self.answer(question);
        let mut next = self.sent;
        while let Some((question, answer)) = self.given.get(next).cloned() {
            self.follow_up(question, answer);
            next += 1;
        }
        Some(&self.given[self.sent..])
    }

    /// The pairs of a class and its supertype that earlier calls have not given. Finding them all takes less time
    /// than the round trips for the few that are wanted.
    pub fn new_subtypes(&mut self) -> Vec<(ClassId, ClassId)> {
        let (compared, mut pairs) = (std::mem::replace(&mut self.compared, self.classes.len()), Vec::new());
        for (index, &sub) in self.classes.iter().enumerate() {
            let others = &self.classes[if index < compared { compared } else { 0 }..];
            pairs.extend(
                others.iter().filter(|&&sup| self.oracle.is_subtype(sub, sup)).map(|&sup| (sub, sup)),
            );
        }
        pairs
    }

    /// The transcript of a compiler that has asked for these alone, and its ids.
    pub fn select(self, used: &[Used]) -> Option<(Vec<(Question, Answer)>, Renumbering)> {
        let (mut given, mut ids) = (Vec::from_iter(self.given.into_iter().map(Some)), Renumbering::new());
        let transcript = used.iter().map(|&used| {
            let (mut question, mut answer) = match used {
                Used::Answer(place) => given.get_mut(place as usize)?.take()?,
                Used::IsSubtype(sub, sup) => {
                    [sub, sup]
                        .iter()
                        .all(|id| self.mentioned.contains(&(IdKind::Class, id.0)))
                        .then_some(())?;
                    (Question::IsSubtype { sub, sup }, Answer::IsSubtype(self.oracle.is_subtype(sub, sup)))
                }
            };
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

    fn has_room(&self) -> bool {
        self.given.len() - self.sent < ENOUGH
    }

    fn follow_up(&mut self, question: Question, mut answer: Answer) {
        answer.map_ids(&mut |kind, id| {
            if self.mentioned.insert((kind, id)) {
                self.introduce(kind, id);
            }
            id
        });
        match (question, answer) {
            // The optimizer asks for a method's lost bets when it begins to parse it.
            (Question::Failures { method }, _) => self.open(method, Extent::Reached),
            (Question::Profile { method }, Answer::Profile(profile)) => {
                self.weigh(method, profile.as_deref())
            }
            (Question::ObjectClass { object }, Answer::ObjectClass(class)) => self.inspect(object, class),
            (Question::Method { method }, Answer::Method(facts)) => self.size_up(method, &facts),
            (_, Answer::ResolveField(Some(field))) => self.read(field),
            (_, Answer::ResolveCall(Some(call))) if call.dispatch != Dispatch::Direct => {
                self.offer().unique_target(call.named_class, call.method);
            }
            _ => {}
        }
    }

    fn introduce(&mut self, kind: IdKind, id: u32) {
        self.classes.extend((kind == IdKind::Class).then_some(ClassId(id)));
        let mut offer = self.offer();
        match kind {
            IdKind::Class => _ = (offer.class(ClassId(id)), offer.is_initialized(ClassId(id))),
            IdKind::Method => _ = offer.method(MethodId(id)),
            IdKind::Object => _ = offer.object_class(ObjectId(id)),
        }
    }

    /// What is asked of a callee.
    fn size_up(&mut self, method: MethodId, facts: &MethodFacts) {
        let has_room = self.has_room();
        let (declaration, mut offer) = (facts.image.method(facts.index), self.offer());
        if descriptor::result(declaration.descriptor()) == Some(BasicType::Reference) {
            offer.signature_class(method, None);
        }
        if declaration.code().is_some() {
            offer.optimized_size(method);
            if has_room {
                offer.profile(method);
            }
        }
    }

    fn weigh(&mut self, method: MethodId, profile: Option<&MethodProfile>) {
        let facts = self.offer().method(method);
        let Some(code) = facts.image.method(facts.index).code() else { return };
        let size =
            || profile.map_or(code.bytes().len() as u32, |profile| optimizer::reached_size(code, profile));
        if self.has_room() && (optimizer::is_forced(&facts) || size() <= self.small_size) {
            self.offer().failures(method);
        }
    }

    /// What is asked of a constant object.
    fn inspect(&mut self, object: ObjectId, class: ClassId) {
        let facts = self.offer().class(class);
        match &*facts.name {
            [b'[', ..] => _ = self.offer().array_length(object),
            b"java/lang/invoke/MemberName" => _ = self.offer().member_target(object),
            name if name.starts_with(b"java/lang/invoke/") => _ = self.offer().handle_target(object),
            _ => {}
        }
        self.objects.push((object, class));
        (0..self.constant_fields.len())
            .for_each(|index| self.fold((object, class), self.constant_fields[index]));
    }

    fn fold(&mut self, (object, class): (ObjectId, ClassId), field: FieldFacts) {
        if self.has_room() && self.oracle.is_subtype(class, field.holder) {
            self.offer().field_value(object, field);
        }
    }

    fn read(&mut self, field: FieldFacts) {
        let is_constant = field.is_constant || field.is_stable;
        if is_constant && !field.is_static && !self.constant_fields.contains(&field) {
            self.constant_fields.push(field);
            (0..self.objects.len()).for_each(|index| self.fold(self.objects[index], field));
        }
        let mut offer = self.offer();
        if field.ty == BasicType::Reference {
            offer.field_class(field);
        }
        if field.is_static {
            let mirror = offer.mirror(field.holder);
            if is_constant {
                offer.field_value(mirror, field);
            }
        }
    }

    /// What is asked in parsing a method.
    fn open(&mut self, method: MethodId, extent: Extent) {
        let mut offer = self.offer();
        let (facts, profile) = (offer.method(method), offer.profile(method));
        let declaration = facts.image.method(facts.index);
        let Some(code) = declaration.code() else { return };
        offer.is_starting_up();
        for (index, parameter) in (0..=u8::MAX).zip(descriptor::parameters(declaration.descriptor())) {
            if descriptor::class_name(parameter.descriptor).is_some() {
                offer.signature_class(method, Some(index));
            }
        }
        drop(offer);
        let places: Vec<_> = match profile.as_deref().filter(|_| extent == Extent::Reached) {
            Some(profile) => optimizer::reached(code, profile).map(|bytes| bytes.start).collect(),
            None => bytecode::instructions(code.bytes()).map(|(at, _)| at).collect(),
        };
        for at in places {
            let mut offer = self.offer();
            use Instruction::*;
            match bytecode::decode(code.bytes(), at).0 {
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
                    offer.resolve_class(facts.class, index);
                }
                Invoke(..) | InvokeDynamic(_) => {
                    let Some(call) = offer.resolve_call(method, at) else { continue };
                    let Some(Observed::Types { classes, .. }) =
                        profile.as_ref().and_then(|profile| profile.at(at))
                    else {
                        continue;
                    };
                    drop(offer);
                    for &(class, _) in classes {
                        if self.oracle.is_subtype(class, call.named_class) {
                            self.offer().select(class, call.method);
                        }
                    }
                }
                _ => {}
            }
        }
    }
}
