//! What a method's history from earlier runs changes.

use serde::Deserialize;

use crate::Level;

#[derive(Debug, Deserialize)]
pub struct HeadStart {
    pub count: u64,
    pub activity: u64,
}

/// **R43** The calls that a method has had in cold code add up over its runs. Once they have reached its count,
/// it is optimized after a quarter of that, by when this run has loaded most of what it needs. So a compilation
/// that one run did not get to is taken up by the next. The interpreter's count is cut likewise, unless the method
/// waits for cached code: it would be compiled anyway.
pub fn head_start(start: &HeadStart) -> u64 {
    if start.activity >= start.count { start.count / 4 } else { start.count }
}

#[derive(Debug, Deserialize)]
pub struct Recheck {
    pub waited: u64,
}

/// **R44** A cached body can be used only once the classes that it names are loaded and initialized. A method
/// that waits for one looks again at its next call at first, and later whenever its calls have grown by a quarter.
/// This gives the calls that pass between two looks.
pub fn recheck(recheck: &Recheck) -> u64 {
    recheck.waited / 4
}

#[derive(Debug, Deserialize)]
pub struct Standing {
    pub loop_header: Option<u32>,
    pub level: Level,
    pub is_lost: bool,
}

#[derive(Debug, Deserialize)]
pub struct Shortlist {
    /// The latest first.
    pub bodies: Vec<Standing>,
}

/// **R45** The cache keeps three bodies for each entry of a method, and twelve in all. A body that lasted is
/// better than one that was lost. Of those that lasted, a higher level is better. Otherwise the later is better.
/// This gives the places of those that are kept, the best first, which is the order in which they are tried.
pub fn shortlist(list: &Shortlist) -> Vec<usize> {
    let places = || 0..list.bodies.len();
    let mut ranked = Vec::new();
    for level in [Level::Scorching, Level::VeryHot, Level::Hot, Level::Warm, Level::Cold] {
        ranked.extend(
            places().filter(|&place| !list.bodies[place].is_lost && list.bodies[place].level == level),
        );
    }
    ranked.extend(places().filter(|&place| list.bodies[place].is_lost));

    let mut kept: Vec<usize> = Vec::new();
    for place in ranked {
        let entry = list.bodies[place].loop_header;
        let rivals = kept.iter().filter(|&&other| list.bodies[other].loop_header == entry).count();
        if rivals < 3 && kept.len() < 12 {
            kept.push(place);
        }
    }
    kept
}
