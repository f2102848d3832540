//! The `encoders` suite: each instruction as `masm` encodes it, and as binutils assembles its text.

mod binutils;
mod choices;
mod ppc64;
mod x64;

use binutils::Tools;
use choices::Choices;
use decisions::{Round, Suite, Tally};
use masm::MacroAssembler;
use quickcheck::{Arbitrary, Gen};

pub const SUITE: Suite = Suite { name: "encoders", run };

/// So many cases share one run of the assembler.
const BATCH: usize = 20_000;

/// Emits an instruction, or a few, and gives their text.
type Form<M> = fn(&mut M, &mut Choices) -> String;

struct Isa<M: 'static> {
    name: &'static str,
    tools: Tools,
    target: fn(&mut Choices) -> abi::Target,
    forms: &'static [Form<M>],
}

#[derive(Clone, Debug)]
struct Case {
    form: usize,
    choices: Choices,
}

struct Encoded {
    text: String,
    bytes: Vec<u8>,
}

fn run(round: Round) -> Result<Tally, String> {
    let mut tally = x64::ISA.check(round)?;
    tally.extend(ppc64::ISA.check(round)?);
    Ok(tally)
}

impl<M: MacroAssembler> Isa<M> {
    fn encode(&self, case: &Case) -> Encoded {
        let mut choices = case.choices.clone();
        let mut masm = M::new((self.target)(&mut choices));
        let text = self.forms[case.form](&mut masm, &mut choices);
        Encoded { text, bytes: masm.finish().code.bytes }
    }

    /// The first case on which binutils disagrees, and how.
    fn first_difference(&self, cases: &[Case]) -> Result<Option<(Case, String)>, String> {
        let encoded: Vec<_> = cases.iter().map(|case| self.encode(case)).collect();
        let found =
            self.tools.first_difference(&encoded).map_err(|error| format!("{}: {error:#}", self.name))?;
        Ok(found.map(|(index, report)| (cases[index].clone(), report)))
    }

    /// The forms take turns, so a round of as many cases reaches them all.
    fn check(&self, round: Round) -> Result<Tally, String> {
        let mut random = Gen::from_size_and_seed(100, round.seed);
        let count = round.cases as usize;
        for first in (0..count).step_by(BATCH) {
            let case =
                |index| Case { form: index % self.forms.len(), choices: Choices::arbitrary(&mut random) };
            let cases: Vec<_> = (first..count.min(first + BATCH)).map(case).collect();
            let Some((mut case, mut report)) = self.first_difference(&cases)? else { continue };
            let simpler = |case: &Case| -> Vec<_> {
                case.choices.shrink().map(|choices| Case { choices, ..*case }).collect()
            };
            while let Some(smaller) = self.first_difference(&simpler(&case))? {
                (case, report) = smaller;
            }
            return Err(format!("{}: {report}", self.name));
        }
        let forms = count.min(self.forms.len());
        Ok([(format!("{} cases, in {forms} of {} forms", self.name, self.forms.len()), count as u64)].into())
    }
}

#[cfg(test)]
mod tests {
    use masm::Width::W32;
    use masm::x64::{Alu, Assembler};

    use super::*;

    #[test]
    fn both_encoders_agree_with_binutils() {
        run(Round { seed: 1, cases: 10_000 }).unwrap_or_else(|failure| panic!("{failure}"));
    }

    #[test]
    fn a_wrong_encoding_is_found_and_shrunk() {
        let forms: &[Form<Assembler>] = &[|masm, choices| {
            let value: u16 = choices.number();
            masm.alu(Alu::Add, W32, masm::x64::RCX, i32::from(value.min(999)));
            format!("add ecx,{value}")
        }];
        let failure = Isa { forms, ..x64::ISA }.check(Round { seed: 1, cases: 100 }).unwrap_err();
        assert!(failure.contains("`add ecx,1000`"), "{failure}");
    }

    #[test]
    fn every_instruction_has_a_form() {
        let encoders = [
            (include_str!("../../../fast/masm/src/ppc64/instructions.rs"), include_str!("ppc64.rs")),
            (include_str!("../../../fast/masm/src/x64/integer.rs"), include_str!("x64.rs")),
            (include_str!("../../../fast/masm/src/x64/float.rs"), include_str!("x64.rs")),
            (include_str!("../../../fast/masm/src/x64/vector.rs"), include_str!("x64.rs")),
        ];
        let words = |text: &'static str| {
            text.split(|c: char| !c.is_alphanumeric() && c != '_').filter(|word| !word.is_empty())
        };
        for (encoder, forms) in encoders {
            let functions = encoder
                .split("pub fn ")
                .skip(1)
                .filter(|rest| !rest.starts_with('$'))
                .filter_map(|rest| words(rest).next());
            let rows = encoder
                .split_inclusive(" = op(")
                .filter_map(|before| words(before.strip_suffix(" = op(")?).next_back());
            let missing: Vec<_> =
                functions.chain(rows).filter(|&name| words(forms).all(|word| word != name)).collect();
            assert!(missing.is_empty(), "no form has {missing:?}");
        }
    }
}
