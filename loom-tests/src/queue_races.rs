use loom::sync::Arc;
use loom::thread::spawn;

use crate::queue::Queue;

#[test]
fn each_job_goes_to_one_waiting_compiler() {
    loom::model(|| {
        let queue = Arc::new(Queue::default());
        let compilers = [queue.clone(), queue.clone()].map(|queue| spawn(move || queue.take()));
        queue.push('a', 1);
        queue.push('b', 1);
        queue.reprioritize(|&job| job == 'b', 2);
        let mut taken = compilers.map(|compiler| compiler.join().unwrap());
        taken.sort();
        assert_eq!(taken, [Some('a'), Some('b')]);
    });
}

#[test]
fn closing_wakes_every_compiler() {
    loom::model(|| {
        let queue = Arc::new(Queue::<char>::default());
        let compilers = [queue.clone(), queue.clone()].map(|queue| spawn(move || queue.take()));
        queue.close();
        assert_eq!(compilers.map(|compiler| compiler.join().unwrap()), [None, None]);
    });
}
