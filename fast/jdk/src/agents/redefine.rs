//! `RedefineClasses` and `RetransformClasses`.

use parking_lot::{Condvar, Mutex};
use vm::class::{Redefinition, Refusal, State};
use vm::loader::{Subject, Transformed};
use vm::{ClassRef, Scope};

use super::environment::Error;
use super::transform::{retransform, transform};

/// The classes that are being redefined, by their words, each with the id of the thread that does it.
static CLAIMS: Mutex<Vec<(u32, u32)>> = Mutex::new(Vec::new());
static RELEASED: Condvar = Condvar::new();

/// Keeps other threads from redefining some classes, whose work this thread would otherwise undo.
struct Claim(Vec<(u32, u32)>);

impl Claim {
    fn new(cx: &Scope, classes: impl Iterator<Item = ClassRef>) -> Self {
        let own = cx.id();
        let mut wanted: Vec<_> = classes.map(|class| (class.word(), own)).collect();
        wanted.sort_unstable();
        cx.safely(move || {
            let mut claims = CLAIMS.lock();
            let is_in_the_way =
                |&(class, thread): &(u32, u32)| thread != own && wanted.binary_search(&(class, own)).is_ok();
            RELEASED.wait_while(&mut claims, |claims| claims.iter().any(is_in_the_way));
            // A transformer may itself redefine a class that its thread has claimed.
            wanted.retain(|claim| !claims.contains(claim));
            claims.extend(&wanted);
            Self(wanted)
        })
    }
}

impl Drop for Claim {
    fn drop(&mut self) {
        CLAIMS.lock().retain(|claim| self.0.binary_search(claim).is_err());
        RELEASED.notify_all();
    }
}

impl From<Refusal> for Error {
    fn from(refusal: Refusal) -> Self {
        match refusal {
            Refusal::Unmodifiable => Self::UnmodifiableClass,
            Refusal::Unlinkable => Self::Internal,
            Refusal::Malformed => Self::InvalidClassFormat,
            Refusal::UnsupportedVersion => Self::UnsupportedVersion,
            Refusal::WrongName => Self::NamesDontMatch,
            Refusal::HierarchyChanged => Self::HierarchyChanged,
            Refusal::ModifiersChanged => Self::ClassModifiersChanged,
            Refusal::AttributeChanged => Self::ClassAttributeChanged,
            Refusal::FieldsChanged => Self::SchemaChanged,
            Refusal::MethodModifiersChanged => Self::MethodModifiersChanged,
            Refusal::MethodAdded => Self::MethodAdded,
            Refusal::MethodDeleted => Self::MethodDeleted,
            Refusal::Unverifiable => Self::FailsVerification,
            Refusal::OutOfMemory => Self::OutOfMemory,
        }
    }
}

/// Changes all the classes or none. One that comes without a class file is retransformed.
pub fn classes(cx: &Scope, requests: &[(ClassRef, Option<&[u8]>)]) -> Result<(), Error> {
    for &(class, bytes) in requests {
        if !class.is_modifiable() {
            return Err(Error::UnmodifiableClass);
        }
        if bytes.is_none() && class.state() == State::Failed {
            return Err(Error::InvalidClass);
        }
    }
    let _claim = Claim::new(cx, requests.iter().map(|request| request.0));
    let checked = requests.iter().map(|&(class, bytes)| cx.nested(|cx| check(cx, class, bytes)));
    Ok(Redefinition::apply(cx, checked.collect::<Result<_, _>>()?)?)
}

fn check(cx: &Scope, class: ClassRef, given: Option<&[u8]>) -> Result<Redefinition, Refusal> {
    let subject = Subject {
        loader: class.loader(),
        name: Some(class.name()),
        protection_domain: class.protection_domain(cx),
        redefined: Some(class),
    };
    let present = class.edition().ok_or(Refusal::Unmodifiable)?.file();
    let bytes = given.unwrap_or_else(|| present.initial_bytes());
    let changed =
        if given.is_some() { transform(cx, subject, bytes) } else { retransform(cx, subject, bytes) };
    Redefinition::check(
        cx,
        class,
        changed.unwrap_or_else(|| Transformed { bytes: bytes.into(), initial: None }),
    )
}
