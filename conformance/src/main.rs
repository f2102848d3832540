//! The command line of the differential suites.

use anyhow::{Result, bail};
use conformance::programs;
use pico_args::Arguments;
use std::{env, process::ExitCode, time::Duration};

const USAGE: &str = "usage:
  conformance programs DIR [--vm PATH] [--only NAME,...] [--tier NAME,...] [--jobs N] [--timeout SECONDS]";

fn main() -> ExitCode {
    match run(Arguments::from_env()) {
        Ok(true) => ExitCode::SUCCESS,
        Ok(false) => ExitCode::FAILURE,
        Err(error) => {
            eprintln!("conformance: {error:#}");
            ExitCode::from(2)
        }
    }
}

/// Returns whether everything passed.
fn run(mut arguments: Arguments) -> Result<bool> {
    match arguments.subcommand()?.as_deref() {
        Some("programs") => programs::run(&program_options(arguments)?),
        _ => bail!(USAGE),
    }
}

fn program_options(mut arguments: Arguments) -> Result<programs::Options> {
    let mut names = |option| -> Result<Vec<String>> {
        let lists: Vec<String> = arguments.values_from_str(option)?;
        Ok(lists.iter().flat_map(|list| list.split(',')).map(String::from).collect())
    };
    let options = programs::Options {
        only: names("--only")?,
        tiers: names("--tier")?,
        vm: arguments.opt_value_from_str("--vm")?.unwrap_or(env::current_exe()?.with_file_name("scorch")),
        jobs: arguments.opt_value_from_str("--jobs")?.unwrap_or(std::thread::available_parallelism()?),
        timeout: Duration::from_secs(arguments.opt_value_from_str("--timeout")?.unwrap_or(120)),
        cache: env::current_exe()?.with_file_name("conformance-cache"),
        folder: arguments.free_from_str().map_err(|_| anyhow::anyhow!(USAGE))?,
    };
    if let Some(extra) = arguments.finish().first() {
        bail!("unexpected argument {}\n{USAGE}", extra.display());
    }
    Ok(options)
}
