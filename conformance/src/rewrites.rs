//! Proves each of the optimizer's integer rewrite rules with Z3, from the text that the optimizer reads.
//!
//! For each rule, width and value of `k`, Z3 must find no operands for which pattern and result differ. It
//! must also find some for which the rule applies, so that no proof is empty.

use std::collections::BTreeMap;
use std::fmt::Write as _;
use std::io::{Seek, Write as _};
use std::process::Command;

use decisions::Tally;
use ir::{Binary, Condition, Kind, Unary};
use optimizer::fold::rules::{self, CONSTANTS, EXPONENT, Number, Operator, Rule, Term, VALUES};

/// Far more than any rule needs, even on a busy machine.
const MILLISECONDS_PER_QUERY: u32 = 120_000;

/// A plain `check-sat` would use the incremental solver, which simplifies too little.
const CHECK: &str = "(check-sat-using qfbv)";

pub fn prove(text: &str) -> Result<Tally, String> {
    let rules = rules::parse(text)?;
    let claims: Vec<_> = rules.iter().map(Claim::all).collect();
    let answers = z3(&claims.iter().flatten().map(Claim::queries).collect::<String>())?;
    let mut answers = answers.lines();
    for (rule, claims) in rules.iter().zip(&claims) {
        if let Some(problem) = problem(claims, &mut answers)? {
            let (Rule { line, root, kind, .. }, source) =
                (rule, text.lines().nth(rule.line - 1).unwrap_or_default());
            return Err(format!("line {line}: {source}\nAs {root:?} of {kind:?}, it {problem}"));
        }
    }
    let count = |kind| rules.iter().filter(|rule| rule.kind == kind).count() as u64;
    let outcomes =
        [("rules proved for ints", count(Kind::Int)), ("rules proved for longs", count(Kind::Long))];
    Ok(outcomes.map(|(outcome, count)| (outcome.to_owned(), count)).into())
}

/// Reads the answers about one rule.
fn problem(claims: &[Claim], answers: &mut std::str::Lines) -> Result<Option<String>, String> {
    let mut applies = false;
    for claim in claims {
        match [answers.next(), answers.next()].map(Option::unwrap_or_default) {
            [first @ ("sat" | "unsat"), "unsat"] => applies |= first == "sat",
            ["sat", "sat"] => {
                return Ok(Some(format!("is wrong for\n{}", z3(&claim.counterexample_query())?)));
            }
            others => return Ok(Some(format!("could not be proved: Z3 says {}", others.join(" ")))),
        }
    }
    Ok((!applies).then(|| "never applies".to_owned()))
}

fn z3(script: &str) -> Result<String, String> {
    let run = || {
        let mut input = tempfile::tempfile()?;
        input.write_all(script.as_bytes())?;
        input.rewind()?;
        Command::new("z3").args(["-in", &format!("-t:{MILLISECONDS_PER_QUERY}")]).stdin(input).output()
    };
    let output = run().map_err(|error| format!("cannot run z3, which ci/setup installs: {error}"))?;
    Ok(String::from_utf8_lossy(&output.stdout).into_owned())
}

/// A bit-vector expression.
#[derive(Clone)]
struct Bits {
    text: String,
    width: u32,
}

fn width(kind: Kind) -> u32 {
    if kind == Kind::Long { 64 } else { 32 }
}

impl Bits {
    fn long(value: i64) -> Self {
        Self { text: format!("#x{value:016x}"), width: 64 }
    }

    /// Cuts it, or extends its sign.
    fn resized(&self, width: u32) -> Self {
        let text = match width.checked_sub(self.width) {
            Some(0) => self.text.clone(),
            Some(extra) => format!("((_ sign_extend {extra}) {self})"),
            None => format!("((_ extract {} 0) {self})", width - 1),
        };
        Self { text, width }
    }

    fn with(&self, function: &str, other: &Self) -> Self {
        Self { text: format!("({function} {self} {other})"), width: self.width }
    }

    /// Java's meaning of each operation.
    fn binary(&self, binary: Binary, other: &Self) -> Self {
        let literal = |value: u32| Self::long(value.into()).resized(self.width);
        let count = || other.resized(self.width).with("bvand", &literal(self.width - 1));
        match binary {
            Binary::Add => self.with("bvadd", other),
            Binary::Sub => self.with("bvsub", other),
            Binary::Mul => self.with("bvmul", other),
            Binary::Div => self.with("bvsdiv", other),
            Binary::Rem => self.with("bvsrem", other),
            Binary::And => self.with("bvand", other),
            Binary::Or => self.with("bvor", other),
            Binary::Xor => self.with("bvxor", other),
            Binary::Shl => self.with("bvshl", &count()),
            Binary::Shr => self.with("bvashr", &count()),
            Binary::Ushr => self.with("bvlshr", &count()),
            Binary::RotateLeft => {
                let rest = literal(self.width).with("bvsub", &count());
                self.with("bvshl", &count()).with("bvor", &self.with("bvlshr", &rest))
            }
            Binary::MulHigh => unreachable!("no rule can name it"),
        }
    }

    fn test(&self, condition: Condition, other: &Self) -> Self {
        let functions =
            ["=", "distinct", "bvslt", "bvsle", "bvsgt", "bvsge", "bvult", "bvule", "bvugt", "bvuge"];
        let holds = self.with(functions[condition as usize], other);
        Self { text: format!("(ite {holds} {} {})", Self::long(1), Self::long(0)), width: 64 }
    }

    fn apply(operator: Operator, operands: &[Self]) -> Self {
        let first = &operands[0];
        match operator {
            Operator::Binary(binary) => first.binary(binary, &operands[1]),
            Operator::Test(condition) => first.test(condition, &operands[1]),
            Operator::Widen => first.resized(64),
            Operator::Narrow => first.resized(32),
            Operator::Unary(Unary::Neg) => Self { text: format!("(bvneg {first})"), width: first.width },
            Operator::Unary(Unary::ToByte) => first.resized(8).resized(32),
            Operator::Unary(Unary::ToShort) => first.resized(16).resized(32),
            Operator::Unary(Unary::ReverseBytes) => {
                let byte = |low| format!(" ((_ extract {} {low}) {first})", low + 7);
                let bytes: String = (0..first.width).step_by(8).map(byte).collect();
                Self { text: format!("(concat{bytes})"), width: first.width }
            }
            Operator::Unary(_) => unreachable!("no rule can name it"),
        }
    }
}

impl std::fmt::Display for Bits {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        out.write_str(&self.text)
    }
}

/// One rule, with one value for `k` if it has that.
struct Claim {
    exponent: i64,
    binds_exponent: bool,
    /// What the pattern binds, by name, and the ends of its values' ranges.
    variables: BTreeMap<String, u32>,
    premises: Vec<String>,
    difference: String,
}

impl Claim {
    fn all(rule: &Rule) -> Vec<Self> {
        let first = Self::new(rule, 0);
        if first.binds_exponent {
            rules::EXPONENTS.map(|exponent| Self::new(rule, exponent)).collect()
        } else {
            vec![first]
        }
    }

    fn new(rule: &Rule, exponent: i64) -> Self {
        let (variables, premises, difference) = Default::default();
        let mut claim = Self { exponent, binds_exponent: false, variables, premises, difference };
        let pattern = claim.term(&Term::Node(rule.root, rule.operands.clone()), rule.kind, true);
        let result = claim.term(&rule.result, rule.kind, false);
        claim.difference = format!("(assert (distinct {pattern} {result}))");
        for condition in &rule.conditions {
            let value = claim.number(condition);
            claim.premises.push(format!("(= {value} {})", Bits::long(1)));
        }
        claim
    }

    /// One that the pattern does not bind stays undeclared, which Z3 refuses.
    fn variable(&mut self, name: &str, binding_width: Option<u32>) -> Bits {
        if let Some(width) = binding_width {
            self.variables.entry(name.to_owned()).or_insert(width);
        }
        Bits { text: name.to_owned(), width: self.variables.get(name).copied().unwrap_or(64) }
    }

    fn term(&mut self, term: &Term, kind: Kind, binds: bool) -> Bits {
        match *term {
            Term::Value(name) => self.variable(VALUES[name], binds.then_some(width(kind))),
            Term::Number(Number::Constant(EXPONENT)) if binds => {
                self.binds_exponent = true;
                Bits::long(self.exponent).resized(width(kind))
            }
            Term::Number(Number::Constant(name)) if binds => {
                self.variable(CONSTANTS[name], Some(width(kind)))
            }
            Term::Number(ref number) => self.number(number).resized(width(kind)),
            Term::PowerOfTwo => {
                self.binds_exponent = true;
                let power = Bits::long(1 << self.exponent).resized(width(kind));
                self.premises.push(power.with("bvsgt", &Bits::long(0).resized(power.width)).text);
                power
            }
            Term::Node(operator, ref terms) => {
                let mut operands = vec![self.term(&terms[0], operator.operand_kind(kind, 0), binds)];
                // The second operand of a test has the kind of the first.
                let kind = match (operator, operands[0].width) {
                    (Operator::Test(_), 32) => Kind::Int,
                    _ => operator.operand_kind(kind, 1),
                };
                operands.extend(terms.get(1).map(|term| self.term(term, kind, binds)));
                Bits::apply(operator, &operands)
            }
        }
    }

    fn number(&mut self, number: &Number) -> Bits {
        match *number {
            Number::Literal(literal) => Bits::long(literal),
            Number::Constant(EXPONENT) if self.binds_exponent => Bits::long(self.exponent),
            Number::Constant(name) => self.variable(CONSTANTS[name], None).resized(64),
            Number::Low(name) => self.end_of_range("low", "bvsle", name),
            Number::High(name) => self.end_of_range("high", "bvsge", name),
            Number::Binary(binary, ref operands) => {
                self.number(&operands[0]).binary(binary, &self.number(&operands[1]))
            }
            Number::Holds(condition, ref operands) => {
                self.number(&operands[0]).test(condition, &self.number(&operands[1]))
            }
        }
    }

    fn end_of_range(&mut self, end: &str, relation: &str, name: usize) -> Bits {
        let value = self.variable(VALUES[name], None);
        let end = self.variable(&format!("{end}_{value}"), Some(value.width));
        self.premises.push(end.with(relation, &value).text);
        end.resized(64)
    }

    /// A fresh problem in which the rule applies.
    fn setting(&self) -> String {
        let mut script = String::from("(push)");
        for (name, width) in &self.variables {
            let _ = write!(script, "(declare-const {name} (_ BitVec {width}))");
        }
        self.premises.iter().fold(script, |script, premise| format!("{script}(assert {premise})"))
    }

    fn queries(&self) -> String {
        format!("{}{CHECK}\n{}{CHECK}(pop)\n", self.setting(), self.difference)
    }

    fn counterexample_query(&self) -> String {
        let names: String = self.variables.keys().map(|name| format!(" {name}")).collect();
        format!("{}{}{CHECK}(get-value ({names}))", self.setting(), self.difference)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_rule_is_proved() {
        let tally = prove(rules::TEXT).unwrap_or_else(|failure| panic!("{failure}"));
        assert!(tally.values().all(|&count| count > 50), "{tally:?}");
    }

    #[test]
    fn a_bad_rule_is_refused_with_its_reason() {
        for (rule, reason) in [
            ("(Div x 2^k) => (Shr x k)", "is wrong for"),
            ("(Shl (Shl x a) b) => (Shl x [Add a b])", "is wrong for"),
            ("int: (ToByte x) => x if [Ge [low x] -128] [Le [high x] 128]", "(x #x00000080)"),
            ("(Lt (Add x -1) y) => (Le x y)", "is wrong for"),
            ("(Add x c) => x if [Gt c max]", "never applies"),
            ("(Add x 0) => y", "could not be proved"),
            ("(Add x) => x", "is not a rule"),
        ] {
            let failure = prove(rule).unwrap_err();
            assert!(failure.contains(reason), "{failure}");
        }
    }
}
