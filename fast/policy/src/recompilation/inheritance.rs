//! What a method's history from earlier runs changes (R43 to R45).

use std::cmp::Reverse;

use serde::Serialize;

use crate::{Decision, Level, Settings};

/// R43: the outcome is the count that the interpreter or a new cold body starts with.
#[derive(Clone, Copy, Debug, Serialize)]
pub struct HeadStart {
    /// The count without a history.
    pub count: u32,
    /// The calls in earlier runs, with back edges counted in.
    pub activity: u32,
}

impl Decision for HeadStart {
    const NAME: &'static str = "headStart";
    type Outcome = u32;

    fn decide(&self, _: &Settings) -> u32 {
        if self.activity < self.count { self.count } else { self.count / 4 }
    }
}

/// R44: the outcome is the calls that pass before the next look at a method's cached bodies.
#[derive(Clone, Copy, Debug, Serialize)]
pub struct Recheck {
    /// The calls since it began to wait.
    pub waited: u32,
}

impl Decision for Recheck {
    const NAME: &'static str = "recheck";
    type Outcome = u32;

    fn decide(&self, _: &Settings) -> u32 {
        self.waited / 4
    }
}

#[derive(Clone, Copy, Debug, Serialize)]
pub struct Standing {
    /// Where the body is entered, if not by calls.
    pub loop_header: Option<u32>,
    pub level: Level,
    pub is_lost: bool,
}

/// R45: the outcome is the places of the bodies that the cache keeps, the best first.
#[derive(Clone, Copy, Debug, Serialize)]
pub struct Shortlist<'a> {
    /// The latest first.
    pub bodies: &'a [Standing],
}

impl Decision for Shortlist<'_> {
    const NAME: &'static str = "shortlist";
    type Outcome = Vec<usize>;

    fn decide(&self, _: &Settings) -> Vec<usize> {
        const FOR_EACH_ENTRY: usize = 3;
        const IN_ALL: usize = 12;
        let mut ranked: Vec<_> = self.bodies.iter().enumerate().collect();
        ranked.sort_by_key(|(_, body)| Reverse((!body.is_lost).then_some(body.level)));
        let has_room = |&rank: &usize| {
            let better =
                ranked[..rank].iter().filter(|(_, body)| body.loop_header == ranked[rank].1.loop_header);
            better.count() < FOR_EACH_ENTRY
        };
        (0..ranked.len()).filter(has_room).map(|rank| ranked[rank].0).take(IN_ALL).collect()
    }
}
