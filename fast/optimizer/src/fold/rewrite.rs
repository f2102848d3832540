//! Applies the integer rewrite rules.

use std::sync::LazyLock;

use ir::{Condition, Constant, Kind, Value};
use rustc_hash::FxHashMap;

use super::rules::{self, EXPONENT, Number, Operator, Rule, Term};
use super::{Folder, Test, evaluate};

static RULES: LazyLock<FxHashMap<(Operator, Kind), Vec<Rule>>> = LazyLock::new(|| {
    let mut by_root = FxHashMap::<_, Vec<_>>::default();
    for rule in rules::parse(rules::TEXT).expect("the rules are well formed") {
        by_root.entry((rule.root, rule.kind)).or_default().push(rule);
    }
    by_root
});

#[derive(Clone, Copy, Default)]
struct Bindings {
    values: [Option<Value>; rules::VALUES.len()],
    constants: [Option<i64>; rules::CONSTANTS.len()],
}

impl Folder<'_> {
    pub(super) fn rewrite(&mut self, root: Operator, kind: Kind, inputs: &[Value]) -> Option<Value> {
        let (rule, bindings) = self.find_rule(root, kind, inputs)?;
        self.build(&rule.result, kind, &bindings)
    }

    pub(super) fn rewrite_test(
        &mut self,
        condition: Condition,
        kind: Kind,
        inputs: [Value; 2],
    ) -> Option<Test> {
        let (rule, bindings) = self.find_rule(Operator::Test(condition), kind, &inputs)?;
        let Term::Node(Operator::Test(condition), operands) = &rule.result else { return None };
        let a = self.build(&operands[0], kind, &bindings)?;
        Some(Test::Open(*condition, a, self.build(&operands[1], self.graph.kind(a), &bindings)?))
    }

    fn find_rule(&self, root: Operator, kind: Kind, inputs: &[Value]) -> Option<(&'static Rule, Bindings)> {
        RULES.get(&(root, kind))?.iter().find_map(|rule| {
            let mut bindings = Bindings::default();
            let applies = self.match_operands(root, &rule.operands, inputs, &mut bindings)
                && rule.conditions.iter().all(|condition| self.number(condition, &bindings) == Some(1));
            applies.then_some((rule, bindings))
        })
    }

    fn match_operands(
        &self,
        operator: Operator,
        terms: &[Term],
        inputs: &[Value],
        bindings: &mut Bindings,
    ) -> bool {
        match (terms, inputs) {
            ([term], &[input]) => self.matches(term, input, bindings),
            ([left, right @ (Term::Number(_) | Term::PowerOfTwo)], &[a, b]) => {
                self.matches(right, b, bindings) && self.matches(left, a, bindings)
            }
            ([left, right], &[a, b]) => {
                let before = *bindings;
                let mut in_order = |a, b| {
                    *bindings = before;
                    self.matches(left, a, bindings) && self.matches(right, b, bindings)
                };
                in_order(a, b)
                    || matches!(operator, Operator::Binary(binary) if binary.is_commutative())
                        && in_order(b, a)
            }
            _ => false,
        }
    }

    fn matches(&self, term: &Term, value: Value, bindings: &mut Bindings) -> bool {
        match (term, self.graph.integer(value)) {
            (&Term::Value(name), _) => *bindings.values[name].get_or_insert(value) == value,
            (&Term::Node(operator, ref terms), None) => {
                let inputs = || self.graph.inputs(value);
                self.graph[value].op == operator.op()
                    && self.graph.kind(inputs()[0]) == operator.operand_kind(self.graph.kind(value), 0)
                    && self.match_operands(operator, terms, inputs(), bindings)
            }
            (Term::Number(Number::Constant(EXPONENT)), Some(bits)) if !rules::EXPONENTS.contains(&bits) => {
                false
            }
            (&Term::Number(Number::Constant(name)), Some(bits)) => {
                *bindings.constants[name].get_or_insert(bits) == bits
            }
            (Term::Number(number), Some(bits)) => self.number(number, bindings) == Some(bits),
            (Term::PowerOfTwo, Some(bits @ 1..)) if bits.count_ones() == 1 => {
                *bindings.constants[EXPONENT].get_or_insert(bits.ilog2().into()) == i64::from(bits.ilog2())
            }
            _ => false,
        }
    }

    fn number(&self, number: &Number, bindings: &Bindings) -> Option<i64> {
        let both = |[a, b]: &[Number; 2]| Some((self.number(a, bindings)?, self.number(b, bindings)?));
        match number {
            &Number::Literal(literal) => Some(literal),
            &Number::Constant(name) => bindings.constants[name],
            &Number::Low(name) => Some(self.range(bindings.values[name]?).low),
            &Number::High(name) => Some(self.range(bindings.values[name]?).high),
            Number::Binary(binary, operands) => {
                let (a, b) = both(operands)?;
                let Constant::Long(result) = evaluate::binary(*binary, Constant::Long(a), Constant::Long(b))?
                else {
                    return None;
                };
                Some(result)
            }
            Number::Holds(condition, operands) => {
                both(operands).map(|(a, b)| condition.holds_for(a, b).into())
            }
        }
    }

    fn build(&mut self, term: &Term, kind: Kind, bindings: &Bindings) -> Option<Value> {
        match term {
            &Term::Value(name) => bindings.values[name],
            Term::Number(number) => self.number(number, bindings).map(|bits| self.integer(kind, bits)),
            Term::Node(operator, terms) => {
                let mut inputs = [Value::NONE; 2];
                for (position, term) in terms.iter().enumerate() {
                    inputs[position] = self.build(term, operator.operand_kind(kind, position), bindings)?;
                }
                Some(self.add(operator.op(), kind, &inputs[..terms.len()]))
            }
            Term::PowerOfTwo => None,
        }
    }
}
