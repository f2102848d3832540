//! Random programs. `HEAP_SEEDS=N` runs N of each kind.

use abi::class::Layout;
use fastrand::Rng;
use scorch_heap::{Config, CopyOrder, Request};

use crate::classes;
use crate::graph::{Id, TOKENS};
use crate::world::{OWNED, STRONG, WEAK, World, is_reference};

struct Program {
    world: World,
    random: Rng,
    /// In percent: how many fields are filled, which decides how much survives.
    density: u32,
}

impl Program {
    fn pick(&mut self) -> Option<Id> {
        let usable = &self.world.usable;
        let oldest = if self.random.bool() { 0 } else { usable.len().saturating_sub(8) };
        self.random.choice(&usable[oldest..]).copied()
    }

    fn pick_or_null(&mut self) -> Option<Id> {
        self.pick().filter(|_| self.random.u32(..100) < self.density)
    }

    fn allocate(&mut self) {
        let class = self.random.usize(..classes::COUNT);
        let length = match self.random.u32(..300) {
            0 => self.random.usize(..300_000),
            1 => self.random.usize(..40_000),
            2..20 => self.random.usize(..1000),
            _ => self.random.usize(..6),
        };
        let Some(id) = self.world.allocate(class, length) else { return self.drop_roots() };
        let layout = self.world.graph.nodes[&id].layout;
        if is_reference(layout) {
            let referent = self.pick();
            self.world.set_referent(id, referent);
        }
        match layout {
            Layout::SoftReference if self.random.bool() => self.world.touch_soft(id),
            Layout::Loader | Layout::Mirror if self.random.u32(..8) == 0 => {
                self.world.set_token(id, self.random.u32(1..=TOKENS));
            }
            _ => {}
        }
        (0..3).for_each(|_| self.mutate(id));
    }

    fn mutate(&mut self, id: Id) {
        let count = self.world.graph.nodes[&id].fields.len();
        if count > 0 {
            let target = self.pick_or_null();
            self.world.set_field(id, self.random.usize(..count), target);
        }
    }

    fn drop_roots(&mut self) {
        self.world.unpin_all();
        (0..STRONG).for_each(|index| self.world.set_strong(index, None));
    }

    /// Enough shared objects at once for helper threads to join in, and to race for them.
    fn burst(&mut self, count: usize) {
        let root = self.random.usize(..STRONG);
        let Some(array) = self.world.allocate(classes::with_layout(Layout::ReferenceArray), count) else {
            return;
        };
        self.world.set_strong(root, Some(array));
        for index in 0..count {
            let Some(id) = self.world.allocate(self.random.usize(1..6), 0) else { return };
            self.mutate(id);
            self.world.set_field(array, index, Some(id));
        }
    }

    fn step(&mut self) {
        let (id, target) = (self.pick(), self.pick_or_null());
        match (self.random.u32(..2000), id) {
            (0..4, _) => _ = self.world.collect(Request::Young { needed: 0 }),
            (4, _) => _ = self.world.collect(Request::Full { clear_soft: self.random.bool(), needed: 0 }),
            (5, _) => _ = self.world.collect(Request::Regroup),
            (6, _) => self.world.unpin_all(),
            (7..9, Some(id)) => self.world.pin(id),
            (9..15, _) => {
                let hot = Vec::from_iter((0..self.random.usize(..4)).map(|_| self.random.usize(..3)));
                self.world.classes[self.random.usize(..classes::COUNT)].select_hot(&hot);
            }
            (15..70, _) => self.world.set_strong(self.random.usize(..STRONG), id),
            (70..100, _) => self.world.set_weak(self.random.usize(..WEAK), id),
            (100..120, _) => self.world.set_owned(self.random.usize(..OWNED), target),
            (120..600, Some(id)) => self.mutate(id),
            _ => self.allocate(),
        }
    }
}

fn run(seeds: u64, config: Config, body: impl Fn(&mut Program)) {
    for seed in 0..std::env::var("HEAP_SEEDS").map_or(seeds, |count| count.parse().unwrap()) {
        println!("seed {seed}");
        let mut random = Rng::with_seed(seed);
        let order = CopyOrder { is_breadth_first: seed % 2 == 1, ..config.order };
        let mut program =
            Program { world: World::new(Config { order, ..config }), density: random.u32(20..=100), random };
        body(&mut program);
        program.world.collect(Request::Full { clear_soft: false, needed: 0 });
    }
}

fn config(megabytes: usize, threads: usize) -> Config {
    Config { maximum: Some(megabytes << 20), threads: Some(threads), ..Config::default() }
}

fn steps(count: usize) -> impl Fn(&mut Program) {
    move |program| (0..count).for_each(|_| program.step())
}

fn bursts(program: &mut Program) {
    for _ in 0..3 {
        program.burst(30_000);
        steps(700)(program);
    }
}

#[test]
fn roomy_heap() {
    run(8, config(64, 1), steps(10_000));
}

#[test]
fn heap_that_keeps_running_out() {
    run(8, config(2, 1), steps(15_000));
}

#[test]
fn checked_heap() {
    run(4, Config { check_interval: Some(64 << 10), ..config(16, 2) }, steps(8_000));
}

#[test]
fn several_threads() {
    run(2, config(64, 4), bursts);
}

#[test]
fn several_threads_in_a_tight_heap() {
    run(2, config(8, 4), bursts);
}
