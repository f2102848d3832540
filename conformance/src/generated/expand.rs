//! Makes a program from the grammar.

use fastrand::Rng;

use super::code::Code;
use super::grammar::{Alternative, GRAMMAR, Piece, Rule};

/// The most times that a piece of code may run in one call of a test.
const MOST_TRIPS: u32 = 400;
/// For each depth, the factor on the weight of an alternative that nests further. A leaf's is 8.
const NESTED_VALUES: [u32; 4] = [10, 5, 2, 0];
const NESTED_STATEMENTS: [u32; 5] = [16, 6, 3, 1, 0];
/// A program that has much of a few things finds faults that an even mixture hides.
const TASTES: [u32; 6] = [1, 4, 4, 4, 4, 16];

#[derive(Clone, Copy, PartialEq)]
enum Access {
    Var,
    Val,
    Final,
}

struct Variable {
    name: String,
    ty: String,
    access: Access,
}

/// A pair of braces.
#[derive(Clone, Copy)]
struct Scope {
    first_variable: usize,
    /// The variables before this one belong to a method around the current lambda.
    first_local: usize,
    trips: u32,
}

struct Expander {
    random: Rng,
    /// A factor for each alternative's weight.
    tastes: Vec<u32>,
    bindings: Vec<(char, String)>,
    variables: Vec<Variable>,
    scope: Scope,
    outer_scopes: Vec<Scope>,
    /// The rules that are being expanded.
    open: Vec<&'static Rule>,
    room: usize,
    names: u32,
}

pub fn name(seed: u64) -> String {
    format!("P{seed}")
}

pub fn program(seed: u64) -> Code {
    let mut random = Rng::with_seed(seed);
    let mut expander = Expander {
        tastes: (0..GRAMMAR.alternatives).map(|_| TASTES[random.usize(..TASTES.len())]).collect(),
        random,
        bindings: vec![('P', name(seed))],
        variables: Vec::new(),
        scope: Scope { first_variable: 0, first_local: 0, trips: 1 },
        outer_scopes: Vec::new(),
        open: Vec::new(),
        room: 0,
        names: 0,
    };
    expander.hole(&["program"]).expect("each rule of a program has an alternative that needs nothing")
}

impl Expander {
    fn nesting_factor(&self, rule: &Rule) -> u32 {
        let around = self.open.iter().rev().filter(|open| open.simplest.is_some());
        let (factors, depth) = match rule.simplest {
            None => return 8,
            _ if self.room == 0 => return 0,
            _ if rule.is_optional() => {
                (&NESTED_STATEMENTS[..], around.filter(|open| open.name == rule.name).count())
            }
            _ => (&NESTED_VALUES[..], around.take_while(|open| !open.is_optional()).count()),
        };
        factors[depth.min(factors.len() - 1)]
    }

    fn rule(&mut self, rule: &'static Rule) -> Option<Code> {
        let nesting = self.nesting_factor(rule);
        let weight =
            |one: &Alternative| one.weight * self.tastes[one.number] * if one.is_leaf { 8 } else { nesting };
        let mut weights: Vec<_> = rule.alternatives.iter().map(weight).collect();
        while let total @ 1.. = weights.iter().sum() {
            let mut point = self.random.u32(..total);
            let chosen = weights
                .iter()
                .position(|&weight| point.checked_sub(weight).map(|rest| point = rest).is_none())?;
            if let Some(parts) = self.alternative(rule, &rule.alternatives[chosen]) {
                return Some(Code::Phrase(rule, parts));
            }
            weights[chosen] = 0;
        }
        None
    }

    fn alternative(&mut self, rule: &'static Rule, alternative: &Alternative) -> Option<Vec<Code>> {
        let (bindings, variables, scopes) =
            (self.bindings.len(), self.variables.len(), self.outer_scopes.len());
        let (scope, room) = (self.scope, self.room);
        self.open.push(rule);
        let parts: Option<_> = alternative.pieces.iter().map(|piece| self.piece(piece)).collect();
        self.open.pop();
        self.bindings.truncate(bindings);
        if parts.is_none() {
            self.variables.truncate(variables);
            self.outer_scopes.truncate(scopes);
            (self.scope, self.room) = (scope, room);
        }
        parts
    }

    fn piece(&mut self, piece: &Piece) -> Option<Code> {
        match piece {
            Piece::Text(text) => {
                text.chars().for_each(|character| self.follow(character));
                self.room = self.room.saturating_sub(text.len());
                Some(Code::Text(self.substitute(text)))
            }
            Piece::Hole(words) => {
                let words: Vec<_> = words.iter().map(|word| self.substitute(word)).collect();
                self.hole(&words.iter().map(String::as_str).collect::<Vec<_>>())
            }
        }
    }

    fn follow(&mut self, character: char) {
        if character == '{' {
            self.outer_scopes.push(self.scope);
            self.scope.first_variable = self.variables.len();
        } else if character == '}' {
            self.variables.truncate(self.scope.first_variable);
            self.scope = self.outer_scopes.pop().expect("braces come in pairs");
        }
    }

    fn bound(&self, key: &str) -> &str {
        let binding = self.bindings.iter().rfind(|(name, _)| key.starts_with(*name));
        &binding.unwrap_or_else(|| panic!("@{key} is not bound")).1
    }

    fn bind(&mut self, key: &str, text: String) {
        self.bindings.push((key.parse().expect("a binding's name is one letter"), text));
    }

    fn substitute(&self, text: &str) -> String {
        let mut parts = text.split('@');
        parts.next().into_iter().chain(parts.flat_map(|part| [self.bound(part), &part[1..]])).collect()
    }

    /// Prefers the latest variables.
    fn variable(&mut self, ty: &str, is_assigned: bool) -> Option<String> {
        let is_usable = |&(index, variable): &(usize, &Variable)| {
            variable.ty == ty
                && (index >= self.scope.first_local || variable.access == Access::Final)
                && (!is_assigned || variable.access == Access::Var)
        };
        let usable: Vec<_> = self.variables.iter().enumerate().filter(is_usable).collect();
        let mut draw = || self.random.choice(0..usable.len());
        Some(usable[draw().max(draw())?].1.name.clone())
    }

    fn declare(&mut self, key: &str, ty: &str, access: Access) {
        self.variables.push(Variable { name: self.bound(key).into(), ty: ty.into(), access });
    }

    fn trips(&self, factor: &str) -> Option<u32> {
        Some(self.scope.trips * number::<u32>(factor)).filter(|&trips| trips <= MOST_TRIPS)
    }

    fn observe(&mut self) -> Option<Code> {
        let declared = self.scope.first_variable..self.variables.len();
        let observe = |index: usize| {
            let Variable { name, ty, .. } = &self.variables[index];
            let rule = GRAMMAR.rule(&format!("observe-{ty}"))?;
            self.bind("x", name.clone());
            (self.rule(rule), self.bindings.pop()).0
        };
        Some(Code::List(declared.filter_map(observe).collect()))
    }

    fn hole(&mut self, words: &[&str]) -> Option<Code> {
        match *words {
            ["get", ty] => return self.variable(ty, false).map(Code::Text),
            ["set", ty] => return self.variable(ty, true).map(Code::Text),
            ["word", ref word @ ..] => return Some(Code::Text(word.concat())),
            ["number", low, high] => {
                return Some(Code::Text(self.random.i64(number::<i64>(low)..=number(high)).to_string()));
            }
            ["some", low, high, rule] => {
                let count = self.random.u32(number::<u32>(low)..=number(high));
                return (0..count).map(|_| self.hole(&[rule])).collect::<Option<_>>().map(Code::List);
            }
            ["observe"] => return self.observe(),
            ["let", key, ref hole @ ..] => self.hole(hole).map(|code| self.bind(key, code.text()))?,
            ["name", key] => {
                self.names += 1;
                self.bind(key, format!("{key}{}", self.names));
            }
            ["var", key, ty] => self.declare(key, ty, Access::Var),
            ["val", key, ty] => self.declare(key, ty, Access::Val),
            ["final", key, ty] => self.declare(key, ty, Access::Final),
            ["need", ty] => _ = self.variable(ty, false)?,
            ["capture"] => self.scope.first_local = self.variables.len(),
            ["times", factor] => self.scope.trips = self.trips(factor)?,
            ["afford", factor] => _ = self.trips(factor)?,
            ["room", characters] => self.room = number(characters),
            [name] => {
                return self.rule(GRAMMAR.rule(name).unwrap_or_else(|| panic!("there is no rule {name}")));
            }
            _ => panic!("{words:?} is no hole"),
        }
        Some(Code::List(Vec::new()))
    }
}

fn number<T: std::str::FromStr>(word: &str) -> T {
    word.parse().unwrap_or_else(|_| panic!("{word} is no number"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_seed_decides_the_program() {
        for seed in 0..50 {
            let source = program(seed).source();
            assert_eq!(source, program(seed).source());
            assert_ne!(source.replace(&name(seed), &name(seed + 1)), program(seed + 1).source());
            assert!(!source.contains(['$', '@', '#']), "{source}");
        }
    }
}
