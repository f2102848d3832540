//! The collector against a plain graph.

mod classes;
mod graph;
mod random;
mod world;

use abi::class::Layout;
use abi::object::LOCK;
use abi::thread::ThreadHeader;
use model::hot_fields::{Object, Ordering};
use scorch_heap::{Config, CopyOrder, Error, Heap, Request};

use classes::{Class, LEAF, PAIR, TRIPLE, with_layout};
use graph::Id;
use world::World;

const MIB: usize = 1 << 20;
const YOUNG: Request = Request::Young { needed: 0 };
const FULL: Request = Request::Full { clear_soft: false, needed: 0 };

fn world(maximum: usize) -> World {
    World::new(Config { maximum: Some(maximum), ..Config::default() })
}

/// A new reference in the strong root `root`.
fn refer(world: &mut World, root: usize, layout: Layout, referent: Id) -> Id {
    let reference = world.allocate(with_layout(layout), 0).unwrap();
    world.set_referent(reference, Some(referent));
    world.set_strong(root, Some(reference));
    reference
}

/// Fills the heap with a list from the first strong root, and answers the bytes of its arrays.
fn exhaust(world: &mut World, piece: usize) -> usize {
    let mut total = 0;
    while let Some(pair) = world.allocate(PAIR, 0) {
        world.set_field(pair, 0, world.graph.strong[0]);
        world.set_strong(0, Some(pair));
        let Some(array) = world.allocate(with_layout(Layout::PrimitiveArray), piece) else { break };
        world.set_field(pair, 1, Some(array));
        total += piece;
    }
    total
}

#[test]
fn a_large_object_is_not_put_where_a_thread_has_room_for_it() {
    let mut world = world(256 * MIB);
    for _ in 0..4 {
        for _ in 0..100 {
            world.allocate(with_layout(Layout::PrimitiveArray), 8 << 10).unwrap();
            let array = world.allocate(with_layout(Layout::PrimitiveArray), 129 << 10);
            let pair = world.allocate(PAIR, 0).unwrap();
            world.set_field(pair, 0, world.graph.strong[0]);
            world.set_field(pair, 1, array);
            world.set_strong(0, Some(pair));
        }
        world.collect(FULL);
    }
}

#[test]
fn a_finalizer_runs_after_weak_references_and_before_phantom_ones() {
    for request in [YOUNG, FULL] {
        let mut world = world(16 * MIB);
        let object = world.allocate(LEAF, 0).unwrap();
        let weak = refer(&mut world, 0, Layout::WeakReference, object);
        let finalizer = refer(&mut world, 1, Layout::FinalReference, object);
        let phantom = refer(&mut world, 2, Layout::PhantomReference, object);
        world.collect(request);
        assert_eq!(world.pending, [weak, finalizer].into());
        world.collect(request);
        assert_eq!(world.pending, [].into());
        world.set_referent(finalizer, None);
        world.collect(FULL);
        assert_eq!(world.pending, [phantom].into());
    }
}

#[test]
fn an_instance_keeps_its_class_and_what_that_owns() {
    let mut world = world(16 * MIB);
    let [instance, mirror, constant] =
        [PAIR, with_layout(Layout::Mirror), LEAF].map(|class| world.allocate(class, 0));
    world.set_strong(0, instance);
    world.set_owned(PAIR, mirror);
    world.set_token(mirror.unwrap(), graph::token_of(world::OWNED - 1));
    world.set_owned(world::OWNED - 1, constant);
    world.collect(FULL);
    assert_eq!(world.usable.len(), 3);
    world.set_strong(0, None);
    world.collect(FULL);
    assert!(world.usable.is_empty());
}

#[test]
fn a_hot_field_puts_a_list_in_runs_of_four_nodes() {
    let order = |hot: &[usize]| {
        let mut world = world(16 * MIB);
        world.classes[PAIR].select_hot(hot);
        let mut names = Vec::new();
        for index in (0..6).rev() {
            let [node, value] = [PAIR, LEAF].map(|class| world.allocate(class, 0).unwrap());
            world.set_field(node, 0, Some(value));
            world.set_field(node, 1, world.graph.strong[0]);
            world.set_strong(0, Some(node));
            names.extend([(node, format!("N{index}")), (value, format!("V{index}"))]);
        }
        world.collect(YOUNG);
        names.sort_by_key(|(id, _)| world.addresses[id]);
        Vec::from_iter(names.into_iter().map(|(_, name)| name)).join(" ")
    };
    assert_eq!(order(&[]), "N0 V0 N1 V1 N2 V2 N3 V3 N4 V4 N5 V5");
    assert_eq!(order(&[1]), "N0 N1 N2 N3 V0 V1 V2 V3 N4 N5 V4 V5");
}

#[test]
fn random_graphs_are_copied_in_the_models_order() {
    const COUNT: usize = 30;
    for seed in 0..100 {
        let mut random = fastrand::Rng::with_seed(seed);
        let order = CopyOrder { is_breadth_first: seed % 2 == 0, hot_depth: random.u8(..5) };
        let mut world = World::new(Config { maximum: Some(16 * MIB), order, ..Config::default() });
        let shapes = [(PAIR, 2), (TRIPLE, 3)].map(|(class, fields)| {
            let mut hot = Vec::from_iter(0..fields);
            random.shuffle(&mut hot);
            hot.truncate(random.usize(..=fields));
            world.classes[class].select_hot(&hot);
            (class, fields, hot)
        });
        let (mut ids, mut objects) = (Vec::new(), Vec::new());
        for _ in 0..COUNT {
            let (class, fields, hot) = shapes[random.usize(..2)].clone();
            ids.push(world.allocate(class, 0).unwrap());
            let fields = (0..fields).map(|_| (random.u8(..5) != 0).then(|| random.usize(..COUNT))).collect();
            objects.push(Object { fields, hot });
        }
        for (&id, object) in ids.iter().zip(&objects) {
            (0..)
                .zip(&object.fields)
                .for_each(|(index, field)| world.set_field(id, index, field.map(|to| ids[to])));
        }
        world.set_strong(0, Some(ids[0]));
        world.collect(YOUNG);
        let ordering =
            Ordering { is_breadth_first: order.is_breadth_first, max_depth: order.hot_depth.into() };
        let addresses =
            ordering.copy_order(&objects, 0).into_iter().map(|index| world.addresses[&ids[index]]);
        assert!(addresses.is_sorted(), "seed {seed}");
    }
}

#[test]
fn a_heap_fills_up_clears_soft_references_and_recovers() {
    for piece in [1000, 50_000, MIB - 16] {
        let mut world = world(16 * MIB);
        let cached = world.allocate(LEAF, 0).unwrap();
        let soft = refer(&mut world, 1, Layout::SoftReference, cached);
        world.touch_soft(soft);
        for _ in 0..2 {
            let total = exhaust(&mut world, piece);
            assert!(total > 14 * MIB, "only {total} bytes in pieces of {piece}");
            assert_eq!(world.graph.nodes[&soft].referent, None);
            world.set_strong(0, None);
        }
        assert!(world.allocate(with_layout(Layout::PrimitiveArray), 15 * MIB).is_some());
        assert!(world.allocate(with_layout(Layout::PrimitiveArray), 17 * MIB).is_none());
    }
}

#[test]
fn large_objects_that_survive_here_and_there_leave_room_for_a_larger_one() {
    let mut world = world(32 * MIB);
    for root in 0..8 {
        let kept = world.allocate(with_layout(Layout::ReferenceArray), 50_000);
        world.set_strong(root, kept);
        let filler = world.allocate(with_layout(Layout::PrimitiveArray), 3 * MIB);
        world.set_strong(8 + root, filler);
    }
    (8..16).for_each(|root| world.set_strong(root, None));
    assert!(world.allocate(with_layout(Layout::PrimitiveArray), 24 * MIB).is_some());
}

#[test]
fn a_requested_collection_gives_memory_back() {
    let mut world = world(96 * MIB);
    exhaust(&mut world, 100_000);
    assert!(world.heap.usage().committed > 90 * MIB);
    world.set_strong(0, None);
    (0..2).for_each(|_| _ = world.collect(FULL));
    assert!(world.heap.usage().committed <= 16 * MIB);
    assert_eq!(world.heap.usage().used, 0);
}

#[test]
fn threads_allocate_apart() {
    let heap = Heap::new(Config { maximum: Some(48 * MIB), ..Config::default() }).unwrap();
    let class = Class::new(with_layout(Layout::PrimitiveArray), 0);
    let fill = |seed: u32| {
        let (thread, mut random) = (ThreadHeader::default(), fastrand::Rng::with_seed(seed.into()));
        let allocate = |_| {
            let length = random.usize(..200_000) >> random.u32(..64).min(12);
            let object = heap.allocate(&thread, class.size(length))?;
            class.initialize(object, seed, length);
            Some(object)
        };
        Vec::from_iter((0..).map_while(allocate))
    };
    let allocated = std::thread::scope(|scope| {
        [0, 1, 2, 3].map(|seed| scope.spawn(move || fill(seed))).map(|thread| thread.join().unwrap())
    });
    let mut counts = [0; 4];
    // SAFETY: the other threads have ended.
    unsafe { heap.for_each_object(&mut |object| counts[classes::read::<u32>(object, LOCK) as usize] += 1) };
    assert_eq!(counts, allocated.each_ref().map(Vec::len));
    allocated.concat().into_iter().for_each(|object| class.assert_intact(object));
}

#[test]
#[should_panic(expected = "its card is clean")]
fn checking_finds_a_missing_barrier() {
    let mut world =
        World::new(Config { maximum: Some(16 * MIB), check_interval: Some(MIB), ..Config::default() });
    let old = world.allocate(PAIR, 0);
    world.set_strong(0, old);
    world.collect(FULL);
    let young = world.allocate(LEAF, 0).unwrap();
    classes::write(world.addresses[&old.unwrap()], 8, (world.addresses[&young] >> 3) as u32);
    world.collect(FULL);
}

#[test]
fn impossible_sizes_are_refused() {
    let error = |initial, maximum| Heap::new(Config { initial, maximum, ..Config::default() }).err();
    assert!(matches!(error(None, Some(MIB)), Some(Error::TooSmall)));
    assert!(matches!(error(None, Some(32 << 30)), Some(Error::TooLarge)));
    assert!(matches!(error(Some(8 * MIB), Some(4 * MIB)), Some(Error::InitialAboveMaximum)));
}

#[test]
fn a_list_that_was_linked_in_the_old_generation_is_regrouped() {
    const COUNT: usize = 4000;
    let mut world = world(16 * MIB);
    let array = world.allocate(with_layout(Layout::ReferenceArray), COUNT).unwrap();
    world.set_strong(0, Some(array));
    let mut nodes = Vec::from_iter((0..COUNT).map(|_| world.allocate(PAIR, 0).unwrap()));
    nodes.iter().enumerate().for_each(|(index, &node)| world.set_field(array, index, Some(node)));
    world.collect(FULL);
    fastrand::Rng::with_seed(1).shuffle(&mut nodes);
    nodes.windows(2).for_each(|pair| world.set_field(pair[0], 1, Some(pair[1])));
    // SAFETY: this is the only thread.
    let is_scattered = |world: &World| unsafe { world.heap.is_scattered() };
    assert!(!is_scattered(&world), "no field is hot");
    world.classes[PAIR].select_hot(&[1]);
    assert!(is_scattered(&world));
    world.collect(Request::Regroup);
    assert!(!is_scattered(&world));
}
