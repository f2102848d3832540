//! The settings of the JIT that a program runs under.

#[derive(Clone, Copy, Debug)]
pub struct Tier {
    pub name: &'static str,
    options: &'static str,
}

const fn tier(name: &'static str, options: &'static str) -> Tier {
    Tier { name, options }
}

/// With a count of 0 nothing is linked yet; with a small one most things are. From `tiered` on there are
/// profiles, and so all the bets are made.
pub const TIERS: [Tier; 11] = [
    INTERPRETER,
    tier("cold", "count=0,optLevel=cold"),
    tier("warm", "count=3,optLevel=warm"),
    tier("hot", "count=10,optLevel=hot"),
    tier("veryHot", "count=30,optLevel=veryHot"),
    tier("scorching", "count=20,optLevel=scorching"),
    tier("scorching before linking", "count=0,optLevel=scorching"),
    tier("tiered", "count=1,warmCount=32,reprofileCount=4"),
    tier("profiling", "count=1,warmCount=32,reprofileCount=8,profileAll"),
    tier(
        "climbing",
        "count=1,warmCount=24,reprofileCount=8,profileAll,disableJProfilingInProfilingCompilations,burstFrequency=2,burstCount=6",
    ),
    tier("loop entry", "count=1,warmCount=1000000,loopCount=1,loopLevel=scorching"),
];

pub const INTERPRETER: Tier = tier("interpreter", "exclude={*}");

/// Only the generated methods are compiled, each as soon as it asks, so that a case can be repeated.
const COMMON: &str = "limit={Case.*|Cell.*|Sub.*|Twin.*|Mark.*|Link.*|LibraryCalls.*},disableAsyncCompilation,samplingPeriod=0";

/// The `-Xjit:` options of every tier, then these, then those in `$JIT_OPTIONS`.
pub fn options_with(own: &str) -> String {
    format!("{COMMON},{own},{}", std::env::var("JIT_OPTIONS").unwrap_or_default())
}

impl Tier {
    /// Its `-Xjit:` options, with one of 256 variations.
    pub fn options(self, variation: u8) -> String {
        let varied = match variation {
            0..128 => String::new(),
            128..136 => "preset=openj9".into(),
            136..224 => format!("stress={variation}"),
            224.. => format!("disableOptIndex={}", variation - 223),
        };
        options_with(&format!("{},{varied}", self.options))
    }
}
