//! `scorch-tool replay`: one recorded compilation, made again without its program.

use std::path::PathBuf;

use journal::{Code, Origin, plain};

use crate::Result;
use crate::listing::{Body, Listing, Show};
use crate::log::Run;

/// Repeat a recorded compilation, and show its IR and machine code
///
/// A replay file holds a compilation's request and every answer that the VM gave it, so it needs neither the
/// program nor a JDK. `bisect`, a crash report and a failure under -Xcheck:jit write one, and a -Xjit:vlog file
/// holds all of a run's. The status is 1 if the compilation fails.
#[derive(clap::Args)]
#[command(after_long_help = "\
Examples:
  scorch-tool replay bisect.replay
  scorch-tool replay --check -Xjit:disableSelects --show ir bisect.replay
  scorch-tool replay --method Queue.offer jit.log")]
pub struct Arguments {
    /// A replay file, or a log of -Xjit:vlog
    file: PathBuf,
    /// Take the last compilation of this method, named as for `explain` [default: the last in the file]
    #[arg(long, value_name = "NAME")]
    method: Option<String>,
    /// What to print
    #[arg(long, value_enum, default_value_t)]
    show: Show,
    /// Verify the IR after each pass, and the register allocation, as -Xcheck:jit does
    #[arg(long)]
    check: bool,
    /// Change recorded settings, parted by commas. Also -Xjit:SETTINGS
    ///
    /// The replay fails if they make the compiler ask what was not recorded, as more inlining does.
    #[arg(long, value_name = "SETTINGS")]
    jit: Vec<String>,
}

pub fn run(Arguments { file, method, show, check, jit }: Arguments) -> Result {
    let run = Run::read(&file)?;
    run.caveats.iter().for_each(|caveat| eprintln!("warning: {caveat}"));
    let wanted = method.map(|name| run.find(&name)).transpose()?;
    let last = match wanted {
        Some(methods) => methods.iter().find_map(|&it| run.codes.iter().rfind(|(body, _)| body.method == it)),
        None => run.codes.last(),
    };
    let (name, code) =
        last.ok_or_else(|| format!("{} has no such compilation by the optimizer", file.display()))?;
    let method = run.method(name.method);
    let failed = |error: String| format!("cannot replay {method}: {error}");
    let Code { legend, origin: Origin::Compiler(mut recording) } = run.catalog.code(code).map_err(failed)?
    else {
        return Err(failed("it came from the cache; log a run with -Xshareclasses:none".to_owned()));
    };
    recording.request.check |= check;
    crate::explain::amend(&mut recording.settings, &jit)?;
    let replay = recording.replay().map_err(|error| match &recording.outcome {
        Err(recorded) if *recorded == error => format!("{method} fails as recorded: {error}"),
        _ => failed(error),
    })?;
    let listing = Listing {
        target: recording.target,
        body: Body::compiled(&replay.ir, &replay.compiled),
        legend: &legend,
    };
    let verdict = match &recording.outcome {
        Err(error) => {
            format!("The recorded compilation failed: {}", plain(error.lines().next().unwrap_or_default()))
        }
        Ok(_) if replay.is_faithful => "The code is the same as was recorded.".to_owned(),
        Ok(_) => "The code differs from what was recorded.".to_owned(),
    };
    let heading = listing.heading(name.level, name.loop_entry, &recording.transcript);
    crate::print(&format!("{heading}{verdict}\n{}", listing.text(show)?))
}
