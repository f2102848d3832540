//! What a compile server is told of a method.

use serde::{Deserialize, Serialize};

use super::trigger::Losses;
use crate::Level;
use crate::settings::Settings;

/// **R38** The method's info and its body's travel as two byte strings, and an empty one means that there is none.
#[derive(Debug, Deserialize)]
pub struct Message {
    pub method: Vec<u8>,
    pub body: Vec<u8>,
}

/// **R2** What lasts across a method's compiles. Its counts start at 0. **P6** A copy has no profile slots, so
/// making one changes no reference count.
#[derive(Debug, PartialEq, Serialize)]
pub struct Method {
    pub next_level: Level,
    pub profiling_disabled: bool,
    pub losses: Losses,
}

/// **R3** What each compile makes anew. The stack maps of interpreted and cold frames are worked out on demand, and
/// cached unless `dontUseFastStackwalk` is set. **P6** A copy has no profile.
#[derive(Debug, PartialEq, Serialize)]
pub struct Body {
    pub level: Level,
    pub profiling: bool,
    pub counter: i32,
}

/// **R39** A string is a byte for the level, a byte of 0 or 1, and a fixed number of little-endian words.
/// Anything else fails that compile, and no more.
fn fields(bytes: &[u8], words: usize) -> Result<(Level, bool, Vec<i64>), &'static str> {
    if bytes.len() != 2 + 4 * words || bytes[0] > 4 || bytes[1] > 1 {
        return Err("Malformed");
    }
    let level =
        [Level::Cold, Level::Warm, Level::Hot, Level::VeryHot, Level::Scorching][usize::from(bytes[0])];
    let word = |four: &[u8]| four.iter().rev().fold(0, |value, &byte| 256 * value + i64::from(byte));
    Ok((level, bytes[1] == 1, bytes[2..].chunks(4).map(word).collect()))
}

/// **R37** The server uses the client's copy of the method's info, and fails the compile without one. Under
/// `restrictCachedCode`, a method that is recompiled remotely must have profiling disabled.
pub fn receive(settings: &Settings, message: &Message) -> Result<(Method, Option<Body>), &'static str> {
    if message.method.is_empty() {
        return Err("NoMethodInfo");
    }
    let (next_level, profiling_disabled, counts) = fields(&message.method, 3)?;
    let losses = Losses { invalidations: counts[0], deoptimizations: counts[1], redefinitions: counts[2] };
    let method = Method { next_level, profiling_disabled, losses };
    if message.body.is_empty() {
        return Ok((method, None));
    }
    let (level, profiling, words) = fields(&message.body, 1)?;
    if settings.tiers.restrict_cached_code && !profiling_disabled {
        return Err("ProfilingEnabled");
    }
    Ok((method, Some(Body { level, profiling, counter: words[0] as i32 })))
}
