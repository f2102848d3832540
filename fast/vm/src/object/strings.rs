//! `java.lang.String`s, and the table of interned ones.

use std::borrow::Cow;
use std::hash::BuildHasher;

use classfile::mutf8;
use parking_lot::Mutex;
use rustc_hash::{FxBuildHasher, FxHashMap};
use smallvec::SmallVec;

use super::Array;
use crate::known::STRING;
use crate::{Global, KnownField, Local, Reference, Result, Scope, vm};

static VALUE: KnownField<Reference> = KnownField::new("java/lang/String", "value");
static CODER: KnownField<i8> = KnownField::new("java/lang/String", "coder");

/// A string's contents as the library keeps them: Latin-1 whenever that is enough, else UTF-16.
#[derive(PartialEq, Eq, Hash)]
struct Text<'a> {
    is_wide: bool,
    bytes: Cow<'a, [u8]>,
}

impl<'a> Text<'a> {
    fn from_units(units: impl Iterator<Item = u16> + Clone) -> Self {
        let is_wide = units.clone().any(|unit| unit > 0xff);
        let bytes = match is_wide {
            true => units.flat_map(u16::to_ne_bytes).collect(),
            false => units.map(|unit| unit as u8).collect(),
        };
        Self { is_wide, bytes }
    }

    /// Every encoding of ASCII is the text itself.
    fn if_ascii(text: &'a [u8]) -> Option<Self> {
        text.is_ascii().then_some(Self { is_wide: false, bytes: Cow::Borrowed(text) })
    }

    fn from_mutf8(text: &'a [u8]) -> Self {
        Self::if_ascii(text).unwrap_or_else(|| Self::from_units(mutf8::units(text)))
    }

    /// Lends a string's text, in place, to `body`, which must reach no safepoint.
    fn with<T>(cx: &Scope, string: Local<'_>, body: impl FnOnce(&Text<'_>) -> T) -> T {
        let (value, is_wide) = storage(cx, string);
        // SAFETY: the callers, all in this file, neither allocate objects nor block.
        body(&Text { is_wide, bytes: Cow::Borrowed(value.map_or(&[], |value| unsafe { value.bytes() })) })
    }

    fn units(&self) -> Vec<u16> {
        match self.is_wide {
            true => self.bytes.as_chunks().0.iter().copied().map(u16::from_ne_bytes).collect(),
            false => self.bytes.iter().copied().map(u16::from).collect(),
        }
    }

    fn to_java<'s>(&self, cx: &'s Scope) -> Result<Local<'s>> {
        let value = cx.array_from(&self.bytes)?;
        let string = cx.new_bare_instance(STRING.get(cx)?)?;
        VALUE.set(string, Some(*value));
        CODER.set(string, self.is_wide.into());
        Ok(string)
    }
}

/// A string's bytes, and whether they are UTF-16. Only a string whose constructor has not run has none.
pub fn storage<'s>(cx: &'s Scope, string: Local<'_>) -> (Option<Array<'s>>, bool) {
    (VALUE.get(cx, string).and_then(Local::as_array), CODER.get(string) != 0)
}

/// Weak, and keyed by a hash of the contents.
#[derive(Default)]
pub(crate) struct Interned(Mutex<FxHashMap<u64, SmallVec<[Global; 1]>>>);

impl Interned {
    /// The interned string with this text. If there is none, `candidate` becomes it.
    fn find<'s>(&self, cx: &'s Scope, text: &Text<'_>, candidate: Option<Local<'_>>) -> Option<Local<'s>> {
        let hash = FxBuildHasher.hash_one(text);
        let mut table = self.0.lock();
        // Dead entries go before the table would grow for them.
        if table.len() == table.capacity() {
            table.retain(|_, strings| {
                strings.retain(|string| !string.is_null());
                !strings.is_empty()
            });
            let live = table.len();
            table.reserve(live.max(2048));
        }
        let mut strings = table.get(&hash).into_iter().flatten().filter_map(|string| string.get(cx));
        strings.find(|&string| Text::with(cx, string, |other| other == text)).or_else(|| {
            let candidate = cx.keep(candidate?);
            let strings = table.entry(hash).or_default();
            strings.retain(|string| !string.is_null());
            strings.push(Global::weak(candidate));
            Some(candidate)
        })
    }
}

impl Scope {
    pub fn new_string(&self, text: &str) -> Result<Local<'_>> {
        Text::if_ascii(text.as_bytes()).unwrap_or_else(|| Text::from_units(text.encode_utf16())).to_java(self)
    }

    pub fn string_from_utf16(&self, units: &[u16]) -> Result<Local<'_>> {
        Text::from_units(units.iter().copied()).to_java(self)
    }

    pub fn string_from_mutf8(&self, text: &[u8]) -> Result<Local<'_>> {
        Text::from_mutf8(text).to_java(self)
    }

    pub fn intern_mutf8(&self, text: &[u8]) -> Result<Local<'_>> {
        let text = Text::from_mutf8(text);
        match vm().strings.find(self, &text, None) {
            Some(string) => Ok(string),
            None => Ok(self.intern_as(&text, text.to_java(self)?)),
        }
    }

    pub(crate) fn find_interned(&self, text: &[u8]) -> Option<Local<'_>> {
        vm().strings.find(self, &Text::from_mutf8(text), None)
    }

    /// `String.intern`
    pub fn intern(&self, string: Local<'_>) -> Local<'_> {
        Text::with(self, string, |text| self.intern_as(text, string))
    }

    fn intern_as(&self, text: &Text<'_>, string: Local<'_>) -> Local<'_> {
        vm().strings.find(self, text, Some(string)).expect("a candidate is always taken")
    }

    pub fn utf16_of(&self, string: Local<'_>) -> Vec<u16> {
        Text::with(self, string, |text| text.units())
    }

    pub fn mutf8_of(&self, string: Local<'_>) -> Vec<u8> {
        Text::with(self, string, |text| {
            let is_plain = !text.is_wide && text.bytes.is_ascii() && !text.bytes.contains(&0);
            if is_plain { text.bytes.to_vec() } else { mutf8::from_utf16(text.units()) }
        })
    }

    /// With U+FFFD for each unpaired surrogate.
    pub fn text_of(&self, string: Local<'_>) -> String {
        String::from_utf16_lossy(&self.utf16_of(string))
    }
}
