//! Stack traces. A throwable keeps two ints a frame, and elements are made only if they are asked for.

use classfile::mutf8;
use smallvec::SmallVec;
use vm::frame::{JavaFrame, JavaFrames};
use vm::known::OBJECT;
use vm::object::Array;
use vm::{EditionRef, KnownClass, KnownField, KnownMethod, Local, Method, Reference, Result, Scope, error};

use super::Role;
use crate::boot::launch;
use crate::export::{entry_points, non_null};
use crate::options::flags::table as flag;
use crate::release::{Release, release};
use crate::{classes, threads, virtual_threads};

const ELEMENT: &str = "java/lang/StackTraceElement";
/// Set in the first frame's bytecode index if the exception arose in a hidden frame above it.
const BELOW_HIDDEN: u32 = 1 << 31;
/// The frames that a throwable has room for in advance. Its depth is the negation until they are used.
const RESERVED: usize = 32;
const NATIVE_LINE: i32 = -2;
const UNKNOWN_LINE: i32 = -1;

/// An `int[]` of methods and bytecode indexes. If some of their classes could be unloaded, an `Object[]` of
/// that and their mirrors.
static BACKTRACE: KnownField<Reference> = KnownField::new("java/lang/Throwable", "backtrace");
static DEPTH: KnownField<i32> = KnownField::new("java/lang/Throwable", "depth");
static LOADER_NAME: KnownField<Reference> = KnownField::new("java/lang/ClassLoader", "name");
static ELEMENT_CLASS: KnownClass = KnownClass::new(ELEMENT);
static FORMAT: KnownMethod =
    KnownMethod::new(ELEMENT, "of", "([Ljava/lang/StackTraceElement;)[Ljava/lang/StackTraceElement;");
static MIRROR: KnownField<Reference> = KnownField::new(ELEMENT, "declaringClassObject");
static LOADER: KnownField<Reference> = KnownField::new(ELEMENT, "classLoaderName");
static MODULE: KnownField<Reference> = KnownField::new(ELEMENT, "moduleName");
static VERSION: KnownField<Reference> = KnownField::new(ELEMENT, "moduleVersion");
static CLASS: KnownField<Reference> = KnownField::new(ELEMENT, "declaringClass");
static METHOD: KnownField<Reference> = KnownField::new(ELEMENT, "methodName");
static FILE: KnownField<Reference> = KnownField::new(ELEMENT, "fileName");
static LINE: KnownField<i32> = KnownField::new(ELEMENT, "lineNumber");

fn deepest() -> usize {
    launch().options.deepest_trace.unwrap_or(usize::MAX)
}

/// Addresses of methods, with bytecode indexes.
type Frames = SmallVec<[[u32; 2]; 128]>;

/// The visible frames of a stack, whose classes a scope keeps alive.
#[derive(Default)]
pub struct Trace<'s> {
    frames: Frames,
    mirrors: Vec<Local<'s>>,
}

/// The frames of a trace that is being recorded.
#[derive(Default)]
pub(super) struct Visible {
    pub frames: Frames,
    /// Whether the class of any could be unloaded.
    pub has_mortal: bool,
}

impl Visible {
    /// Adds the frame unless it is hidden, and tells whether it has added a mortal one.
    #[inline]
    pub fn add(&mut self, JavaFrame { method, bytecode_index }: JavaFrame) -> bool {
        let role = Role::of(method);
        if role.contains(Role::HIDDEN) {
            return false;
        }
        self.frames.push([method.address(), bytecode_index]);
        self.has_mortal |= role.contains(Role::MORTAL);
        role.contains(Role::MORTAL)
    }
}

impl<'s> Trace<'s> {
    pub fn record(cx: &'s Scope, frames: impl Iterator<Item = JavaFrame>, deepest: usize) -> Self {
        let mut visible = Visible::default();
        frames
            .filter(|at| !Role::HIDDEN.fits(at.method))
            .take(deepest)
            .for_each(|frame| _ = visible.add(frame));
        Self::keeping(cx, visible)
    }

    fn of_thread(world: &vm::World<'s>, thread: Local<'_>) -> Option<Self> {
        if virtual_threads::is_virtual(thread) {
            let mut all = Vec::new();
            virtual_threads::stacks::visit(world, thread, |frames, _| all.extend(frames));
            return Some(Self::record(world.scope(), all.into_iter(), deepest()));
        }
        threads::with_native(thread, |thread| {
            Self::record(world.scope(), JavaFrames::of_platform(world, thread), deepest())
        })
    }

    #[inline]
    fn keeping(cx: &'s Scope, Visible { frames, has_mortal }: Visible) -> Self {
        let (mut mirrors, mut kept) = (Vec::new(), None);
        for &[method, _] in frames.iter().take_while(|_| has_mortal) {
            // SAFETY: the method has a frame.
            let method = unsafe { Method::from_address(method) };
            if Role::MORTAL.fits(method) && kept.replace(method.class()) != Some(method.class()) {
                mirrors.push(method.class().mirror(cx));
            }
        }
        Self { frames, mirrors }
    }

    pub fn depth(&self) -> usize {
        self.frames.len()
    }

    fn to_java(&self, cx: &'s Scope) -> Result<Array<'s>> {
        let words = cx.array_from(self.frames.as_flattened())?;
        if self.mirrors.is_empty() {
            return Ok(words);
        }
        let all = cx.new_array_of(OBJECT.get(cx)?, 1 + self.mirrors.len())?;
        all.set_reference(0, Some(*words));
        self.store_mirrors(all);
        Ok(all)
    }

    fn store_mirrors(&self, all: Array<'_>) {
        self.mirrors.iter().zip(1..).for_each(|(&mirror, index)| all.set_reference(index, Some(mirror)));
    }

    /// The handle that this takes to the backtrace keeps the classes.
    fn of_throwable(cx: &'s Scope, throwable: Local<'_>) -> Self {
        Self::of_backtrace(cx, BACKTRACE.get(cx, throwable), DEPTH.get(throwable))
    }

    fn of_backtrace(cx: &'s Scope, backtrace: Option<Local<'s>>, depth: i32) -> Self {
        let words = backtrace.and_then(|backtrace| words_of(cx, backtrace.as_array()?));
        let mut frames = smallvec::smallvec![[0; 2]; words.map_or(0, |_| depth.max(0) as usize)];
        words.inspect(|words| words.read(0, frames.as_flattened_mut()));
        Self { frames, mirrors: Vec::new() }
    }

    fn frames(&self) -> impl ExactSizeIterator<Item = JavaFrame> {
        self.frames.iter().map(|&[method, index]| {
            // SAFETY: `record` took the address of a method, whose class is kept.
            let method = unsafe { Method::from_address(method) };
            JavaFrame { method, bytecode_index: index & !BELOW_HIDDEN }
        })
    }

    /// A `StackTraceElement[]`.
    pub fn elements<'e>(&self, cx: &'e Scope) -> Result<Array<'e>> {
        let class = ELEMENT_CLASS.get(cx)?;
        let elements = cx.array_with(class, 0..self.depth(), |cx, _| cx.new_instance(class).map(Some))?;
        self.describe(cx, elements).map(|()| elements)
    }

    /// The same, once the library has worked out how each is to be printed.
    pub fn formatted_elements<'e>(&self, cx: &'e Scope) -> Result<Array<'e>> {
        let elements = self.elements(cx)?;
        FORMAT.call(cx, &[elements.into()]).map(|_| elements)
    }

    fn describe(&self, cx: &Scope, elements: Array<'_>) -> Result<()> {
        let mut previous = None;
        self.frames().enumerate().try_for_each(|(index, frame)| {
            let is_same_class = previous
                .replace(frame.method.edition())
                .is_some_and(|before| std::ptr::eq(before, frame.method.edition()));
            cx.nested(|cx| {
                let sibling = is_same_class.then(|| elements.reference(cx, index - 1)).flatten();
                describe(cx, non_null(cx, elements.reference(cx, index))?, frame, sibling)
            })
        })
    }
}

/// Fills in the fields of a `StackTraceElement` that depend only on its class.
fn describe_class(cx: &Scope, element: Local<'_>, edition: EditionRef) -> Result<()> {
    let class = edition.class();
    let intern = |text: Option<&[u8]>| text.map(|text| cx.intern_mutf8(text)).transpose();
    let version = class.module().descriptor().and_then(|descriptor| descriptor.version.as_deref());
    MIRROR.set(element, Some(class.mirror(cx)));
    LOADER.set(element, class.loader().object(cx).and_then(|loader| LOADER_NAME.get(cx, loader)));
    MODULE.set(element, intern(class.module().name().map(mutf8::from_str).as_deref())?);
    VERSION.set(element, intern(version.map(mutf8::from_str).as_deref())?);
    CLASS.set(element, Some(classes::name(cx, class)?));
    FILE.set(element, intern(edition.image().source_file())?);
    Ok(())
}

/// Fills in a `StackTraceElement`. A `sibling` is one of the same class.
pub(super) fn describe(
    cx: &Scope,
    element: Local<'_>,
    frame: JavaFrame,
    sibling: Option<Local<'_>>,
) -> Result<()> {
    let JavaFrame { method, bytecode_index } = frame;
    match sibling {
        Some(sibling) => [&MIRROR, &LOADER, &MODULE, &VERSION, &CLASS, &FILE]
            .iter()
            .for_each(|field| field.set(element, field.get(cx, sibling))),
        None => cx.nested(|cx| describe_class(cx, element, method.edition()))?,
    }
    METHOD.set(element, Some(cx.intern_mutf8(method.name())?));
    let line = || method.line_at(bytecode_index).map_or(UNKNOWN_LINE, i32::from);
    LINE.set(element, if method.flags().is_native() { NATIVE_LINE } else { line() });
    Ok(())
}

/// A throwable's `int[]`, and its whole backtrace.
fn backtrace<'s>(cx: &'s Scope, throwable: Local<'_>) -> Option<(Array<'s>, Array<'s>)> {
    let all = BACKTRACE.get(cx, throwable)?.as_array()?;
    Some((words_of(cx, all)?, all))
}

fn words_of<'s>(cx: &'s Scope, backtrace: Array<'s>) -> Option<Array<'s>> {
    let has_mirrors = backtrace.element_type() == abi::BasicType::Reference;
    if has_mirrors { backtrace.reference(cx, 0)?.as_array() } else { Some(backtrace) }
}

/// See [`vm::Host::reserve_stack_trace`].
pub fn reserve(cx: &Scope, throwable: Local<'_>) -> Result<()> {
    let all = cx.new_array_of(OBJECT.get(cx)?, 1 + RESERVED)?;
    all.set_reference(0, Some(*cx.array_from(&[0; 2 * RESERVED])?));
    BACKTRACE.set(throwable, Some(*all));
    DEPTH.set(throwable, -(RESERVED as i32));
    Ok(())
}

/// Records the current stack in a throwable, without the frames that are making it.
pub fn fill_in(cx: &Scope, throwable: Local<'_>) -> Result<()> {
    let class = throwable.class();
    let mut frames = JavaFrames::of(cx);
    let mut top = frames.next();
    for role in [Role::FILLS_IN_STACK_TRACE, Role::CONSTRUCTOR] {
        while top.is_some_and(|top| role.fits(top.method) && class.is_subtype_of(top.method.class())) {
            top = frames.next();
        }
    }
    let room = (DEPTH.get(throwable) < 0).then(|| backtrace(cx, throwable)).flatten();
    let mut visible = Visible::default();
    top.map(|top| visible.add(top));
    super::memo::walk(frames, &mut visible, if room.is_some() { RESERVED } else { deepest() });
    let mut trace = Trace::keeping(cx, visible);
    if let Some([_, index]) =
        trace.frames.first_mut().filter(|_| top.is_some_and(|top| Role::HIDDEN.fits(top.method)))
    {
        *index |= BELOW_HIDDEN;
    }
    match room {
        Some((words, all)) => {
            words.write(0, trace.frames.as_flattened());
            trace.store_mirrors(all);
        }
        None => BACKTRACE.set(throwable, Some(*trace.to_java(cx)?)),
    }
    DEPTH.set(throwable, trace.depth() as i32);
    Ok(())
}

entry_points! {
    fn JVM_FillInStackTrace(cx, throwable: Local<'s>) {
        fill_in(cx, throwable)
    }

    /// JDK 17 passes the throwable, and later ones its backtrace.
    fn JVM_InitStackTraceElementArray(cx, elements: Array<'s>, source: Local<'s>) {
        let trace = match release() {
            Release::Jdk17 => Trace::of_throwable(cx, source),
            Release::Jdk21 | Release::Jdk25 => Trace::of_backtrace(cx, Some(source), elements.len() as i32),
        };
        if trace.depth() != elements.len() {
            return Err(cx.throw_plain("java/lang/IndexOutOfBoundsException"));
        }
        trace.describe(cx, elements)
    }

    fn JVM_GetExtendedNPEMessage(cx, throwable: Local<'s>) -> Option<Local<'s>> {
        let trace = Trace::of_throwable(cx, throwable);
        let top = trace.frames().next().filter(|_| trace.frames[0][1] & BELOW_HIDDEN == 0 && launch().options.flags.get(flag::ShowCodeDetailsInExceptionMessages));
        let message = top.and_then(|top| classfile::null_message(top.method.code()?, top.bytecode_index));
        message.map(|message| cx.new_string(&message)).transpose()
    }

    /// This and the next give null for a thread that is not alive.
    fn JVM_GetStackTrace(cx, thread: Local<'s>) -> Option<Array<'s>> {
        cx.stop_the_world(|world| Trace::of_thread(world, thread)).map(|trace| trace.elements(cx)).transpose()
    }

    fn JVM_DumpThreads(cx, _class: crate::export::Unused, objects: Array<'s>) -> Array<'s> {
        if objects.is_empty() {
            return Err(cx.throw_plain(error::ILLEGAL_ARGUMENT));
        }
        let traces: Vec<_> = cx.stop_the_world(|world| {
            (0..objects.len()).map(|index| Trace::of_thread(world, objects.reference(cx, index)?)).collect()
        });
        let component = ELEMENT_CLASS.get(cx)?.array_class(cx)?;
        cx.array_with(component, traces.iter(), |cx, trace| trace.as_ref().map(|trace| trace.elements(cx).map(|all| *all)).transpose())
    }
}
