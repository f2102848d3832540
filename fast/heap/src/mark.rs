//! The first half of a full collection: finds the live objects, and clears what refers to dead ones.

use abi::object::reference::REFERENT;

use crate::gang::Gang;
use crate::marks::Marks;
use crate::object::{Object, Run, Slot, Visitor, WORD, prefetch};
use crate::references::{self, Discovery, Trace};
use crate::roots::{RootSlot, Strength, ThreadRoots};
use crate::space::LARGEST_SMALL_OBJECT;
use crate::work::{self, Stack, Task, Worker};
use crate::{Heap, Roots};

/// How many classes a worker remembers having marked the mirror of.
const CLASS_CACHE: usize = 509;

pub struct Marking<'a> {
    gang: &'a mut Gang,
    markers: Vec<Marker<'a>>,
    marks: &'a Marks,
    roots: &'a dyn Roots,
}

impl<'a> Marking<'a> {
    pub fn new(
        gang: &'a mut Gang,
        threads: usize,
        marks: &'a Marks,
        roots: &'a dyn Roots,
        discovery: Discovery,
    ) -> Self {
        let marker = |_| Marker {
            marks,
            stack: Stack::default(),
            discovery,
            discovered: Vec::new(),
            tokens: Vec::new(),
            classes: [0; CLASS_CACHE],
        };
        Self { gang, markers: (0..threads).map(marker).collect(), marks, roots }
    }

    pub fn run(mut self, heap: &Heap, threads: &ThreadRoots) {
        let mut reach = |object| {
            self.markers[0].reach(object);
            object
        };
        threads.update(&mut reach);
        heap.roots.update(Strength::Strong, reach);
        self.finish();
        references::process(heap, &mut self);
        for strength in [Strength::Weak, Strength::Owned] {
            heap.roots.update(strength, |object| self.survivor(object).unwrap_or(Object::NULL));
        }
    }

    /// Traces until the owners that were reached own nothing new. The VM is asked between rounds, on this thread.
    fn finish(&mut self) {
        loop {
            work::drain(self.gang, &mut self.markers);
            let tokens: Vec<_> = self.markers.iter_mut().flat_map(|marker| marker.tokens.drain(..)).collect();
            if tokens.is_empty() {
                return;
            }
            for token in tokens {
                self.roots.owned(token, &mut |slot| self.markers[0].reach_root_slot(slot));
            }
        }
    }
}

impl Trace for Marking<'_> {
    fn take_discovered(&mut self) -> Vec<Object> {
        self.markers.iter_mut().for_each(|marker| marker.discovery = Discovery::Off);
        self.markers.iter_mut().flat_map(|marker| marker.discovered.drain(..)).collect()
    }

    fn survivor(&self, object: Object) -> Option<Object> {
        self.marks.is_marked(object).then_some(object)
    }

    fn revive(&mut self, slots: &[Slot]) {
        slots.iter().for_each(|&slot| self.markers[0].slot(slot));
        self.finish();
    }
}

/// Aligned so that two workers share no cache line.
#[repr(align(128))]
struct Marker<'a> {
    marks: &'a Marks,
    /// Its single items are objects that were unmarked when they were stacked.
    stack: Stack,
    discovery: Discovery,
    discovered: Vec<Object>,
    /// Of the owners marked since the VM was last asked.
    tokens: Vec<u32>,
    classes: [u32; CLASS_CACHE],
}

impl Marker<'_> {
    #[inline]
    fn reach(&mut self, object: Object) {
        if !object.is_null() && !self.marks.is_marked(object) {
            prefetch(object.address());
            self.stack.push(object.address());
        }
    }

    fn reach_root_slot(&mut self, address: u32) {
        if address != 0 {
            // SAFETY: the VM names only root slots, whose memory is never freed.
            self.reach(Object::at(unsafe { RootSlot::borrow(address) }.get()));
        }
    }

    #[inline(always)]
    fn scan<const PARALLEL: bool>(&mut self, object: Object) {
        if !self.marks.mark::<PARALLEL>(object) {
            return;
        }
        let header = object.header();
        let class = header.class();
        let size = object.size(class);
        if size <= LARGEST_SMALL_OBJECT {
            self.marks.set_live::<PARALLEL>(object.address()..object.address() + size);
        }
        let remembered = &mut self.classes[header.class_word() as usize / WORD % CLASS_CACHE];
        if std::mem::replace(remembered, header.class_word()) != header.class_word() {
            self.reach_root_slot(class.mirror);
        }
        object.visit(class, self);
    }
}

impl Visitor for Marker<'_> {
    #[inline]
    fn slot(&mut self, slot: Slot) {
        self.reach(slot.load());
    }

    #[inline]
    fn run(&mut self, run: Run) {
        self.stack.shorten(run).slots().rev().for_each(|slot| self.slot(slot));
    }

    fn referent(&mut self, reference: Object) {
        let referent = reference.slot(REFERENT).load();
        if !referent.is_null() && self.discovery.defers(reference) {
            self.discovered.push(reference);
        } else {
            self.reach(referent);
        }
    }

    fn owner(&mut self, token: u32) {
        if token != 0 {
            self.tokens.push(token);
        }
    }
}

impl Worker for Marker<'_> {
    #[inline]
    fn stack(&mut self) -> &mut Stack {
        &mut self.stack
    }

    #[inline(always)]
    fn process<const PARALLEL: bool>(&mut self, task: Task) {
        match task {
            Task::One(address) => self.scan::<PARALLEL>(Object::at(address)),
            Task::Run(run) => self.run(run),
            Task::Cards(_) => unreachable!("marking uses no cards"),
        }
    }
}
