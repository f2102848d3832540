//! What all frames at one call have in common: where they return to, and which of their words are live.
//!
//! A plan is an object, and each frozen frame refers to its own. It keeps the classes and constants of the code alive,
//! and the code stays for as long as the plan does. So the collector alone finds out what frozen frames still need.

use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed, Release};

use abi::frame::{CALLER_FRAME, RETURN_ADDRESS, baseline, optimized};
use abi::object::chunk::{CONTENTS, PARENT};
use parking_lot::Mutex;
use rustc_hash::FxHashMap;

use super::chunk::{Chunk, Load, compress, expand};
use crate::code::{Body, Content, Stubs};
use crate::frame::{Frame, FrameKind, Frames, JavaFrame, at};
use crate::known::OBJECT;
use crate::{Global, Local, Result, Scope, World, jit, vm};

/// Frames with equal keys have one plan.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Key {
    pc: u32,
    /// The bytes from the callee's frame pointer to the frame's own.
    pub size: u32,
    /// These two are 0 where `pc` tells them.
    method: u32,
    bytecode_index: u32,
}

impl Key {
    /// `None` if there is no method's frame on the stack to return to, but an entry frame, a mount frame or the barrier.
    ///
    /// # Safety
    /// `callee` must be the frame pointer of a frame that generated code has called.
    #[inline]
    pub unsafe fn of_caller(stubs: &Stubs, callee: usize) -> Option<Self> {
        // SAFETY: the caller's promise, and the return address tells which slots the frame has.
        unsafe {
            let (fp, pc): (usize, usize) = (*at(callee, CALLER_FRAME), *at(callee, RETURN_ADDRESS));
            let key =
                Self { pc: pc as u32, size: fp.wrapping_sub(callee) as u32, method: 0, bytecode_index: 0 };
            match stubs.shared_offset(pc) {
                None => Some(key),
                Some(offset) if stubs.layout.interpreter.contains(&offset) => Some(Self {
                    method: *at(fp, baseline::METHOD),
                    bytecode_index: *at(fp, baseline::BYTECODE_INDEX),
                    ..key
                }),
                Some(offset) if stubs.layout.native.contains(&offset) => {
                    Some(Self { method: *at(fp, baseline::METHOD), ..key })
                }
                Some(_) if pc == stubs.lazy_deoptimize() => {
                    Some(Self { pc: *at(fp, optimized::ORIGINAL_PC), ..key })
                }
                Some(_) => None,
            }
        }
    }

    /// Its two places in [`RECENT`].
    #[inline]
    fn places(self) -> [&'static AtomicU32; 2] {
        let mixed = (self.pc ^ self.method ^ self.bytecode_index << 20).wrapping_mul(0x9e37_79b9);
        let index = (mixed >> (u32::BITS - RECENT.len().ilog2())) as usize;
        [&RECENT[index], &RECENT[index ^ 1]]
    }
}

/// References to plans that have been used since the last collection.
static RECENT: [AtomicU32; 4096] = [const { AtomicU32::new(0) }; _];

/// The words of a plan's object. Its [`Offsets`] follow.
#[repr(C)]
struct Outline {
    key: Key,
    code: Code,
    load: Load,
    holds_monitors: bool,
}

/// Three lists, each of which ends with 0: a frame's references, its compressed references and its other words.
///
/// Most are so short that a loop with a count, which the compiler would unroll, takes longer.
struct Offsets(*mut i32);

impl Offsets {
    /// # Safety
    /// A list must be left.
    #[inline(always)]
    unsafe fn take_list(&mut self, mut visit: impl FnMut(i32)) {
        // SAFETY: the caller's promise.
        while let offset @ ..0 = unsafe { *advance(&mut self.0) } {
            visit(offset);
        }
    }
}

#[derive(Clone, Copy)]
enum Code {
    Optimized(&'static jit::Optimized),
    Baseline {
        method: u32,
        /// The word of the bytecode index and the stack depth.
        position: u64,
        /// For the interpreter in the runtime: where its saved pointer into the operand stack leads.
        top: Option<i32>,
    },
}

/// A plan's address, which is valid until the next safepoint.
#[derive(Clone, Copy)]
pub(super) struct Plan(usize);

impl Plan {
    /// # Safety
    /// A plan must be at `address`.
    #[inline]
    pub unsafe fn at(address: usize) -> Self {
        Self(address)
    }

    #[inline]
    pub fn recent(key: Key) -> Option<Self> {
        let found = |place: &AtomicU32| {
            Some(Self(expand(place.load(Acquire)))).filter(|plan| plan.0 != 0 && plan.outline().key == key)
        };
        let [first, second] = key.places();
        found(first).or_else(|| found(second))
    }

    fn make_recent(self) {
        let [first, second] = self.outline().key.places();
        if first.load(Relaxed) != compress(self.0) {
            second.store(first.swap(compress(self.0), AcqRel), Release);
        }
    }

    #[inline]
    fn outline<'a>(self) -> &'a Outline {
        // SAFETY: a plan has not moved, and never changes.
        unsafe { &*at(self.0, CONTENTS) }
    }

    #[inline]
    fn offsets(self) -> Offsets {
        Offsets(at(self.0 + size_of::<Outline>(), CONTENTS))
    }

    #[inline]
    pub fn size(self) -> u32 {
        self.outline().key.size
    }

    #[inline]
    pub fn holds_monitors(self) -> bool {
        self.outline().holds_monitors
    }

    /// `load` and one frame more.
    #[inline]
    pub fn added_to(self, load: Load) -> Load {
        let own = self.outline().load;
        Load { references: load.references + own.references, words: load.words + own.words }
    }

    /// Appends the frame at `fp` to a chunk's contents.
    ///
    /// # Safety
    /// The frame must be of this plan, and the chunk must have room.
    #[inline]
    pub unsafe fn freeze(self, fp: usize, (references, words): &mut (*mut u32, *mut u64)) {
        let mut offsets = self.offsets();
        // SAFETY: the caller's promise.
        unsafe {
            *advance(references) = compress(self.0);
            offsets.take_list(|offset| *advance(references) = compress(*at(fp, offset)));
            offsets.take_list(|offset| *advance(references) = *at(fp, offset));
            offsets.take_list(|offset| *advance(words) = *at(fp, offset));
        }
    }

    /// Builds the next frame of a chunk's contents as the caller of `callee`, and gives its frame pointer. If its code
    /// has become invalid, it deoptimizes when it is returned to.
    ///
    /// # Safety
    /// There must be such a frame, and the memory above `callee` must be its to take.
    #[inline]
    pub unsafe fn thaw(
        stubs: &Stubs,
        callee: usize,
        (references, words): &mut (*mut u32, *mut u64),
    ) -> usize {
        // SAFETY: the caller's promise, and the plan describes what follows it.
        unsafe {
            let plan = Self(expand(*advance(references)));
            let Outline { key, code, .. } = plan.outline();
            let (fp, mut offsets) = (callee + key.size as usize, plan.offsets());
            *at(callee, CALLER_FRAME) = fp;
            *at(callee, RETURN_ADDRESS) = key.pc as usize;
            match *code {
                Code::Optimized(body) if body.is_valid() => {}
                Code::Optimized(_) => {
                    *at(fp, optimized::ORIGINAL_PC) = key.pc as usize;
                    *at(callee, RETURN_ADDRESS) = stubs.lazy_deoptimize();
                }
                Code::Baseline { method, position, .. } => {
                    *at(fp, baseline::METHOD) = method;
                    *at(fp, baseline::BYTECODE_INDEX) = position;
                    *at(fp, baseline::LOCKED) = 0usize;
                }
            }
            offsets.take_list(|offset| *at(fp, offset) = expand(*advance(references)));
            offsets.take_list(|offset| *at(fp, offset) = u64::from(*advance(references)));
            offsets.take_list(|offset| *at(fp, offset) = *advance(words));
            if let Code::Baseline { top: Some(top), .. } = *code {
                *at(callee, stubs.layout.saved_top) = at::<u64>(fp, top);
            }
            fp
        }
    }
}

/// Gives the pointer, and moves it on by one.
#[inline]
fn advance<T>(pointer: &mut *mut T) -> *mut T {
    std::mem::replace(pointer, pointer.wrapping_add(1))
}

/// What a frame of this code keeps alive, as one object.
fn kept_by<'s>(cx: &'s Scope, frame: &Frame) -> Result<Local<'s>> {
    let FrameKind::Optimized(body) = frame.kind() else {
        return Ok(frame.baseline_position().0.class().mirror(cx));
    };
    let objects: Vec<_> = body.objects(cx).collect();
    cx.array_with(OBJECT.get(cx)?, objects.into_iter(), |cx, object| Ok(Some(cx.keep(object))))
        .map(|all| *all)
}

fn new_plan<'s>(cx: &'s Scope, key: Key, frame: &Frame) -> Result<Local<'s>> {
    let (code, holds_monitors) = match frame.kind() {
        FrameKind::Optimized(body) => {
            let mut inlined = body.tables.frames_at(frame.site(body)).map(|state| JavaFrame {
                method: body.methods[state.method.0 as usize],
                bytecode_index: state.bytecode_index,
            });
            (Code::Optimized(body), inlined.any(JavaFrame::may_hold_monitors))
        }
        kind => {
            let (method, bytecode_index) = frame.baseline_position();
            let has_top =
                matches!(kind, FrameKind::Interpreted) && frame.is_in_runtime && method.runs_bytecode();
            // SAFETY: a baseline frame has this word, and an exit frame of the interpreter that register.
            let (position, top) = unsafe {
                let top = has_top.then(|| *at::<usize>(frame.callee, vm().stubs.layout.saved_top));
                (*at(frame.fp, baseline::BYTECODE_INDEX), top.map(|top| top.wrapping_sub(frame.fp) as i32))
            };
            let code = Code::Baseline { method: method.address(), position, top };
            (code, JavaFrame { method, bytecode_index }.may_hold_monitors())
        }
    };
    let (kept, contents) = (kept_by(cx, frame)?, frame.contents(cx));
    let references = (1 + contents.references.len() + contents.compressed.len()) as u32;
    let load = Load { references, words: contents.words.len() as u32 };
    let offsets = [contents.references, contents.compressed, contents.words, Vec::new()].join(&0);
    let words = (size_of::<Outline>() + size_of_val(offsets.as_slice())).div_ceil(8) as u32;
    let plan = Chunk::allocate(cx, Load { references: 0, words })?;
    // SAFETY: the object is a new chunk with room for all this.
    unsafe {
        plan.store_reference(PARENT as usize, Some(kept), Relaxed);
        let outline: *mut Outline = at(plan.address(), CONTENTS);
        outline.write(Outline { key, code, load, holds_monitors });
        outline.add(1).cast::<i32>().copy_from_nonoverlapping(offsets.as_ptr(), offsets.len());
    }
    Ok(plan)
}

/// All plans, held weakly.
#[derive(Default)]
pub(crate) struct Plans(Mutex<FxHashMap<Key, Global>>);

impl Plans {
    /// The plan of the frame that has called `callee`, and has this key.
    pub(super) fn find<'s>(
        &self,
        cx: &'s Scope,
        key: Key,
        callee: usize,
        is_exit: bool,
    ) -> Result<Local<'s>> {
        if let Some(plan) = Plan::recent(key) {
            return Ok(cx.hold(plan.0));
        }
        let known = self.0.lock().get(&key).and_then(|plan| plan.get(cx));
        let plan = match known {
            Some(plan) => plan,
            None => {
                let frame = Frames::calling(callee, is_exit).next().expect("the key is a frame's");
                let new = new_plan(cx, key, &frame)?;
                let mut all = self.0.lock();
                all.entry(key)
                    .or_insert_with(|| Global::weak(new))
                    .get(cx)
                    .expect("dead plans are dropped at once")
            }
        };
        Plan(plan.address()).make_recent();
        Ok(plan)
    }

    /// The code that frozen frames may return to.
    pub fn for_each_body(&self, _: &World<'_>, mut visit: impl FnMut(&Body)) {
        // SAFETY: a body stays while it has a plan.
        self.0.lock().keys().for_each(|key| visit(unsafe { Body::at(key.pc as usize) }));
    }

    /// Call it as soon as the heap has been collected.
    pub fn collected(&self, world: &World<'_>) {
        let mut all = self.0.lock();
        if all.is_empty() {
            return;
        }
        RECENT.iter().for_each(|place| place.store(0, Relaxed));
        all.retain(|_, plan| !plan.is_null());
        drop(all);
        self.for_each_body(world, |body| {
            if let Content::Optimized(body) = &body.content {
                body.spare_from_collection();
            }
        });
    }
}
