//! Installing the bodies of earlier runs, as soon as this run has come far enough for them to be right.

use std::borrow::Cow;

use abi::ids::IdKind;
use abi::question::{Answer, Constant, FieldFacts, Question};
use abi::{BasicType, ClassId, MethodId, ObjectId};
use cache::{CachedBody, ClassName, Digest, Mismatch, Version, Witness};
use control::Entry;
use policy::Level;

use super::kin::name_of;
use super::shelf::{Status, Wait};
use crate::jit::compile::Compilation;
use crate::jit::names::{Names, in_vm};
use crate::jit::optimize::Product;
use crate::jit::oracle::VmOracle;
use crate::jit::report::Name;
use crate::jit::state::Compiled;
use crate::{MethodRef, Scope, vm};

/// So many reasons are kept for `scorch-tool cache`.
const MOST_REJECTIONS: usize = 200;

impl Witness for VmOracle {
    fn answer(&mut self, question: &Question) -> Answer {
        question.ask(self)
    }

    fn digest(&mut self, class: ClassId) -> Digest {
        let class = self.names.class(class);
        self.names.edition_of(class).map_or(class.digest(), |edition| edition.digest())
    }

    fn name(&mut self, class: ClassId) -> ClassName {
        name_of(self.names.class(class))
    }

    fn class_named(&mut self, name: ClassName) -> Option<ClassId> {
        let near = self.names.method(MethodId::ROOT).class().loader();
        in_vm(|cx| Some(self.names.class_id(cx, vm().jit.heritage.kin.find(name, near)?)))
    }
}

/// A witness that notes the static field from which it has reached each object.
struct Tracing {
    oracle: VmOracle,
    sources: Vec<(ObjectId, FieldFacts)>,
}

fn source_of(object: ObjectId, sources: &[(ObjectId, FieldFacts)]) -> Option<FieldFacts> {
    sources.iter().find(|source| source.0 == object).map(|source| source.1)
}

/// The static field that holds the number asked for, or leads to it.
fn source_of_number(question: &Question, sources: &[(ObjectId, FieldFacts)]) -> Option<FieldFacts> {
    match *question {
        Question::FieldValue { field, .. } if field.ty == BasicType::Reference => None,
        Question::FieldValue { field, .. } if field.is_static => Some(field),
        Question::FieldValue { object, .. } | Question::ArrayLength { array: object } => {
            source_of(object, sources)
        }
        _ => None,
    }
}

impl Witness for Tracing {
    fn answer(&mut self, question: &Question) -> Answer {
        let answer = question.ask(&mut self.oracle);
        if let (&Question::FieldValue { object, field }, &Answer::FieldValue(Some(Constant::Object(value)))) =
            (question, &answer)
        {
            let source = if field.is_static { Some(field) } else { source_of(object, &self.sources) };
            self.sources.extend(source.map(|source| (value, source)));
        }
        answer
    }

    fn digest(&mut self, class: ClassId) -> Digest {
        self.oracle.digest(class)
    }

    fn name(&mut self, class: ClassId) -> ClassName {
        self.oracle.name(class)
    }

    fn class_named(&mut self, name: ClassName) -> Option<ClassId> {
        self.oracle.class_named(name)
    }
}

/// Why a cached body cannot be used now.
pub(in crate::jit) struct Rejection {
    mismatch: Mismatch,
    names: Names,
}

impl std::fmt::Display for Rejection {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match &self.mismatch {
            Mismatch::Unknown(question) => write!(f, "{} is not known yet", self.names.topic(question)),
            Mismatch::Differs(question) => write!(f, "{} has changed", self.names.topic(question)),
            Mismatch::Changed(class) => write!(f, "the class {} has changed", self.names.class(*class)),
            Mismatch::Absent => f.write_str("a class that it tests for is not loaded"),
            Mismatch::Malformed => f.write_str("it is damaged"),
        }
    }
}

/// The body, ready to be installed, if this process gives the answers that it was compiled from.
pub(in crate::jit) fn validate<'a>(
    method: MethodRef,
    cached: CachedBody<'a>,
    hold: fn(&'a [u8]) -> Cow<'static, [u8]>,
) -> Result<Product, Box<Rejection>> {
    let mut witness = Tracing { oracle: VmOracle::new(method), sources: Vec::new() };
    let checked = cached
        .evidence
        .check(&mut witness)
        .and_then(|proof| cached.body(hold).map(|parts| (proof, parts)).ok_or(Mismatch::Malformed));
    let mut names = witness.oracle.names;
    match checked {
        Ok((proof, (code, tables, mut field_uses))) => {
            field_uses.retain(|field| proof.ids(IdKind::Class).contains(&Some(field.class.0)));
            in_vm(|_| names.renumber(|kind| proof.ids(kind)));
            Ok(Product {
                code,
                tables,
                profile: None,
                field_uses,
                transcript: proof.assumptions,
                names,
                key: None,
            })
        }
        Err(mismatch) => {
            if let Mismatch::Differs(question) = &mismatch
                && let Some(field) = source_of_number(question, &witness.sources)
            {
                super::note_varying(names.class(field.holder), field.offset as u32);
            }
            Err(Box::new(Rejection { mismatch, names }))
        }
    }
}

fn load(version: Version) -> Option<CachedBody<'static>> {
    CachedBody::decode(vm().cache.as_ref()?.get(version.key)?)
}

fn waiting(method: MethodRef, entry: Entry) -> Vec<(Version, Wait)> {
    Compiled::of(method).tiers.lock().shelf.waiting(entry).collect()
}

/// The error is the body's new status.
fn look_at(method: MethodRef, version: Version, mut wait: Wait) -> Result<Product, Status> {
    if let Some(pause) = wait.pause.checked_sub(1) {
        return Err(Status::Waiting(Wait { pause, ..wait }));
    }
    let cached = load(version).ok_or(Status::Spent)?;
    let needs = cached.evidence.needs().get(wait.met as usize..).unwrap_or_default();
    let met = vm().jit.heritage.kin.met(needs);
    wait.met += met as u32;
    if met < needs.len() {
        return Err(Status::Waiting(wait));
    }
    validate(method, cached, Cow::Borrowed).map_err(|rejection| {
        if !rejection.mismatch.may_pass() {
            reject(method, version.level, &rejection);
            return Status::Spent;
        }
        vm().jit.report.count("checks of cached bodies that came too early", 1);
        Status::Waiting(Wait {
            failures: wait.failures.saturating_add(1),
            pause: 1 << wait.failures.min(7),
            ..wait
        })
    })
}

fn reject(method: MethodRef, level: Level, rejection: &Rejection) {
    vm().jit.report.rejected(method, level, rejection);
    let rejections = &mut vm().jit.heritage.run.lock().rejections;
    if rejections.len() < MOST_REJECTIONS {
        rejections.push((Name(method).to_string(), rejection.to_string()));
    }
}

fn accept(version: Version, product: Product) -> (Level, Product) {
    vm().jit.heritage.run.lock().bodies_reused += 1;
    (version.level, Product { key: Some(version.key), ..product })
}

/// Installs the best cached body for this entry that is right by now, and tells whether there was one.
pub(in crate::jit) fn reuse(cx: &Scope, method: MethodRef, entry: Entry) -> bool {
    let tiers = &Compiled::of(method).tiers;
    let is_wanted =
        |tiers: &crate::jit::state::Tiers| tiers.body(entry).is_none() && !tiers.info.is_pending(entry);
    if !is_wanted(&tiers.lock()) {
        return false;
    }
    let found = waiting(method, entry).into_iter().find_map(|(version, wait)| {
        let product =
            look_at(method, version, wait).map_err(|status| tiers.lock().shelf.update(version.key, status));
        Some(accept(version, product.ok()?))
    });
    found.is_some_and(|(level, product)| Compilation::adopt(cx, method, entry, level, product))
}

/// A cached body that is as good as the one about to be compiled. This is the last chance of those that wait.
pub(in crate::jit) fn instead_of_compiling(
    method: MethodRef,
    entry: Entry,
    level: Level,
) -> Option<(Level, Product)> {
    let mut candidates = waiting(method, entry).into_iter().map(|(version, _)| version);
    candidates.find_map(|version| {
        let cached = load(version).filter(|_| version.level >= level && !version.is_lost)?;
        let product = validate(method, cached, Cow::Borrowed)
            .inspect_err(|rejection| reject(method, version.level, rejection));
        Some(accept(version, product.ok()?))
    })
}
