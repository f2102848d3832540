//! A graph of objects as plain data, from which a later run on the same JDK makes it again.
//!
//! An object whose identity others can see is not copied. An interned string is kept as its text, and the value
//! of a constant static field, such as an enum's constant, as that field. Identity hashes are kept, since tables are laid
//! out by them.

use std::borrow::Cow;
use std::sync::atomic::Ordering::Relaxed;

use abi::BasicType;
use abi::class::Layout;
use abi::object::{ARRAY_ELEMENTS, HEADER_SIZE, REFERENCE_SHIFT, size_shift};
use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

use crate::known::STRING;
use crate::{ClassRef, Field, Local, Result, Scope, vm};

/// How to come by one object. `class` is a position in [`Archive::classes`].
#[derive(Serialize, Deserialize)]
enum Item<'a> {
    Static { class: u16, field: u16 },
    Interned(#[serde(borrow)] Cow<'a, [u8]>),
    Instance { class: u16 },
    Array { class: u16, length: u32 },
}

#[derive(Default, Serialize, Deserialize)]
pub struct Archive<'a> {
    /// All are the boot loader's.
    classes: Vec<&'a [u8]>,
    #[serde(borrow)]
    items: Vec<Item<'a>>,
    /// Positions in `items`.
    roots: Vec<u32>,
    hashes: Vec<(u32, u32)>,
    /// The fields or elements of each copied object. A reference is one more than a position in `items`.
    #[serde(borrow)]
    bodies: Cow<'a, [u8]>,
}

/// What only the class library's side knows of a graph.
#[derive(Clone, Copy)]
pub struct Bounds<'a> {
    /// The classes whose static fields will be set from the restored objects, rather than the other way round.
    pub heirs: &'a [&'a str],
    /// Fields that are left zero, as are those that the VM adds.
    pub omitted: &'a [Field],
}

/// Where an object's fields or elements start.
fn body_start(class: ClassRef) -> usize {
    if class.is_array() { ARRAY_ELEMENTS as usize } else { HEADER_SIZE as usize }
}

fn reference_offsets(object: Local<'_>) -> impl Iterator<Item = usize> {
    let class = object.class();
    let elements = object.as_array().filter(|_| class.header().layout == Layout::ReferenceArray);
    let elements =
        (0..elements.map_or(0, |array| array.len())).map(|index| ARRAY_ELEMENTS as usize + 4 * index);
    class.reference_offsets().iter().map(|&offset| offset as usize).chain(elements)
}

/// Reaches no safepoint, so addresses tell objects apart.
struct Recorder<'s> {
    cx: &'s Scope,
    bounds: Bounds<'s>,
    statics: FxHashMap<usize, Field>,
    classes: FxHashMap<ClassRef, u16>,
    positions: FxHashMap<usize, u32>,
    objects: Vec<Local<'s>>,
    archive: Archive<'static>,
}

impl<'s> Recorder<'s> {
    /// By object: the first constant static field that holds it, unless an heir's does.
    fn statics(cx: &Scope, heirs: &[&str]) -> FxHashMap<usize, Field> {
        let (mut statics, mut inherited) = (FxHashMap::default(), Vec::new());
        for class in vm().loaders.boot().defined_classes().into_iter().filter(|class| !class.is_hidden()) {
            let is_heir = heirs.iter().any(|heir| heir.as_bytes() == class.name());
            for field in class.fields().filter(|field| field.is_static() && field.ty == BasicType::Reference)
            {
                match cx.nested(|cx| field.get(cx, class.mirror(cx)).reference().map(Local::address)) {
                    Some(address) if is_heir => inherited.push(address),
                    Some(address) if field.flags.is_final() || field.is_stable() => {
                        _ = statics.entry(address).or_insert(field)
                    }
                    _ => {}
                }
            }
        }
        inherited.iter().for_each(|address| _ = statics.remove(address));
        statics
    }

    fn class(&mut self, class: ClassRef) -> Option<u16> {
        let names = &mut self.archive.classes;
        let add = || {
            names.push(class.name());
            names.len() as u16 - 1
        };
        (class.loader().is_boot() && class.is_permanent() && !class.element().is_hidden())
            .then(|| *self.classes.entry(class).or_insert_with(add))
    }

    fn position(&mut self, object: Local<'s>) -> u32 {
        *self.positions.entry(object.address()).or_insert_with(|| {
            self.objects.push(object);
            self.objects.len() as u32 - 1
        })
    }

    fn item(&mut self, object: Local<'s>) -> Option<Item<'static>> {
        let (cx, class) = (self.cx, object.class());
        let text = STRING.is_supertype_of(class).then(|| cx.mutf8_of(object));
        if let Some(text) = text.filter(|text| cx.find_interned(text) == Some(object)) {
            return Some(Item::Interned(text.into()));
        }
        if let Some(&field) = self.statics.get(&object.address()) {
            return Some(Item::Static { class: self.class(field.holder)?, field: field.index? });
        }
        let is_plain = class.is_array() || matches!(class.header().layout, Layout::Instance | Layout::Loader);
        if !is_plain || class.header().has_finalizer {
            return None;
        }
        self.copy_body(object);
        let class = self.class(class)?;
        Some(match object.as_array() {
            Some(array) => Item::Array { class, length: array.len() as u32 },
            None => Item::Instance { class },
        })
    }

    fn copy_body(&mut self, object: Local<'s>) {
        // SAFETY: these are the object's bytes.
        let mut bytes =
            unsafe { std::slice::from_raw_parts(object.address() as *const u8, object.size()) }.to_vec();
        let added = object.class().superclasses().flat_map(|class| &class.injected_fields);
        let omitted = self.bounds.omitted.iter().filter(|field| field.is_in(object));
        for (ty, offset) in
            added.map(|field| (field.1, field.2)).chain(omitted.map(|field| (field.ty, field.offset)))
        {
            bytes[offset as usize..][..1 << size_shift(ty)].fill(0);
        }
        for offset in reference_offsets(object) {
            let cell = bytes[offset..].first_chunk_mut().expect("a reference lies within its object");
            // SAFETY: the cell is a copy of a reference field.
            let referent = unsafe { self.cx.adopt((u32::from_ne_bytes(*cell) as usize) << REFERENCE_SHIFT) };
            *cell = referent.map_or(0, |referent| self.position(referent) + 1).to_ne_bytes();
        }
        self.archive.bodies.to_mut().extend_from_slice(&bytes[body_start(object.class())..]);
    }
}

impl Archive<'_> {
    /// All that `roots` reach, which no other thread may be changing. `None` if there is something that cannot be
    /// made again: a `Class`, a `Reference`, or an object of another loader's class.
    pub fn record<'s>(cx: &'s Scope, roots: &[Local<'s>], bounds: Bounds<'s>) -> Option<Archive<'static>> {
        let (classes, positions, objects, archive) = Default::default();
        let statics = Recorder::statics(cx, bounds.heirs);
        let mut recorder = Recorder { cx, bounds, statics, classes, positions, objects, archive };
        recorder.archive.roots = roots.iter().map(|&root| recorder.position(root)).collect();
        while let Some(&object) = recorder.objects.get(recorder.archive.items.len()) {
            let (position, item) = (recorder.archive.items.len() as u32, recorder.item(object)?);
            recorder.archive.hashes.extend(object.existing_hash().map(|hash| (position, hash)));
            recorder.archive.items.push(item);
        }
        Some(recorder.archive)
    }

    /// Makes the objects, and initializes the classes of the static fields that they refer to. `None` if those
    /// do not fit: a value is missing, or has another identity hash already.
    ///
    /// # Safety
    /// This must be what [`record`](Self::record) gave, in this build of the VM and with these boot classes.
    pub unsafe fn restore<'s>(&self, cx: &'s Scope) -> Result<Option<Restored<'s>>> {
        let boot = vm().loaders.boot();
        let load = |name: &&[u8]| boot.resolve(cx, name).and_then(|class| class.link(cx).map(|()| class));
        let classes: Vec<ClassRef> = self.classes.iter().map(load).collect::<Result<_>>()?;
        let class_at = |class: &u16| classes[usize::from(*class)];
        let mut objects = Vec::with_capacity(self.items.len());
        for item in &self.items {
            objects.push(match item {
                Item::Static { class, field } => {
                    let class = class_at(class);
                    class.initialize(cx)?;
                    let Some(value) = class.field(*field).get(cx, class.mirror(cx)).reference() else {
                        return Ok(None);
                    };
                    value
                }
                Item::Interned(text) => cx.intern_mutf8(text)?,
                Item::Instance { class } => cx.new_bare_instance(class_at(class))?,
                Item::Array { class, length } => *cx.new_array(class_at(class), *length as i32)?,
            });
        }
        if !self.hashes.iter().all(|&(position, hash)| objects[position as usize].adopt_hash(hash)) {
            return Ok(None);
        }

        let mut bodies = &*self.bodies;
        let is_copy = |item: &Item<'_>| matches!(item, Item::Instance { .. } | Item::Array { .. });
        for (&object, _) in objects.iter().zip(&self.items).filter(|(_, item)| is_copy(item)) {
            let start = body_start(object.class());
            let body = bodies.split_off(..object.size() - start).expect("each copy has a body");
            // SAFETY: the body is of this object's class and length, and its positions become references before
            // the next safepoint.
            unsafe {
                ((object.address() + start) as *mut u8).copy_from_nonoverlapping(body.as_ptr(), body.len());
                for offset in reference_offsets(object) {
                    if let Some(position) = object.load::<u32>(offset, Relaxed).checked_sub(1) {
                        object.store_reference(offset, Some(objects[position as usize]), Relaxed);
                    }
                }
            }
        }
        let roots = self.roots.iter().map(|&root| objects[root as usize]).collect();
        Ok(Some(Restored { roots, classes }))
    }
}

pub struct Restored<'s> {
    pub roots: Vec<Local<'s>>,
    /// These must be initialized before the objects are used. Their initializers may want the roots.
    pub classes: Vec<ClassRef>,
}
