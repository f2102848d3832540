//! What earlier runs have learnt of a method.

use abi::profile::{Failure, MethodProfile};
use policy::Level;
use serde::{Deserialize, Serialize};

use crate::{Digest, Key, Kind, Store, decode, encode};

/// Finds a profiled class again. Finding the wrong one costs only time.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct ClassName {
    /// The [`short`](Digest::short) form of its digest.
    pub digest: u64,
    /// How many classes with that digest its loader had defined before it.
    pub twin: u32,
}

/// One of a method's cached bodies.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Version {
    /// Where it is entered, if not by calls.
    pub loop_header: Option<u32>,
    pub level: Level,
    /// When it last ran it lost a bet or an assumption. It may still serve until a better one can.
    pub is_lost: bool,
    /// Of its [`CachedBody`](crate::CachedBody).
    pub key: Key,
}

/// A profile whose class ids index `classes`.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct SavedProfile {
    pub classes: Vec<ClassName>,
    pub profile: MethodProfile,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct History<'a> {
    /// The calls that it has had in profiling code, with back edges counted in.
    pub activity: u32,
    /// The best first.
    pub versions: Vec<Version>,
    pub failures: Vec<Failure>,
    /// An encoded [`SavedProfile`], or nothing.
    pub profile: &'a [u8],
}

/// The histories that one process may use.
///
/// A method's is under a key that all programs share, for the program that wrote it last. That moves the one
/// that it finds there to a key of the earlier program's own. So a program starts from its own history if it
/// has one, and otherwise from the latest.
#[derive(Clone, Copy)]
pub struct Histories<'a> {
    pub store: &'a Store,
    /// Stands for the processor and the settings, which all code depends on.
    pub environment: u64,
    /// Never 0.
    pub program: u64,
}

/// A method, by its class's digest and its place in the class file.
pub type MethodName = (Digest, u16);

impl Histories<'_> {
    const ALL_PROGRAMS: u64 = 0;

    fn key(&self, (class, index): MethodName, program: u64) -> Key {
        Key::numbered(Kind::History, class, (self.environment ^ program).wrapping_add(index.into()))
    }

    /// The latest history, and whose it is.
    fn latest(&self, method: MethodName) -> Option<(u64, &'static [u8])> {
        let (program, history) = self.store.get(self.key(method, Self::ALL_PROGRAMS))?.split_first_chunk()?;
        Some((u64::from_le_bytes(*program), history))
    }

    pub fn load(&self, method: MethodName) -> Option<History<'static>> {
        let (program, latest) = self.latest(method)?;
        let own = (program != self.program).then(|| self.store.get(self.key(method, self.program)));
        decode(own.flatten().unwrap_or(latest))
    }

    pub fn save(&self, method: MethodName, history: &History<'_>) {
        if let Some((program, latest)) = self.latest(method).filter(|latest| latest.0 != self.program) {
            self.store.put(self.key(method, program), latest);
        }
        let entry = [&self.program.to_le_bytes()[..], &encode(history)].concat();
        self.store.put(self.key(method, Self::ALL_PROGRAMS), &entry);
    }

    pub fn cold_code(&self, (class, index): MethodName) -> Key {
        Key::numbered(Kind::Code, class, self.environment.wrapping_add(index.into()))
    }

    /// The key of an entry without contents, which says that a static field differs between this program's runs.
    pub fn varying_field(&self, holder: Digest, offset: u32) -> Key {
        Key::numbered(
            Kind::History,
            holder,
            (self.environment ^ self.program).wrapping_sub(1 + u64::from(offset)),
        )
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Config;

    #[test]
    fn a_program_gets_its_own_history_or_else_the_latest() {
        let directory = tempfile::tempdir().unwrap();
        let config = Config { directory: Some(directory.path().join("cache")), ..Config::default() };
        let method = (Digest::of(&"class"), 3);
        let run = |environment, program: u32| {
            let store = Store::open(&config, Digest::default()).unwrap();
            let histories = Histories { store: &store, environment, program: u64::from(program) << 32 };
            let found = histories.load(method).map(|history| history.activity);
            histories.save(method, &History { activity: program, ..History::default() });
            store.close();
            found
        };
        let found = [(0, 1), (0, 2), (0, 1), (0, 3), (0, 2), (1 << 20, 2)].map(|(a, b)| run(a, b));
        assert_eq!(found, [None, Some(1), Some(1), Some(1), Some(2), None]);
    }
}
