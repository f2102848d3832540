//! The events that ask for compilations, and moving a running frame into better code.

use std::sync::atomic::Ordering::Relaxed;

use abi::body::{Resume, Speculation};
use abi::frame::baseline;
use abi::thread::STACK_SLACK;
use cache::History;
use control::{Entry, Request, SampleContext};
use policy::recompilation::{HeadStart, InterpretedSample};

use super::body::Optimized;
use super::compile::{has_loops, submit};
use super::report::Name;
use super::state::{Compiled, set_count};
use super::{cached, events, eviction, lifetime, transfer};
use crate::code::Body;
use crate::frame::{Frame, FrameKind, Frames, at};
use crate::{MethodRef, Scope, vm};

/// The back edges between two looks at a looping frame. It is prime, so that they fall in all of its loops.
const LOOP_PERIOD: u32 = 1009;

/// Under `stress`, one sample in so many deoptimizes the body that it finds.
const STRESS_ODDS: [bool; 16] = {
    let mut odds = [false; 16];
    odds[0] = true;
    odds
};

pub(super) fn set_back_edges(method: MethodRef, count: u32) {
    method.header().back_edges_left.store(count.try_into().unwrap_or(i32::MAX), Relaxed);
}

/// Before the method's first call. It must not reach a safepoint.
pub(crate) fn method_prepared(method: MethodRef) {
    let tiers = &vm().jit.policy.settings.tiers;
    let count = if vm().options.interpret_only { u32::MAX } else { tiers.count };
    set_count(method, count);
    set_back_edges(method, count.saturating_mul(tiers.back_edges_per_call));
    match (count != u32::MAX).then(|| cached::history(method)).flatten() {
        None => {}
        Some(History { versions, activity, .. }) if versions.is_empty() => {
            set_count(method, vm().jit.policy.decide(Name(method), &HeadStart { count, activity }));
        }
        Some(History { versions, .. }) => {
            Compiled::with_versions(method, || versions);
            Compiled::decide(method, |tiers, asker| tiers.count(method, asker, count));
        }
    }
}

/// Stops the counting of a method that stays in the interpreter.
fn is_left_alone(method: MethodRef) -> bool {
    let settings = &vm().jit.policy.settings;
    let has_patterns = !settings.tiers.limit.is_empty() || !settings.tiers.exclude.is_empty();
    let is_left = vm().options.interpret_only
        || method.tracks_locks()
        || has_patterns && !settings.allows(&Name(method).to_string());
    if is_left {
        events::left_alone(method);
        set_count(method, u32::MAX);
        set_back_edges(method, u32::MAX);
    }
    is_left
}

fn count_ran_out(cx: &Scope, frame: &Frame, method: MethodRef) {
    let request = Compiled::decide(method, |tiers, asker| {
        if !is_in_counting_tier(frame, Compiled::of(method)) && tiers.bursts().is_none() {
            if method.header().invocations_left.load(Relaxed) < 0 {
                // A late decrement has undone the count that came with the cold body.
                set_count(method, asker.policy.settings.tiers.warm_count);
            }
            return None;
        }
        let request = tiers.info.count_ran_out(asker);
        // A method that waits goes on counting, and moves up in the queue each time that it asks.
        set_count(method, request.map_or(u32::MAX, |_| asker.policy.settings.tiers.warm_count));
        tiers.shelf.take_owed();
        request
    });
    request.inspect(|&request| submit(cx, method, request));
}

/// Looks at the method's cached bodies. Tells whether that is all that this overflow was for.
fn looked_in_cache(cx: &Scope, method: MethodRef) -> bool {
    let is_waiting = Compiled::of(method).tiers.lock().shelf.is_waiting(Entry::Call);
    is_waiting && cached::reuse(cx, method, Entry::Call)
        || Compiled::decide(method, |tiers, asker| {
            tiers.shelf.take_owed().map(|rest| tiers.count(method, asker, rest)).is_some()
        })
}

/// Whether the frame's counts are the method's: not so in the interpreter once there is cold code.
fn is_in_counting_tier(frame: &Frame, compiled: &Compiled) -> bool {
    matches!(frame.kind(), FrameKind::Cold(_)) || compiled.cold.get().is_none()
}

pub(crate) fn invocation_overflow(cx: &Scope) {
    let frame = Frames::newest(cx);
    let method = frame.baseline_position().0;
    if is_left_alone(method) {
        return;
    }
    let compiled = Compiled::of(method);
    vm().jit.code_cache.sweep_if_due(cx);
    let was_asleep = eviction::wake(method, &mut compiled.tiers.lock());
    if !was_asleep && !looked_in_cache(cx, method) {
        count_ran_out(cx, &frame, method);
    }
    if compiled.tiers.lock().body(Entry::Call).is_some() {
        transfer::call_again(cx, &frame, method);
    } else if let (FrameKind::Interpreted, Some(cold)) = (frame.kind(), compiled.cold.get()) {
        frame.resume_at(cx, cold.body().address_at(cold.tables.resume_entry));
    }
}

pub(crate) fn back_edge_overflow(cx: &Scope) {
    let frame = Frames::newest(cx);
    let (method, header) = frame.baseline_position();
    if is_left_alone(method) {
        return;
    }
    set_back_edges(method, LOOP_PERIOD);
    let compiled = Compiled::of(method);
    vm().jit.code_cache.sweep_if_due(cx);
    // A deoptimized caller's inlined frame has not come in by the entry.
    eviction::wake(method, &mut compiled.tiers.lock());
    let is_interpreted = matches!(frame.kind(), FrameKind::Interpreted);
    let (is_waiting, starts_cold) = Compiled::decide(method, |tiers, asker| {
        (tiers.shelf.is_waiting(Entry::Loop(header)), asker.starts_cold())
    });
    // The frame of an obsolete method gets as far as cold code, which inlines nothing.
    let may_optimize = !method.is_obsolete();
    if may_optimize && is_waiting {
        cached::reuse(cx, method, Entry::Loop(header));
    }
    let has_body = || compiled.tiers.lock().body(Entry::Loop(header)).is_some();
    if is_interpreted && compiled.cold.get().is_none() && starts_cold && !has_body() {
        count_ran_out(cx, &frame, method);
    }
    if may_optimize
        && is_in_counting_tier(&frame, compiled)
        && !has_body()
        && has_looped_long(method, compiled)
    {
        let request = Compiled::decide(method, |tiers, asker| tiers.info.stuck_in_loop(asker, header));
        request.inspect(|&request| submit(cx, method, request));
    }
    let has_room = |reach: u32| cx.stack_allows(frame.callee - reach.max(STACK_SLACK) as usize);
    if let Some(optimized) =
        compiled.tiers.lock().body(Entry::Loop(header)).filter(|body| has_room(body.tables.stack_reach))
    {
        enter_loop(cx, &frame, method, optimized.body());
    } else if let Some(entry) =
        compiled.cold.get().filter(|_| is_interpreted).and_then(|cold| cold.loop_entry(header))
    {
        vm().jit.report.count("entries into cold loops", 1);
        frame.resume_at(cx, entry);
    }
}

/// Counts a period of back edges. They bring the next call's compilation nearer, but ask for none themselves:
/// there may be no next call.
fn has_looped_long(method: MethodRef, compiled: &Compiled) -> bool {
    let (tiers, calls) = (&vm().jit.policy.settings.tiers, &method.header().invocations_left);
    let before = calls.load(Relaxed);
    let after = before.saturating_sub_unsigned(LOOP_PERIOD / tiers.back_edges_per_call.max(1)).max(0);
    calls.store(after, Relaxed);
    let is_same_call = compiled.calls_seen.swap(after as u32, Relaxed) == before as u32;
    let looped = LOOP_PERIOD.saturating_add(if is_same_call { compiled.looped.load(Relaxed) } else { 0 });
    compiled.looped.store(looped, Relaxed);
    looped >= tiers.loop_count
}

fn enter_loop(cx: &Scope, frame: &Frame, method: MethodRef, body: &Body) {
    let slots =
        (0..u32::from(method.header().max_locals) + u32::from(method.header().max_stack)).map(baseline::slot);
    // SAFETY: these are the slots of a baseline frame.
    let words =
        [baseline::LOCKED].into_iter().chain(slots).map(|offset| unsafe { *at::<u64>(frame.fp, offset) });
    vm().jit.report.count("entries into optimized loops", 1);
    cx.header().result.set(cx.jit.hand_over(words.collect()) as u64);
    frame.resume_at(cx, body.address_at(0));
}

/// The sampler has caught this thread at a poll.
pub(crate) fn sample(cx: &Scope) {
    let jit = &vm().jit;
    jit.clock.count_sample();
    let frame = Frames::newest(cx);
    events::sampled(cx);
    let FrameKind::Optimized(body) = frame.kind() else {
        if jit.policy.settings.tiers.sample_interpreter && matches!(frame.kind(), FrameKind::Interpreted) {
            sample_interpreted(cx, &frame);
        }
        return jit.report.count("samples below the optimizer", 1);
    };
    jit.report.count("samples in optimized code", 1);
    if jit.policy.settings.stress_choice(jit.clock.now(), &STRESS_ODDS) == Some(true) {
        return lifetime::invalidate_at_random(cx, body);
    }
    // The time before an entry was the caller's, or that of an earlier callee, such as this one.
    let caller = (frame.site(body).resume == Resume::Entry).then(|| Frames::of(cx).nth(1)).flatten();
    let callers = match caller.map(|caller| caller.kind()) {
        Some(FrameKind::Optimized(caller)) if !std::ptr::eq(caller, body) => credit(caller),
        _ => None,
    };
    // A request may reach a safepoint, which only the methods are sure to outlive.
    [credit(body), callers].into_iter().flatten().for_each(|(method, request)| submit(cx, method, request));
}

/// Counts a sample for this body, and asks for a better one if that is due.
fn credit(body: &Optimized) -> Option<(MethodRef, Request)> {
    let jit = &vm().jit;
    let context = SampleContext {
        now: jit.clock.now(),
        peak_rate: jit.clock.peak_rate(),
        loaded_classes: vm().loaders.loaded_count() as u32,
        code_cache_nearly_full: jit.code_cache.is_nearly_full(),
    };
    let profiled = || {
        body.profile
            .as_ref()
            .map_or(0, |profile| profile.activity(jit.policy.settings.tiers.back_edges_per_call))
    };
    let (request, judgement) = Compiled::decide(body.method(), |tiers, asker| {
        tiers.body(Entry::Call).filter(|current| current.is(body))?;
        tiers.info.sampled(asker, context, profiled)
    })?;
    jit.report.count(format_args!("promotions: {judgement:?}"), request.is_new.into());
    Some((body.method(), request))
}

/// R23.
fn sample_interpreted(cx: &Scope, frame: &Frame) {
    let method = frame.baseline_position().0;
    // The count of a method that waits for a cached body says only when to look again.
    if is_left_alone(method) || method.data().jit.has_code() || method.data().jit.waits_for_cached_code() {
        return;
    }
    let sample = InterpretedSample {
        count: method.header().invocations_left.load(Relaxed).max(0) as u32,
        has_loops: has_loops(method),
        starting_up: vm().jit.is_starting_up(),
    };
    match vm().jit.policy.decide(Name(method), &sample) {
        0 => count_ran_out(cx, frame, method),
        count => set_count(method, count),
    }
}

/// An exception has reached this instruction of a baseline frame.
pub(crate) fn exception_passed(method: MethodRef, bytecode_index: u32) {
    Compiled::record_failure(method, bytecode_index, Speculation::NoException);
}
