//! Leaving optimized code: one frame's state becomes objects, locks and interpreter frames.

use abi::body::{FrameState, Location, OnException, Resume, Site, Speculation, VirtualObject};
use abi::frame::exit;
use abi::object::REFERENCE_SHIFT;
use abi::{BasicType, Isa, Kind};
use classfile::bytecode::Instruction;
use classfile::{Constant, descriptor, flow};
use control::Loss;
use journal::Setback;
use rustc_hash::FxHashMap;

use super::body::Optimized;
use super::state::Compiled;
use super::transfer::{self, InterpreterFrame, Resumption};
use crate::frame::{self, Frame, FrameKind, Frames, Origin, at};
use crate::{ClassRef, Local, MethodRef, Result, Scope, Value, vm};

/// Replaces the frame that called the runtime with interpreter frames. If it is lazy, the frame's callee has
/// just returned.
pub(crate) fn deoptimize(cx: &Scope, is_lazy: bool) {
    let state = SiteState::of(cx, Frames::newest(cx));
    let (site, innermost) = (state.site, state.innermost());
    match site.reason.filter(|_| !is_lazy) {
        Some(speculation) => {
            let bettor = state.bettor(speculation);
            Compiled::record_failure(state.method(bettor), bettor.bytecode_index, speculation);
            state.give_up(format_args!("{speculation:?}"));
        }
        None => state.report_doom(),
    }
    let resumption = match site.resume {
        Resume::Entry => Resumption::Entry,
        Resume::Reexecute => Resumption::Execute,
        Resume::AfterCall => {
            let kind = result_of_invoke(state.method(innermost), innermost.bytecode_index);
            let in_register =
                |kind| state.value(Location::Register(kind, vm().stubs.layout.result_register(kind)), kind);
            Resumption::Return(kind.map_or(Value::Void, in_register))
        }
    };
    state.replace_frame(resumption);
}

/// Replaces `frame`, and all newer ones, with interpreter frames that throw the pending exception again.
pub(crate) fn deoptimize_to_throw(cx: &Scope, frame: &Frame) {
    let exception = cx.hold(cx.pending_exception.take());
    let state = SiteState::of(cx, *frame);
    if state.site.on_exception == OnException::Deoptimize {
        // The interpreter's unwinding records the lost bet in each frame that the exception passes.
        state.give_up(format_args!("NoException"));
    } else {
        state.report_doom();
    }
    state.replace_frame(Resumption::Throw(exception));
}

/// What the invoke instruction at `bytecode_index` pushes.
pub(super) fn result_of_invoke(method: MethodRef, bytecode_index: u32) -> Option<Kind> {
    let (Instruction::Invoke(_, index) | Instruction::InvokeDynamic(index)) =
        method.instruction(bytecode_index).0
    else {
        unreachable!("{method:?} makes no call at {bytecode_index}")
    };
    let signature = match method.info().image().constant(index) {
        Constant::MethodRef(member) | Constant::InterfaceMethodRef(member) => member.descriptor,
        Constant::InvokeDynamic(site) => site.descriptor,
        other => unreachable!("{other:?} is not called"),
    };
    descriptor::result(signature).map(BasicType::kind)
}

/// Reads an optimized frame at the call that it is making.
struct SiteState<'s> {
    cx: &'s Scope,
    frame: Frame,
    body: &'static Optimized,
    site: &'static Site,
    /// The virtual objects that have been allocated.
    objects: FxHashMap<u32, Local<'s>>,
}

impl<'s> SiteState<'s> {
    fn of(cx: &'s Scope, frame: Frame) -> Self {
        let FrameKind::Optimized(body) = frame.kind() else {
            unreachable!("only optimized code deoptimizes")
        };
        Self { cx, frame, body, site: frame.site(body), objects: FxHashMap::default() }
    }

    fn innermost(&self) -> &'static FrameState {
        &self.body.tables.frames[self.site.frame as usize]
    }

    fn method(&self, state: &FrameState) -> MethodRef {
        self.body.methods[state.method.0 as usize]
    }

    /// The frame at whose instruction a bet was made.
    fn bettor(&self, speculation: Speculation) -> &'static FrameState {
        let is_passed_over = |state: &FrameState| {
            speculation == Speculation::SegmentAccess
                && state.caller.is_some()
                && self.method(state).annotations().forces_inlining()
        };
        self.body.tables.frames_at(self.site).find(|state| !is_passed_over(state)).expect("a site has a root")
    }

    /// Invalid code has been discarded already, and the closing of an arena concerns only this frame.
    fn report_doom(&self) {
        let cause = if self.body.is_valid() { Setback::CLOSED_ARENA } else { Setback::INVALID_CODE };
        vm().jit.report.deoptimized(self.body, self.site, cause);
    }

    fn give_up(&self, cause: std::fmt::Arguments<'_>) {
        vm().jit.report.deoptimized(self.body, self.site, cause);
        Compiled::discard(self.body, Loss::FailedSpeculation);
    }

    /// The bits of a value as a baseline frame holds them. A reference's are valid until the next safepoint.
    fn bits(&self, location: Location) -> u64 {
        let in_register = |offset| {
            assert!(self.frame.is_in_runtime, "no register survives a Java call");
            // SAFETY: the exit frame has every register.
            unsafe { *at::<u64>(self.frame.callee, offset) }
        };
        // SAFETY: the compiler has described a slot of this frame.
        let in_frame = |offset| unsafe { *at::<u64>(self.frame.fp, offset) };
        let widen = |compressed: u64| u64::from(compressed as u32) << REFERENCE_SHIFT;
        let address = |object| crate::handle::address_of(object) as u64;
        match location {
            Location::Dead => 0,
            Location::Register(kind, number) if kind.is_floating() => {
                Isa::HOST.from_floating_register(kind, in_register(exit::floating_register(number)))
            }
            Location::Register(_, number) => in_register(exit::general_register(number)),
            Location::Frame(_, offset) => in_frame(offset),
            Location::CompressedRegister(number) => widen(in_register(exit::general_register(number))),
            Location::CompressedFrame(offset) => widen(in_frame(offset)),
            Location::Small(value) => i64::from(value) as u64,
            Location::Constant(index) => self.body.tables.constants[index as usize],
            Location::Object(id) => {
                self.cx.nested(|cx| crate::handle::address_of(self.body.object(cx, id)) as u64)
            }
            Location::Virtual(index) => address(self.objects.get(&index).copied()),
        }
    }

    fn value(&self, location: Location, kind: Kind) -> Value<'s> {
        // SAFETY: the compiler has described a value of this kind, and there has been no safepoint since it was read.
        unsafe { Value::from_bits(self.cx, Some(kind), self.bits(location)) }
    }

    fn reference(&self, location: Location) -> Option<Local<'s>> {
        self.value(location, Kind::Reference).reference()
    }

    fn elided_locks(&self) -> impl Iterator<Item = Location> + use<> {
        let tables = &self.body.tables;
        tables.frames_at(self.site).flat_map(|state| tables.span(state.elided_locks)).copied()
    }

    /// The box that `valueOf` would take from its class's cache.
    fn cached_box(&self, class: ClassRef, object: &VirtualObject) -> Option<Local<'s>> {
        let value = match object.fields.first().map(|&(_, ty, location)| self.value(location, ty.kind())) {
            Some(Value::Int(value)) => value.into(),
            Some(Value::Long(value)) => value,
            _ => 0,
        };
        let (name, least) = match class.name() {
            b"java/lang/Integer" => ("java/lang/Integer$IntegerCache", -128),
            b"java/lang/Long" => ("java/lang/Long$LongCache", -128),
            b"java/lang/Short" => ("java/lang/Short$ShortCache", -128),
            _ => ("java/lang/Character$CharacterCache", 0),
        };
        let holder = vm().loaders.boot().find(name.as_bytes())?;
        let cache =
            holder.field_named(b"cache")?.get(self.cx, holder.mirror(self.cx)).reference()?.as_array()?;
        let index = usize::try_from(value.checked_sub(least)?).ok().filter(|&index| index < cache.len())?;
        cache.value(self.cx, index).reference()
    }

    /// Allocates the objects that the frames can reach, and then fills them, since they may form cycles.
    fn materialize(&mut self) -> Result<()> {
        let (cx, tables) = (self.cx, &self.body.tables);
        if tables.virtual_objects.is_empty() {
            return Ok(());
        }
        let frames = tables.frames_at(self.site);
        let mut reached: Vec<_> =
            frames.flat_map(|state| tables.span(state.slots).iter().copied().chain([state.locked])).collect();
        reached.extend(self.elided_locks());
        let mut unfilled = Vec::new();
        while let Some(location) = reached.pop() {
            if let Location::Virtual(index) = location
                && !self.objects.contains_key(&index)
            {
                let object = &tables.virtual_objects[index as usize];
                let class = self.body.classes[object.class.0 as usize];
                if let Some(cached) = object.is_box.then(|| self.cached_box(class, object)).flatten() {
                    self.objects.insert(index, cached);
                    continue;
                }
                let allocated = match object.array_length {
                    Some(length) => cx.new_array(class, length as i32).map(|array| *array),
                    None => cx.new_bare_instance(class),
                };
                self.objects.insert(index, allocated?);
                unfilled.push(index);
                reached.extend(object.fields.iter().map(|field| field.2));
            }
        }
        for (index, object) in unfilled.into_iter().map(|index| (index, self.objects[&index])) {
            for &(offset, ty, location) in &tables.virtual_objects[index as usize].fields {
                let value = self.value(location, ty.kind());
                // SAFETY: the compiler has described a field or an element of this object.
                unsafe {
                    object.store_value(offset as usize, ty, value, std::sync::atomic::Ordering::Relaxed)
                };
            }
        }
        Ok(())
    }

    fn replace_frame(mut self, resumption: Resumption<'s>) {
        let (cx, tables) = (self.cx, &self.body.tables);
        if self.materialize().is_err() {
            return self.drop_frame();
        }
        self.elided_locks().filter_map(|lock| self.reference(lock)).for_each(|object| cx.lock(object));
        vm().jit.report.count("objects made by deoptimization", self.objects.len());
        vm().jit.report.count("locks taken by deoptimization", self.elided_locks().count());

        // There is no safepoint from here on.
        let frames = tables.frames_at(self.site).map(|state| InterpreterFrame {
            method: self.method(state),
            bytecode_index: state.bytecode_index,
            locked: state.locked,
            slots: tables.span(state.slots),
        });
        transfer::to_interpreter(
            cx,
            &self.frame,
            frames.collect(),
            |location| self.bits(location),
            resumption,
        );
    }

    /// There is no room for the objects that were optimized away, and no handler of this frame can run without
    /// them. So, as on HotSpot, it gives up its locks and its caller gets the `OutOfMemoryError`.
    fn drop_frame(&self) {
        let (tables, mut held) = (&self.body.tables, Vec::new());
        for state in tables.frames_at(self.site) {
            let code = self.method(state).code().expect("an inlined method has code");
            let location = |slot: u32| tables.span(state.slots).get(slot as usize).copied();
            let live =
                |slots: Vec<u32>| slots.into_iter().filter_map(location).find(|&at| at != Location::Dead);
            held.extend(flow::open_monitors(code, state.bytecode_index).into_iter().filter_map(live));
            held.push(state.locked);
        }
        for elided in self.elided_locks() {
            held.iter().position(|&lock| lock == elided).map(|index| held.swap_remove(index));
        }
        held.into_iter()
            .filter_map(|lock| self.reference(lock))
            .for_each(|object| _ = self.cx.unlock(object));
        frame::unwind(self.cx, Origin::Above(self.frame.fp));
    }
}
