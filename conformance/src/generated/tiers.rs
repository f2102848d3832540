//! The options that a batch runs under.

/// Each method is optimized after 30 calls, with a profile, and again two calls after it has lost its code.
const COMMON: &str = "count=1,warmCount=30,reprofileCount=2,backEdgesPerCall=100000,disableAsyncCompilation,\
                      exclude={*.opaque*}";
/// The library is inlined into the programs, but is not optimized by itself.
const ONLY_PROGRAMS: &str = "-Xjit:optimizeOnly={P*}";
const NO_SAMPLES: &str = "-Xjit:samplingPeriod=0";

#[derive(Clone, Copy, PartialEq)]
pub struct Tier {
    pub name: &'static str,
    /// `SEED` stands for the batch's number.
    flags: &'static [&'static str],
}

const SCORCHING: Tier =
    Tier { name: "scorching", flags: &[ONLY_PROGRAMS, NO_SAMPLES, "-Xjit:secondLevel=scorching"] };
const STRESS: Tier = Tier { name: "stress", flags: &[ONLY_PROGRAMS, "-Xjit:stress=SEED", "-Xmn1m"] };
/// It runs twice, with one cache.
pub const CACHED: Tier = Tier { name: "cached", ..SCORCHING };

/// The batches take these in turn.
pub const ROTATION: [Tier; 11] = [
    SCORCHING,
    STRESS,
    Tier { name: "warm", flags: &[ONLY_PROGRAMS, NO_SAMPLES, "-Xmn1m"] },
    Tier {
        name: "loops",
        flags: &[
            ONLY_PROGRAMS,
            NO_SAMPLES,
            "-Xjit:loopCount=1,loopLevel=scorching,backEdgesPerCall=8,warmCount=100,reprofileCount=200",
        ],
    },
    CACHED,
    STRESS,
    Tier { name: "library", flags: &[NO_SAMPLES, "-Xjit:secondLevel=hot"] },
    Tier { name: "profiling", flags: &[ONLY_PROGRAMS, NO_SAMPLES, "-Xjit:secondLevel=veryHot,profileAll"] },
    Tier { name: "gc", flags: &[ONLY_PROGRAMS, NO_SAMPLES, "-Xjit:secondLevel=hot", "-Xcheck:gc=2m"] },
    STRESS,
    Tier { name: "unprofiled", flags: &[ONLY_PROGRAMS, NO_SAMPLES, "-Xjit:optLevel=scorching,count=0"] },
];

impl Tier {
    pub fn flags(self, batch: u64) -> Vec<String> {
        let mut flags = vec![format!("-Xjit:{COMMON}")];
        flags.extend(self.flags.iter().map(|flag| flag.replace("SEED", &batch.to_string())));
        flags.extend((self != CACHED).then(|| "-Xshareclasses:none".into()));
        flags.extend(match batch % 6 {
            0 => Some("-Xcheck:jit=targets".into()),
            3 => Some("-Xcheck:jit".into()),
            _ => None,
        });
        flags
    }
}
