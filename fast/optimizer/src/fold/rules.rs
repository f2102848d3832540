//! Reads the rewrite rules of `integers.rules`, which describes their form.

use std::iter::Peekable;

use ir::{Binary, Condition, Kind, Op, Unary};

use super::Range;
use super::range::width;

pub const TEXT: &str = include_str!("integers.rules");
pub const VALUES: [&str; 4] = ["x", "y", "z", "n"];
pub const CONSTANTS: [&str; 4] = ["a", "b", "c", "k"];
/// The constant `k`, and its values.
pub const EXPONENT: usize = 3;
pub const EXPONENTS: std::ops::Range<i64> = 0..64;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Operator {
    Binary(Binary),
    Unary(Unary),
    /// From an int to a long.
    Widen,
    Narrow,
    /// Only at the root of a pattern and its result.
    Test(Condition),
}

/// A long that is known when the rule is applied.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Number {
    Literal(i64),
    Constant(usize),
    Low(usize),
    High(usize),
    Binary(Binary, Box<[Number; 2]>),
    /// 1 or 0.
    Holds(Condition, Box<[Number; 2]>),
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Term {
    Value(usize),
    Number(Number),
    PowerOfTwo,
    Node(Operator, Vec<Term>),
}

#[derive(Clone, Debug)]
pub struct Rule {
    /// From 1.
    pub line: usize,
    /// That of the root, or of a test's operands.
    pub kind: Kind,
    pub root: Operator,
    pub operands: Vec<Term>,
    pub result: Term,
    pub conditions: Vec<Number>,
}

impl Operator {
    fn named(name: &str) -> Option<Self> {
        const TESTS: [&str; 10] = ["Eq", "Ne", "Lt", "Le", "Gt", "Ge", "ULt", "ULe", "UGt", "UGe"];
        Some(match name {
            "Add" => Self::Binary(Binary::Add),
            "Sub" => Self::Binary(Binary::Sub),
            "Mul" => Self::Binary(Binary::Mul),
            "Div" => Self::Binary(Binary::Div),
            "Rem" => Self::Binary(Binary::Rem),
            "And" => Self::Binary(Binary::And),
            "Or" => Self::Binary(Binary::Or),
            "Xor" => Self::Binary(Binary::Xor),
            "Shl" => Self::Binary(Binary::Shl),
            "Shr" => Self::Binary(Binary::Shr),
            "Ushr" => Self::Binary(Binary::Ushr),
            "RotateLeft" => Self::Binary(Binary::RotateLeft),
            "Neg" => Self::Unary(Unary::Neg),
            "ToByte" => Self::Unary(Unary::ToByte),
            "ToShort" => Self::Unary(Unary::ToShort),
            "ReverseBytes" => Self::Unary(Unary::ReverseBytes),
            "Widen" => Self::Widen,
            "Narrow" => Self::Narrow,
            _ => Self::Test(Condition::ALL[TESTS.iter().position(|&test| test == name)?]),
        })
    }

    pub fn op(self) -> Op {
        match self {
            Self::Binary(binary) => Op::Binary(binary),
            Self::Unary(unary) => Op::Unary(unary),
            Self::Widen | Self::Narrow => Op::Unary(Unary::Convert),
            Self::Test(condition) => Op::Compare(condition),
        }
    }

    /// The kind of an operand, in a node of this kind.
    pub fn operand_kind(self, kind: Kind, position: usize) -> Kind {
        match self {
            Self::Binary(binary) if binary.is_shift() && position == 1 => Kind::Int,
            Self::Widen => Kind::Int,
            Self::Narrow => Kind::Long,
            _ => kind,
        }
    }
}

/// Fails with the first line that is no rule.
pub fn parse(text: &str) -> Result<Vec<Rule>, String> {
    let mut rules = Vec::new();
    for (line, source) in
        (1..).zip(text.lines()).filter(|(_, source)| !source.is_empty() && !source.starts_with(';'))
    {
        let with_choices = source.strip_prefix("Op=").and_then(|rest| rest.split_once(": "));
        let (choices, rest) = with_choices.unwrap_or(("", source));
        let (kinds, rest): (&[_], _) = match rest.split_once(": ") {
            Some(("int", rest)) => (&[Kind::Int], rest),
            Some(("long", rest)) => (&[Kind::Long], rest),
            _ => (&[Kind::Int, Kind::Long], rest),
        };
        for (choice, &kind) in
            choices.split('|').flat_map(|choice| kinds.iter().map(move |kind| (choice, kind)))
        {
            let words = words(rest).map(|word| if word == "Op" { choice } else { word }).peekable();
            let rule = Parser { words, kind }.rule(line);
            rules.push(rule.ok_or_else(|| format!("line {line} is not a rule: {source}"))?);
        }
    }
    Ok(rules)
}

fn words(mut rest: &str) -> impl Iterator<Item = &str> {
    std::iter::from_fn(move || {
        rest = rest.trim_ascii_start();
        let length = rest.bytes().position(|byte| b" ()[]".contains(&byte)).unwrap_or(rest.len());
        let word;
        (word, rest) = rest.split_at_checked(length.max(1))?;
        Some(word)
    })
}

struct Parser<I: Iterator> {
    words: Peekable<I>,
    kind: Kind,
}

impl<'a, I: Iterator<Item = &'a str>> Parser<I> {
    fn take(&mut self, word: &str) -> Option<()> {
        self.words.next_if(|&next| next == word).map(drop)
    }

    fn one_of(&mut self, names: [&str; 4]) -> Option<usize> {
        names.iter().position(|name| self.take(name).is_some())
    }

    fn rule(mut self, line: usize) -> Option<Rule> {
        let Term::Node(root, operands) = self.term()? else { return None };
        self.take("=>")?;
        let (result, mut conditions) = (self.term()?, Vec::new());
        let has_conditions = self.take("if").is_some();
        while self.words.peek().is_some() {
            conditions.push(self.number().filter(|_| has_conditions)?);
        }
        let is_test = matches!(root, Operator::Test(_));
        (is_test == matches!(result, Term::Node(Operator::Test(_), _))).then_some(())?;
        Some(Rule { line, kind: self.kind, root, operands, result, conditions })
    }

    fn term(&mut self) -> Option<Term> {
        if self.take("(").is_none() {
            let power = self.take("2^k").map(|()| Term::PowerOfTwo);
            return power
                .or_else(|| self.one_of(VALUES).map(Term::Value))
                .or_else(|| self.number().map(Term::Number));
        }
        let operator = Operator::named(self.words.next()?)?;
        let count = if matches!(operator, Operator::Binary(_) | Operator::Test(_)) { 2 } else { 1 };
        let operands = (0..count).map(|_| self.term()).collect::<Option<_>>()?;
        self.take(")").map(|()| Term::Node(operator, operands))
    }

    fn number(&mut self) -> Option<Number> {
        if let Some(constant) = self.one_of(CONSTANTS) {
            return Some(Number::Constant(constant));
        }
        let number = match self.words.next()? {
            "[" => match self.words.next()? {
                "low" => Number::Low(self.one_of(VALUES)?),
                "high" => Number::High(self.one_of(VALUES)?),
                name => match (Operator::named(name)?, Box::new([self.number()?, self.number()?])) {
                    (Operator::Binary(binary), operands) => Number::Binary(binary, operands),
                    (Operator::Test(condition), operands) => Number::Holds(condition, operands),
                    _ => return None,
                },
            },
            "bits" => return Some(Number::Literal(width(self.kind).into())),
            "min" => return Some(Number::Literal(Range::of_kind(self.kind).low)),
            "max" => return Some(Number::Literal(Range::of_kind(self.kind).high)),
            digits => return digits.parse().ok().map(Number::Literal),
        };
        self.take("]").map(|()| number)
    }
}
