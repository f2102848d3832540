//! qemu hides a missing fence, so the POWER memory model judges what the emitted code does under it (A27).
//!
//! Each [case](cases) runs the code of one tier in a [small VM](machine). qemu's log of that run becomes a
//! [trace](trace) of accesses, dependencies and fences, and the [judge](judge) puts it into litmus tests.

mod cases;
mod judge;
mod machine;
mod trace;

use std::sync::LazyLock;

use judge::Judge;
use machine::Record;
use model::memory::Fence;
use trace::Step;

static RECORDS: LazyLock<[Record; 2]> = LazyLock::new(|| [8, 10].map(|it| machine::run(it, cases::all())));

#[test]
fn every_tier_keeps_the_order_that_java_and_the_runtime_need() {
    for record in &*RECORDS {
        let judge = Judge::new(&record.runs);
        let broken = record.runs.iter().filter_map(|run| Some((&run.name, judge.breach(run, &run.steps)?)));
        assert_eq!(Vec::from_iter(broken), []);
    }
}

#[test]
fn no_fence_can_be_removed_or_weakened() {
    for record in &*RECORDS {
        let (judge, mut spare) = (Judge::new(&record.runs), Vec::new());
        for (&site, &(fence, ref owner)) in &record.fences {
            let is_here = |step: &Step| matches!(step, Step::Fence(_, other) if *other == site);
            let weaker = (fence == Fence::Full).then_some(Some(Step::Fence(Fence::Light, site)));
            for substitute in [None].into_iter().chain(weaker) {
                let mut runs = record.runs.iter().filter(|run| run.steps.iter().any(is_here));
                let is_missed = runs.any(|run| {
                    let mutated = run
                        .steps
                        .iter()
                        .map(|step| if is_here(step) { substitute.as_ref() } else { Some(step) });
                    judge.breach(run, &Vec::from_iter(mutated.flatten().cloned())).is_some()
                });
                if !is_missed {
                    spare.push(format!("{fence:?} at {:#x} of {owner} may be {substitute:?}", site.offset));
                }
            }
        }
        println!("{} runs, {} fences", record.runs.len(), record.fences.len());
        assert!(spare.is_empty(), "{spare:#?}");
    }
}
