//! Reads `java.grammar`, whose head explains its form.

use std::collections::HashMap;
use std::sync::LazyLock;

pub static GRAMMAR: LazyLock<Grammar> = LazyLock::new(|| Grammar::parse(include_str!("java.grammar")));

#[derive(Default)]
pub struct Grammar {
    rules: HashMap<String, Rule>,
    pub alternatives: usize,
}

#[derive(Default)]
pub struct Rule {
    pub name: String,
    /// What the shrinker may put in its place.
    pub simplest: Option<String>,
    pub alternatives: Vec<Alternative>,
}

pub struct Alternative {
    /// Its place among those of all rules.
    pub number: usize,
    pub weight: u32,
    /// It may be taken however deep the rule is nested.
    pub is_leaf: bool,
    pub pieces: Vec<Piece>,
}

pub enum Piece {
    Text(String),
    Hole(Vec<String>),
}

impl Rule {
    /// Whether it is a statement or a member, which can be left out.
    pub fn is_optional(&self) -> bool {
        self.simplest.as_ref().is_some_and(String::is_empty)
    }
}

impl Grammar {
    pub fn rule(&self, name: &str) -> Option<&Rule> {
        self.rules.get(name)
    }

    fn parse(text: &str) -> Self {
        let lines: Vec<_> = text.lines().filter(|line| !line.is_empty() && !line.starts_with("//")).collect();
        let mut grammar = Self::default();
        for section in lines.join("\n").replace("\n    ", " ").replace("\n  ", "\t").lines() {
            let (head, body) = section.split_once('\t').unwrap_or_else(|| panic!("{section} is empty"));
            let (head, words) = head.split_once(" for ").unwrap_or((head, "#"));
            for word in words.split(' ') {
                grammar.add(&head.replace('#', word), &body.replace('#', word));
            }
        }
        grammar
    }

    fn add(&mut self, head: &str, body: &str) {
        let (name, simplest) = head.split_once(" =").map_or((head, None), |(name, text)| (name, Some(text)));
        let rule =
            self.rules.entry(name.into()).or_insert_with(|| Rule { name: name.into(), ..Rule::default() });
        rule.simplest = simplest.map(|text| text.trim().into()).or(rule.simplest.take());
        for line in body.split('\t') {
            let (weight, text) = line.split_once(' ').unwrap_or_else(|| panic!("{name}: {line} has no text"));
            rule.alternatives.push(Alternative {
                number: self.alternatives,
                weight: weight.trim_end_matches('.').parse().unwrap_or_else(|_| panic!("{name}: {line}")),
                is_leaf: weight.ends_with('.'),
                pieces: pieces(text),
            });
            self.alternatives += 1;
        }
    }
}

fn pieces(mut text: &str) -> Vec<Piece> {
    let mut pieces = Vec::new();
    while let Some((before, after)) = text.split_once('$') {
        let end_of_name = after.find(|c: char| !c.is_ascii_alphabetic() && !"@-".contains(c));
        let (hole, rest) = match after.strip_prefix('(') {
            Some(inside) => inside.split_once(')').unwrap_or_else(|| panic!("{text} has an open hole")),
            None => after.split_at(end_of_name.unwrap_or(after.len())),
        };
        pieces.extend([Piece::Text(before.into()), Piece::Hole(hole.split(' ').map(String::from).collect())]);
        text = rest;
    }
    pieces.push(Piece::Text(text.into()));
    pieces.retain(|piece| !matches!(piece, Piece::Text(text) if text.is_empty()));
    pieces
}
