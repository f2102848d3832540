//! A program as the tree of the rules that made it: its source, and how it shrinks.

use std::collections::HashSet;
use std::mem;

use super::grammar::Rule;

#[derive(Clone)]
pub enum Code {
    Text(String),
    List(Vec<Code>),
    Phrase(&'static Rule, Vec<Code>),
}

impl Code {
    fn parts(&self) -> &[Code] {
        match self {
            Code::Text(_) => &[],
            Code::List(parts) | Code::Phrase(_, parts) => parts,
        }
    }

    fn at(&mut self, path: &[usize]) -> &mut Code {
        match (self, path) {
            (Code::List(parts) | Code::Phrase(_, parts), [first, rest @ ..]) => parts[*first].at(rest),
            (code, _) => code,
        }
    }

    fn write(&self, out: &mut String) {
        match self {
            Code::Text(text) => out.push_str(text),
            _ => self.parts().iter().for_each(|part| part.write(out)),
        }
    }

    pub fn text(&self) -> String {
        let mut text = String::new();
        self.write(&mut text);
        text
    }

    /// With a line for each statement.
    pub fn source(&self) -> String {
        let (mut source, mut line, mut open) = (String::new(), String::new(), Vec::new());
        let mut end_line = |line: &mut String, depth: usize| {
            let words: Vec<_> = line.split_whitespace().collect();
            if !words.is_empty() {
                source += &format!("{}{}\n", "    ".repeat(depth), words.join(" "));
            }
            line.clear();
        };
        for character in self.text().chars() {
            let (depth, is_between_statements) = (open.len(), !open.contains(&'('));
            if character == '}' && is_between_statements {
                end_line(&mut line, depth);
            }
            line.push(character);
            match character {
                '(' | '{' => open.push(character),
                ')' | '}' => _ = open.pop(),
                _ => {}
            }
            if "{;}".contains(character) && is_between_statements {
                end_line(&mut line, depth.min(open.len()));
            }
        }
        source
    }

    /// The nearest phrases in this one that might stand where one of `rule` does.
    fn stand_ins(&self, rule: &Rule, found: &mut Vec<Code>) {
        for part in self.parts() {
            match part {
                Code::Phrase(inner, _) if inner.name == rule.name => found.push(part.clone()),
                _ => part.stand_ins(rule, found),
            }
        }
    }

    fn simplifications(&self) -> Vec<Code> {
        let Code::Phrase(rule @ Rule { simplest: Some(simplest), .. }, _) = self else { return Vec::new() };
        let mut simpler = vec![Code::Text(simplest.clone())];
        self.stand_ins(rule, &mut simpler);
        simpler.retain(|code| code.text().len() < self.text().len());
        simpler
    }

    /// Makes it as small as it can be while `fails` holds of its source, which need not compile.
    pub fn shrink(&mut self, mut fails: impl FnMut(&str) -> bool) {
        let mut passing = HashSet::new();
        let mut fails =
            |source: String| !passing.contains(&source) && (fails(&source) || !passing.insert(source));
        while self.shrink_at(&mut Vec::new(), &mut fails) {}
    }

    /// Goes backwards, so that the uses of a name go before its declaration. Gives whether anything went.
    fn shrink_at(&mut self, path: &mut Vec<usize>, fails: &mut impl FnMut(String) -> bool) -> bool {
        for simpler in self.at(path).simplifications() {
            let before = mem::replace(self.at(path), simpler);
            if fails(self.source()) {
                self.shrink_at(path, fails);
                return true;
            }
            *self.at(path) = before;
        }
        let mut has_shrunk = false;
        for index in (0..self.at(path).parts().len()).rev() {
            path.push(index);
            has_shrunk |= self.shrink_at(path, fails);
            path.pop();
        }
        has_shrunk
    }
}

#[cfg(test)]
mod tests {
    use super::super::expand::program;

    #[test]
    fn shrinking_keeps_the_fault_and_little_else() {
        let fails = |source: &str| source.contains("Long.rotateLeft(");
        let mut code = (0..).map(program).find(|code| fails(&code.source())).unwrap();
        let before = code.source().len();
        code.shrink(fails);
        let source = code.source();
        assert!(fails(&source) && source.len() < before / 2, "{source}");
        assert_eq!(source.matches("Long.rotateLeft(").count(), 1, "{source}");
    }
}
