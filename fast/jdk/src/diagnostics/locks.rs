//! Which thread holds which lock, and waits for which, while the world is stopped.

use rustc_hash::FxHashMap;
use vm::frame::{JavaFrame, JavaFrames};
use vm::thread::Status;
use vm::{KnownClass, KnownField, Local, Reference, Scope, Thread, World, vm};

use crate::stack::Role;
use crate::thread_fields::STATUS;
use crate::threads::with_native;
use crate::virtual_threads::stacks;

const SYNCHRONIZER: &str = "java/util/concurrent/locks/AbstractOwnableSynchronizer";

static SYNCHRONIZER_CLASS: KnownClass = KnownClass::new(SYNCHRONIZER);
static SYNCHRONIZER_OWNER: KnownField<Reference> = KnownField::new(SYNCHRONIZER, "exclusiveOwnerThread");
static PARK_BLOCKER: KnownField<Reference> = KnownField::new("java/lang/Thread", "parkBlocker");

/// In the order of `ThreadSnapshot.BlockerLockType`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Waiting {
    Parked,
    ToLock,
    ForNotification,
}

/// What a thread stands still for.
#[derive(Clone, Copy)]
pub struct Obstacle<'s> {
    pub how: Waiting,
    pub object: Local<'s>,
    /// The `Thread` that holds it.
    pub owner: Option<Local<'s>>,
}

/// The threads that have started and not ended, oldest first, each with its `Thread`.
pub fn java_threads<'w, 's>(world: &'w World<'s>) -> Vec<(&'w Thread, Local<'s>)> {
    let all = world.threads().filter_map(|thread| Some((thread, thread.object(world.scope())?)));
    let mut alive: Vec<_> = all.filter(|&(_, object)| with_native(object, |_| ()).is_some()).collect();
    alive.sort_by_key(|&(_, object)| crate::management::threads::ID.get(object));
    alive
}

fn synchronizer_owner<'s>(cx: &'s Scope, object: Local<'_>) -> Option<Local<'s>> {
    SYNCHRONIZER_CLASS.is_supertype_of(object.class()).then(|| SYNCHRONIZER_OWNER.get(cx, object))?
}

/// The object whose monitor a platform thread is entering or waiting on.
pub fn awaited<'s>(world: &World<'s>, thread: &Thread) -> Option<Local<'s>> {
    thread.awaited(world).filter(|_| !thread.is_carrying())
}

/// What a thread with this status stands still for.
pub fn blocker<'s>(
    cx: &'s Scope,
    thread: Local<'_>,
    status: i32,
    awaited: Option<Local<'s>>,
) -> Option<(Waiting, Local<'s>)> {
    let is = |candidate: Status| status == candidate as i32;
    if is(Status::Parked) || is(Status::TimedParked) {
        Some((Waiting::Parked, PARK_BLOCKER.get(cx, thread)?))
    } else if is(Status::Blocked) {
        Some((Waiting::ToLock, awaited?))
    } else if is(Status::Waiting) || is(Status::TimedWaiting) {
        Some((Waiting::ForNotification, awaited?))
    } else {
        None
    }
}

pub fn obstacle<'s>(world: &World<'s>, thread: &Thread) -> Option<Obstacle<'s>> {
    let cx = world.scope();
    let own = thread.object(cx)?;
    // A thread that has just got its monitor cannot say so before the world goes on.
    let awaited = awaited(world, thread).filter(|object| object.lock_owner() != Some(thread.id()));
    let (how, object) = blocker(cx, own, STATUS.get(cx, own), awaited)?;
    let owner = match how {
        Waiting::Parked => synchronizer_owner(cx, object),
        _ => object.lock_owner().and_then(|id| vm().threads.by_id(id)?.object(cx)),
    };
    Some(Obstacle { how, object, owner })
}

/// A frame with the monitors that it has entered. In `wait` they are given up.
pub struct Locking<'s> {
    pub frame: JavaFrame,
    pub monitors: Vec<Local<'s>>,
}

fn add_frames<'s>(
    world: &World<'s>,
    thread: &Thread,
    (mut frames, awaited): (JavaFrames, Option<Local<'s>>),
    found: &mut Vec<Locking<'s>>,
) {
    while let Some(frame) = frames.next() {
        let mut monitors = frames.monitors(world, thread, frame);
        // The newest frame has not got what it is blocked on, and no frame has what a compiler did not lock.
        monitors.retain(|&object| {
            if Some(object) == awaited { !found.is_empty() } else { object.lock_owner().is_some() }
        });
        found.push(Locking { frame, monitors });
    }
}

/// A platform thread's own frames, newest first.
pub fn frames<'s>(world: &World<'s>, thread: &Thread) -> Vec<Locking<'s>> {
    let mut found = Vec::new();
    add_frames(world, thread, (JavaFrames::of_platform(world, thread), awaited(world, thread)), &mut found);
    found
}

/// A virtual thread's frames, and the object whose monitor it is entering or waiting on.
pub fn virtual_frames<'s>(world: &World<'s>, thread: Local<'_>) -> (Vec<Locking<'s>>, Option<Local<'s>>) {
    let (mut found, mut obstacle) = (Vec::new(), None);
    let host = stacks::carrier(world, thread).unwrap_or(world.scope());
    stacks::visit(world, thread, |frames, awaited| {
        obstacle = obstacle.or(awaited);
        add_frames(world, host, (frames, awaited), &mut found);
    });
    (found, obstacle)
}

/// The monitors of these frames, each with the depth of the visible frame that entered it.
pub fn by_depth(frames: Vec<Locking<'_>>) -> Vec<(Local<'_>, i32)> {
    let (mut held, mut depth) = (Vec::new(), 0);
    for Locking { frame, monitors } in frames {
        held.extend(monitors.into_iter().map(|object| (object, depth)));
        depth += i32::from(!Role::HIDDEN.fits(frame.method));
    }
    held
}

/// The locks of `java.util.concurrent` that are held. Finding them takes a walk over the heap.
#[derive(Default)]
pub struct Synchronizers<'s>(FxHashMap<usize, Vec<Local<'s>>>);

impl<'s> Synchronizers<'s> {
    pub fn find(world: &World<'s>) -> Self {
        let mut by_owner = FxHashMap::<_, Vec<_>>::default();
        for held in world.find_objects(|cx, object| synchronizer_owner(cx, object).is_some()) {
            let owner = vm::handle::address_of(synchronizer_owner(world.scope(), held));
            by_owner.entry(owner).or_default().push(held);
        }
        Self(by_owner)
    }

    /// Valid while the world stays stopped.
    pub fn of(&self, thread: Local<'_>) -> &[Local<'s>] {
        self.0.get(&thread.address()).map_or(&[], Vec::as_slice)
    }
}

/// A thread of a deadlock. The next one in its cycle holds its obstacle.
pub struct Stuck<'w, 's> {
    pub thread: &'w Thread,
    pub object: Local<'s>,
    pub obstacle: Obstacle<'s>,
}

/// The cycles of threads that wait for each other's locks.
pub fn deadlocks<'w, 's>(world: &'w World<'s>, with_synchronizers: bool) -> Vec<Vec<Stuck<'w, 's>>> {
    let counts = |obstacle: &Obstacle<'_>| {
        obstacle.how == Waiting::ToLock || with_synchronizers && obstacle.how == Waiting::Parked
    };
    let threads = java_threads(world);
    let stuck = threads.iter().filter_map(|&(thread, object)| {
        Some((object.address(), Stuck { thread, object, obstacle: obstacle(world, thread).filter(counts)? }))
    });
    let (mut unvisited, mut cycles) = (stuck.collect::<FxHashMap<_, _>>(), Vec::new());
    for &(_, first) in &threads {
        let (mut chain, mut next) = (Vec::new(), Some(first));
        while let Some(stuck) = next.and_then(|thread| unvisited.remove(&thread.address())) {
            next = stuck.obstacle.owner;
            chain.push(stuck);
        }
        cycles.extend(
            chain.iter().position(|stuck| Some(stuck.object) == next).map(|start| chain.split_off(start)),
        );
    }
    cycles
}
