//! The product's counts against the model's owners, one step at a time.

use std::sync::{Arc, Weak};

use proptest::collection::vec;
use proptest::prelude::*;
use scorch_control::profile::{Profile, Reclaimer, Reclaiming, Slots};

#[derive(Clone, Copy, Debug)]
enum Step {
    Create,
    Choose,
    DropBody(usize),
    EndCompile(usize),
    FreeMethodInfo,
}

/// Runs the steps on both sides, and returns each profile's count after each step.
fn counts(mode: Reclaiming, steps: &[Step]) -> Vec<Vec<usize>> {
    let mut model = model::profiles::Method::default();
    let (reclaimer, mut slots) = (Reclaimer::new(mode), Slots::default());
    let (mut bodies, mut compiles): (Vec<Profile<Arc<usize>>>, Vec<_>) = Default::default();
    let mut created: Vec<Weak<usize>> = Vec::new();
    let run = |&step| {
        match step {
            Step::Create => {
                bodies.push(slots.create(Arc::new(model.create()), &reclaimer));
                created.extend(bodies.last().map(|body| Arc::downgrade(body)));
            }
            Step::Choose => {
                let chosen = slots.choose();
                assert_eq!(chosen.as_ref().map(|profile| ***profile), model.choose());
                compiles.extend(chosen);
            }
            Step::DropBody(index) if index < bodies.len() => model.drop_body(**bodies.remove(index)),
            Step::EndCompile(index) if index < compiles.len() => {
                compiles.remove(index);
                model.end_compile(index);
            }
            Step::FreeMethodInfo => {
                slots = Slots::default();
                model.free_method_info();
            }
            Step::DropBody(_) | Step::EndCompile(_) => {}
        }
        reclaimer.sweep(|_| {});
        for held in bodies.iter().chain(&compiles) {
            assert_eq!(held.count(), model.count(***held));
        }
        for (number, data) in created.iter().enumerate() {
            assert_eq!(data.strong_count() == 0, model.count(number) == 0 && mode != Reclaiming::Never);
        }
        (0..created.len()).map(|number| model.count(number)).collect()
    };
    steps.iter().map(run).collect()
}

#[test]
fn the_worked_example() {
    use Step::*;
    let steps = [
        Create,
        Choose,
        EndCompile(0),
        Create,
        DropBody(0),
        Choose,
        EndCompile(0),
        DropBody(0),
        FreeMethodInfo,
    ];
    let expected: [&[usize]; 9] = [&[2], &[4], &[3], &[2, 2], &[1, 2], &[0, 4], &[0, 3], &[0, 2], &[0, 0]];
    assert_eq!(counts(Reclaiming::BySweep, &steps), expected);
}

fn step() -> impl Strategy<Value = Step> {
    prop_oneof![
        Just(Step::Create),
        Just(Step::Choose),
        (0..2usize).prop_map(Step::DropBody),
        (0..2usize).prop_map(Step::EndCompile),
        Just(Step::FreeMethodInfo),
    ]
}

proptest! {
    #![proptest_config(ProptestConfig {
        rng_seed: proptest::test_runner::RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn a_profile_outlives_all_but_its_last_owner(steps in vec(step(), 0..20)) {
        for mode in [Reclaiming::BySweep, Reclaiming::ByLastOwner, Reclaiming::Never] {
            counts(mode, &steps);
        }
    }
}
