//! R37 to R39: a method's and its body's info on the way to a compile server. Profiles stay behind (P6).

use serde::Serialize;

use super::Speculation;
use crate::{Decision, Level, Settings};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub struct MethodCopy {
    pub next_level: Level,
    pub profiling_disabled: bool,
    pub losses: Speculation,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub struct BodyCopy {
    pub level: Level,
    pub profiling: bool,
    pub counter: i32,
}

/// A level, a flag and `N` little-endian words.
fn encode<const N: usize>(level: Level, flag: bool, words: [u32; N]) -> Vec<u8> {
    [level as u8, flag.into()].into_iter().chain(words.into_iter().flat_map(u32::to_le_bytes)).collect()
}

fn decode<const N: usize>(bytes: &[u8]) -> Option<(Level, bool, [u32; N])> {
    let (&[level, flag @ (0 | 1)], rest) = bytes.split_first_chunk()? else { return None };
    let (words, []) = rest.as_chunks() else { return None };
    Some((
        *Level::ALL.get(usize::from(level))?,
        flag == 1,
        <[[u8; 4]; N]>::try_from(words).ok()?.map(u32::from_le_bytes),
    ))
}

/// What a server receives with a request.
#[derive(Clone, Debug, Serialize)]
pub struct RemoteInfo {
    pub method: Vec<u8>,
    /// Empty for a first compile.
    pub body: Vec<u8>,
}

impl RemoteInfo {
    pub fn new(method: MethodCopy, body: Option<BodyCopy>) -> Self {
        let Speculation { invalidations, deoptimizations, redefinitions } = method.losses;
        Self {
            method: encode(
                method.next_level,
                method.profiling_disabled,
                [invalidations, deoptimizations, redefinitions],
            ),
            body: body.map_or(Vec::new(), |body| encode(body.level, body.profiling, [body.counter as u32])),
        }
    }
}

/// Why the server fails the compile.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub enum Refusal {
    NoMethodInfo,
    Malformed,
    ProfilingEnabled,
}

impl Decision for RemoteInfo {
    const NAME: &'static str = "remoteInfo";
    type Outcome = Result<(MethodCopy, Option<BodyCopy>), Refusal>;

    fn decide(&self, settings: &Settings) -> Self::Outcome {
        if self.method.is_empty() {
            return Err(Refusal::NoMethodInfo);
        }
        let (next_level, profiling_disabled, [invalidations, deoptimizations, redefinitions]) =
            decode(&self.method).ok_or(Refusal::Malformed)?;
        let body =
            (!self.body.is_empty()).then(|| decode(&self.body).ok_or(Refusal::Malformed)).transpose()?;
        if body.is_some() && !profiling_disabled && settings.tiers.restrict_cached_code {
            return Err(Refusal::ProfilingEnabled);
        }
        let losses = Speculation { invalidations, deoptimizations, redefinitions };
        let body =
            body.map(|(level, profiling, [counter])| BodyCopy { level, profiling, counter: counter as i32 });
        Ok((MethodCopy { next_level, profiling_disabled, losses }, body))
    }
}
