//! The heap as an HPROF file, version 1.0.2. An object's id is its address, and a class's is its mirror's.

mod output;

use std::path::Path;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Instant;

use abi::BasicType;
use abi::object::{ARRAY_ELEMENTS, REFERENCE_SHIFT, size_shift};
use cache::guard::{Existing, create_private};
use output::{Gzip, Output};
use rustc_hash::FxHashMap;
use vm::collect::Cause;
use vm::frame::{JavaFrame, JavaFrames};
use vm::handle::address_of;
use vm::known::OBJECT;
use vm::object::Array;
use vm::{Class, ClassRef, Field, Local, Scope, Thread, World, vm};

use super::{Answer, locks};

mod record {
    pub const TEXT: u8 = 0x01;
    pub const CLASS_NAME: u8 = 0x02;
    pub const FRAME: u8 = 0x04;
    pub const TRACE: u8 = 0x05;
    pub const END: u8 = 0x2c;
}

mod item {
    pub const GLOBAL_ROOT: u8 = 0x01;
    pub const HANDLE_ROOT: u8 = 0x02;
    pub const FRAME_ROOT: u8 = 0x03;
    pub const CLASS_ROOT: u8 = 0x05;
    pub const THREAD_ROOT: u8 = 0x08;
    pub const CLASS: u8 = 0x20;
    pub const INSTANCE: u8 = 0x21;
    pub const REFERENCE_ARRAY: u8 = 0x22;
    pub const PRIMITIVE_ARRAY: u8 = 0x23;
}

const ID_SIZE: usize = 8;
/// The empty trace, which stands for where everything was allocated. A thread's follows it by its own number.
const NO_TRACE: u32 = 1;
/// The name under which a class's constants and the like are listed among its static fields.
const KEPT: &[u8] = b"<resolved_references>";

pub struct Order<'a> {
    pub path: &'a Path,
    pub only_live: bool,
    pub overwrite: bool,
    pub gzip_level: Option<i64>,
}

/// Only the user can read the file, since it has all the program's secrets.
pub fn write(cx: &Scope, Order { path, only_live, overwrite, gzip_level }: Order<'_>) -> Answer {
    let (started, gzip) = (Instant::now(), gzip_level.map(Gzip::new).transpose()?);
    let open = || create_private(path, if overwrite { Existing::Overwrite } else { Existing::Refuse });
    let file = cx.safely(open).map_err(|error| format!("Unable to create {}: {error}", path.display()))?;
    let written = cx.stop_the_world(|world| {
        if only_live {
            world.collect_garbage(Cause::HeapDump);
        }
        let (texts, classes) = Default::default();
        Dump { world, out: Output::new(file, gzip), texts, classes }.write()
    });
    let size = written.map_err(|error| format!("The dump {} is incomplete: {error}", path.display()))?;
    Ok(format!("Heap dump file created [{size} bytes in {:.3} secs]\n", started.elapsed().as_secs_f64()))
}

fn code(ty: BasicType) -> u8 {
    match ty {
        BasicType::Reference => 2,
        BasicType::Boolean => 4,
        BasicType::Char => 5,
        BasicType::Float => 6,
        BasicType::Double => 7,
        BasicType::Byte => 8,
        BasicType::Short => 9,
        BasicType::Int => 10,
        BasicType::Long => 11,
    }
}

fn size(ty: BasicType) -> usize {
    if ty == BasicType::Reference { ID_SIZE } else { 1 << size_shift(ty) }
}

/// # Safety
/// The object must have a value of this type at this offset.
#[inline]
unsafe fn copy_value(out: &mut Output, object: Local<'_>, offset: usize, ty: BasicType) {
    // SAFETY: the caller's promise.
    unsafe {
        match size_shift(ty) {
            _ if ty == BasicType::Reference => {
                out.id((object.load::<u32>(offset, Relaxed) as usize) << REFERENCE_SHIFT)
            }
            0 => out.u8(object.load(offset, Relaxed)),
            1 => out.u16(object.load(offset, Relaxed)),
            2 => out.u32(object.load(offset, Relaxed)),
            _ => out.bytes(&object.load::<i64>(offset, Relaxed).to_be_bytes()),
        }
    };
}

fn instance_fields(class: ClassRef) -> impl Iterator<Item = Field> + Clone {
    class.fields().filter(|field| !field.is_static())
}

struct Described {
    number: u32,
    id: usize,
    /// The offsets and types of an instance's fields: its class's own, then its superclasses'.
    fields: Vec<(u32, BasicType)>,
    /// Of their values in the file.
    size: usize,
}

struct Dump<'w, 's> {
    world: &'w World<'s>,
    out: Output,
    texts: FxHashMap<&'static [u8], usize>,
    /// By class word.
    classes: FxHashMap<u32, Described>,
}

impl Dump<'_, '_> {
    /// Readers want all names and traces before the heap, and all classes before the first instance.
    fn write(mut self) -> std::io::Result<usize> {
        let (world, time) = (self.world, os::clock::current_time_millis());
        self.out.bytes(b"JAVA PROFILE 1.0.2\0").u32(ID_SIZE as u32).bytes(&time.to_be_bytes());
        let loaders = vm().loaders.all().into_iter();
        let classes: Vec<_> = loaders
            .flat_map(|loader| loader.defined_classes())
            .filter(|class| !class.is_primitive())
            .collect();
        self.text(KEPT);
        classes.iter().for_each(|class| self.name_class(class));
        self.out.record(record::TRACE, 12).u32(NO_TRACE).u32(0).u32(0);
        let threads = locks::java_threads(world);
        threads.iter().zip(1..).for_each(|(&(thread, _), number)| self.trace(thread, number));

        classes.iter().for_each(|class| world.scope().nested(|cx| self.class(cx, class)));
        world.for_each_object(|_, object| match object.as_array() {
            Some(array) => self.array(array),
            None if Class::of_mirror(object)
                .is_some_and(|class| self.classes.contains_key(&class.word())) => {}
            None => match vm::continuation::kept_by_chunk(object) {
                Some(kept) => self.chunk(object, &kept),
                None => self.instance(object),
            },
        });
        threads
            .iter()
            .zip(1..)
            .for_each(|(&(thread, object), number)| self.thread_roots(thread, object, number));
        for class in classes.iter().filter(|class| class.is_permanent()) {
            self.out.item(item::CLASS_ROOT).id(self.classes[&class.word()].id);
        }
        vm().heap.for_each_strong_root(&mut |object| _ = self.out.item(item::GLOBAL_ROOT).id(object).id(0));
        self.out.record(record::END, 0);
        self.out.finish()
    }

    fn text(&mut self, text: &'static [u8]) -> usize {
        let id = self.texts.len() + 1;
        *self.texts.entry(text).or_insert_with(|| {
            self.out.record(record::TEXT, ID_SIZE + text.len()).id(id).bytes(text);
            id
        })
    }

    fn id_of(&self, class: ClassRef) -> usize {
        self.world.scope().nested(|cx| class.mirror(cx).address())
    }

    fn name_class(&mut self, class: ClassRef) {
        let (number, id, name) = (self.classes.len() as u32 + 1, self.id_of(class), self.text(class.name()));
        self.out.record(record::CLASS_NAME, 8 + 2 * ID_SIZE).u32(number).id(id).u32(NO_TRACE).id(name);
        class.fields().for_each(|field| _ = self.text(field.name()));
        let fields: Vec<_> =
            class.superclasses().flat_map(instance_fields).map(|field| (field.offset, field.ty)).collect();
        let size = fields.iter().map(|field| size(field.1)).sum();
        self.classes.insert(class.word(), Described { number, id, fields, size });
    }

    fn trace(&mut self, thread: &Thread, number: u32) {
        const NATIVE_LINE: i32 = -3;
        const UNKNOWN_LINE: i32 = -1;
        let frame_id = |depth: usize| (number as usize) << 32 | depth;
        let mut depth = 0;
        for JavaFrame { method, bytecode_index } in JavaFrames::of_stopped(self.world, thread) {
            let source = method.class().declared_image().source_file().unwrap_or(b"Unknown Source");
            let [name, descriptor, source] =
                [method.name(), method.descriptor(), source].map(|text| self.text(text));
            let class = self.classes.get(&method.class().word()).map_or(0, |class| class.number);
            let line = method.line_at(bytecode_index).map_or(UNKNOWN_LINE, i32::from);
            let line = if method.flags().is_native() { NATIVE_LINE } else { line };
            let out = self.out.record(record::FRAME, 8 + 4 * ID_SIZE);
            out.id(frame_id(depth)).id(name).id(descriptor).id(source).u32(class).u32(line as u32);
            depth += 1;
        }
        self.out
            .record(record::TRACE, 12 + depth * ID_SIZE)
            .u32(NO_TRACE + number)
            .u32(number)
            .u32(depth as u32);
        (0..depth).for_each(|depth| _ = self.out.id(frame_id(depth)));
    }

    fn thread_roots(&mut self, thread: &Thread, object: Local<'_>, number: u32) {
        const NO_FRAME: u32 = u32::MAX;
        self.out.item(item::THREAD_ROOT).id(object.address()).u32(number).u32(NO_TRACE + number);
        let (mut frames, mut depth) = (JavaFrames::of_stopped(self.world, thread), 0);
        while frames.next().is_some() {
            for held in frames.references(self.world, thread) {
                self.out.item(item::FRAME_ROOT).id(held).u32(number).u32(depth);
            }
            depth += 1;
        }
        for held in self.world.handles_of(thread) {
            self.out.item(item::HANDLE_ROOT).id(held).u32(number).u32(NO_FRAME);
        }
    }

    /// The format has no place for the fields of a mirror, or for a class's constants. They are listed as static
    /// fields, so that what only they keep alive does not pass for garbage.
    fn class(&mut self, cx: &Scope, class: ClassRef) {
        let mirror = class.mirror(cx);
        let references = instance_fields(mirror.class()).filter(|field| field.ty == BasicType::Reference);
        let mut kept = self.world.objects_kept_by(class);
        kept.extend(
            references.map(|field| address_of(field.get(cx, mirror).reference())).filter(|&held| held != 0),
        );
        let statics = class.fields().filter(|field| field.is_static());
        kept.truncate(usize::from(u16::MAX) - statics.clone().count());

        let superclass = class.superclass().map_or(0, |superclass| self.id_of(superclass));
        let (loader, domain) =
            (address_of(class.loader().object(cx)), address_of(class.protection_domain(cx)));
        let out = self.out.item(item::CLASS);
        out.id(mirror.address()).u32(NO_TRACE).id(superclass).id(loader).id(0).id(domain).id(0).id(0);
        out.u32(self.classes[&class.word()].size as u32)
            .u16(0)
            .u16((statics.clone().count() + kept.len()) as u16);
        for field in statics {
            out.id(self.texts[field.name()]).u8(code(field.ty));
            // SAFETY: a class's static fields are in its mirror.
            unsafe { copy_value(out, mirror, field.offset as usize, field.ty) };
        }
        kept.into_iter()
            .for_each(|held| _ = out.id(self.texts[KEPT]).u8(code(BasicType::Reference)).id(held));
        out.u16(instance_fields(class).count() as u16);
        instance_fields(class).for_each(|field| _ = out.id(self.texts[field.name()]).u8(code(field.ty)));
    }

    fn instance(&mut self, object: Local<'_>) {
        let Some(class) = self.classes.get(&object.class().word()) else { return };
        let out = self
            .out
            .item(item::INSTANCE)
            .id(object.address())
            .u32(NO_TRACE)
            .id(class.id)
            .u32(class.size as u32);
        // SAFETY: these are the fields of the object's class.
        class.fields.iter().for_each(|&(offset, ty)| unsafe { copy_value(out, object, offset as usize, ty) });
    }

    /// Frozen frames are no fields, so the object that holds them passes for an `Object[]`.
    fn chunk(&mut self, object: Local<'_>, kept: &[usize]) {
        let class =
            OBJECT.loaded().and_then(Class::existing_array_class).map_or(0, |class| self.id_of(class));
        let out = self.out.sized_item(item::REFERENCE_ARRAY, 8 + (2 + kept.len()) * ID_SIZE);
        out.id(object.address()).u32(NO_TRACE).u32(kept.len() as u32).id(class);
        kept.iter().for_each(|&held| _ = out.id(held));
    }

    /// A record's length has 32 bits, so the largest arrays are cut short.
    fn array(&mut self, array: Array<'_>) {
        let (ty, class) =
            (array.element_type(), self.classes.get(&array.class().word()).map_or(0, |class| class.id));
        let is_primitive = ty != BasicType::Reference;
        let (tag, head) = if is_primitive {
            (item::PRIMITIVE_ARRAY, 9 + ID_SIZE)
        } else {
            (item::REFERENCE_ARRAY, 8 + 2 * ID_SIZE)
        };
        let length = array.len().min((u32::MAX as usize - 1 - head) / size(ty));
        let out = self
            .out
            .sized_item(tag, head + length * size(ty))
            .id(array.address())
            .u32(NO_TRACE)
            .u32(length as u32);
        if is_primitive {
            out.u8(code(ty))
        } else {
            out.id(class)
        };
        if ty == BasicType::Byte {
            // SAFETY: the world is stopped.
            return unsafe { array.bytes() }.chunks(1 << 16).for_each(|chunk| _ = out.bytes(chunk));
        }
        for index in 0..length {
            // SAFETY: the array has this element.
            unsafe { copy_value(out, *array, ARRAY_ELEMENTS as usize + (index << size_shift(ty)), ty) };
        }
    }
}
