mod method;
mod profile;

use std::sync::{Arc, mpsc};
use std::time::Duration;

use scorch_control::Ticker;
use scorch_control::dependents::{Dependent, Dependents};
use scorch_control::queue::Queue;

#[test]
fn the_queue_gives_the_highest_priority_and_then_the_oldest() {
    let queue = Queue::default();
    for (job, priority) in [('a', 1), ('b', 5), ('c', 5), ('d', 2)] {
        queue.push(job, priority);
    }
    queue.reprioritize(|&job| job == 'a', 3);
    assert_eq!([(); 4].map(|()| queue.take().unwrap()), ['b', 'c', 'a', 'd']);
}

#[test]
fn a_ticker_repeats_and_stops_without_waiting_out_its_delay() {
    let (sender, ticks) = mpsc::channel();
    let mut delays = [0, 0, 3600].into_iter();
    let tick = move || {
        sender.send(()).unwrap();
        Duration::from_secs(delays.next().unwrap())
    };
    let ticker = Ticker::start("test", Duration::ZERO, tick).unwrap();
    assert_eq!(ticks.iter().take(3).count(), 3);
    ticker.stop();
    assert!(ticks.recv().is_err());
}

#[test]
fn the_entries_of_freed_bodies_do_not_pile_up() {
    struct Body;
    impl Dependent for Body {
        fn is_valid(&self) -> bool {
            true
        }
    }
    let (dependents, expectation, live) = (Dependents::default(), Arc::new(()), Arc::new(Body));
    dependents.add_if(&live, expectation.clone(), || true);
    for _ in 0..1000 {
        dependents.add_if(&Arc::new(Body), expectation.clone(), || true);
    }
    assert!(Arc::strong_count(&expectation) < 10);
    assert_eq!(dependents.broken(|_| true).len(), 1);
}
