//! Compiles every form of atomic operation for both targets, and compares the code with the model: what it
//! does when it is run, what it is made of, and what orders it keeps.

mod form;
mod listing;
mod orders;
mod results;
mod shapes;

use abi::{Target, X64Level};
use decisions::{Round, Tally};
use form::Form;

const TARGETS: [Target; 4] = [
    Target::X64(X64Level::V2),
    Target::X64(X64Level::V3),
    Target::Ppc64le { generation: 8 },
    Target::Ppc64le { generation: 10 },
];

pub fn run(round: Round) -> Result<Tally, String> {
    let (forms, mut tally) = (Form::all(), Tally::new());
    for target in TARGETS {
        let mut count =
            |outcome: &str| *tally.entry(format!("{:?}: {outcome}", target.isa())).or_default() += 1;
        let codes: Vec<_> = forms.iter().map(|form| form::compile(target, &form.text())).collect();
        let checked = shapes::check(target.isa(), &forms, &codes, &mut count)
            .and_then(|()| results::check(target, &forms, &codes, round, &mut count))
            .and_then(|()| orders::check(target, &mut count));
        checked.map_err(|failure| format!("{target:?}: {failure}"))?;
    }
    Ok(tally)
}
