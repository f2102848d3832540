//! Suites for the back end. They need binutils for both targets, and qemu.

pub mod allocation;
mod atomics;

use decisions::Suite;

pub const SUITES: &[Suite] =
    &[Suite { name: "allocation", run: allocation::run }, Suite { name: "atomics", run: atomics::run }];

#[cfg(test)]
mod tests {
    use decisions::Round;

    fn reaches(tally: Result<decisions::Tally, String>, outcomes: &[&str]) {
        let tally = tally.unwrap_or_else(|failure| panic!("{failure}"));
        for outcome in outcomes {
            assert!(tally.keys().any(|key| key.contains(outcome)), "no case reached {outcome}: {tally:?}");
        }
    }

    #[test]
    fn allocations_and_their_stack_maps_are_proved() {
        let outcomes =
            ["spill", "cycle broken", "copy between slots", "root in a register", "landing pad", "rejected"];
        reaches(super::allocation::run(Round { seed: 1, cases: 2000 }), &outcomes);
    }

    #[test]
    fn atomics_have_the_models_results_shapes_barriers_and_orders() {
        let outcomes = [
            "stored",
            "failed",
            "barrier",
            "A23",
            "A24",
            "X64: SB reordered",
            "Ppc64le: MP reordered",
            "Ppc64le: IRIW reordered",
            "IRIW ordered, as required",
        ];
        reaches(super::atomics::run(Round { seed: 1, cases: 1000 }), &outcomes);
    }
}
