//! What Scorch adds to the texts that the JDK's launcher prints for `--help` and `-X`.

use std::fmt::Write as _;
use std::io::{self, Write as _};

use super::flags::{Flag, Role};

const STANDARD: &str = "\
Scorch adds:
    --jdk <directory>
                  the JDK to run on, in place of JAVA_HOME; it must come first
    -X            also lists Scorch's options and -XX flags
Native agents (-agentlib, -agentpath), and so debuggers, do not work.
scorch-tool --help lists the commands that explain the JIT and manage its cache.
";

const EXTRA: &str = "\
Scorch adds:

    -Xjit:<setting>,...
                      count=<calls>, optLevel=cold|warm|hot|veryHot|scorching,
                      limit={<pattern>}, exclude={<pattern>}, verbose, stats,
                      vlog=<file>, perfMap, server=<host>:<port>, preset=openj9,
                      stress=<seed>, and each setting that -Xjit:help lists
    -Xshareclasses:none|readonly|cacheDir=<directory>
                      turn the cache off, leave it as it is, or move it
    -Xscmx<size>      the most that the cache holds
    -Xcheck:jit[=targets]
                      verify each compilation, also for the other processor
    -Xcheck:gc[=<size>]
                      collect and verify the heap after each <size> allocated
    -Xverify:all|remote|none
                      which classes are verified
    -Xmns<size>, -Xmnx<size>, -Xgcthreads<number>, -Xdisableexplicitgc,
    -Xenableexplicitgc, -Xnojit, -Xverbosegclog:<file>, -Xoptionsfile=<file>
                      as in OpenJ9

-Xcheck:jni, -Xnoclassgc, -Xshare and OpenJ9's tuning options change nothing.
These -XX flags have an effect. -XX:+PrintFlagsFinal lists the others that are accepted.

";

#[derive(Clone, Copy, Debug)]
pub struct Help {
    is_extra: bool,
    /// The options with two dashes print to standard output, and the others to standard error.
    is_to_output: bool,
}

impl Help {
    /// `options` are those before the main class. The launcher acts on the first that asks for a text.
    pub fn asked_by<'a>(mut options: impl Iterator<Item = &'a [u8]>) -> Option<Self> {
        options.find_map(|option| {
            let help = |is_extra| Some(Some(Self { is_extra, is_to_output: option.starts_with(b"--") }));
            match option {
                b"--help" | b"-help" | b"-h" | b"-?" => help(false),
                b"--help-extra" | b"-X" => help(true),
                b"--version" | b"-version" | b"--full-version" | b"-fullversion" => Some(None),
                _ => None,
            }
        })?
    }

    pub fn print(self) {
        let text = if self.is_extra { extra() } else { STANDARD.to_owned() };
        let mut stream: Box<dyn io::Write> =
            if self.is_to_output { Box::new(io::stdout()) } else { Box::new(io::stderr()) };
        _ = stream.write_all(text.as_bytes());
    }
}

fn extra() -> String {
    let mut text = EXTRA.to_owned();
    for flag in Flag::all().filter(|flag| matches!(flag.role, Role::Product | Role::Manageable)) {
        _ = writeln!(text, "    -XX:{}\n{:21}{}", flag.synopsis(), "", flag.help);
    }
    text
}
