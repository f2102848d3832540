//! The command line of the differential suites.

use anyhow::{Context, Result, bail};
use conformance::{encoders, generated, litmus, programs, rewrites};
use decisions::{Round, SUITES, Suite, Tally};
use pico_args::Arguments;
use std::{env, num::NonZeroUsize, ops::Range, path::PathBuf, process::ExitCode, time::Duration};

const USAGE: &str = "usage:
  conformance all|decisions|SUITE [--seed N] [--cases N]
  conformance code|intrinsics [--vm COMMAND] [--seed N] [--cases N]
  conformance rewrites
  conformance replay LOG
  conformance programs DIR [--vm COMMAND] [--cross-cc COMMAND] [--only NAME,...] [--tier NAME,...]
                           [--jdk HOME] [--cache DIR] [--jobs N] [--timeout SECONDS]
  conformance generated [--seeds FROM..TO] [--vm COMMAND] [--tier NAME,...] [--cache DIR] [--progress FILE]
                        [--no-shrink] [--jobs N] [--timeout SECONDS]
  conformance generated --print SEED
  conformance litmus [--samples N] [--vm COMMAND] [--tier NAME,...] [--cache DIR] [--timeout SECONDS]";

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
        Some("generated") => match arguments.opt_value_from_str("--print")? {
            Some(seed) => finish(arguments).map(|()| print!("{}", generated::source(seed))).map(|()| true),
            None => generated::run(&generated_options(arguments)?),
        },
        Some("litmus") => litmus::run(&litmus_options(arguments)?),
        Some("replay") => {
            let log: PathBuf = arguments.free_from_str().map_err(|_| anyhow::anyhow!(USAGE))?;
            finish(arguments)?;
            Ok(report(&log.display().to_string(), decisions::replay_file(&log)))
        }
        Some("rewrites") => finish(arguments).map(|()| prove_rewrites()),
        Some("all") => Ok(run_suites("all", arguments)? & prove_rewrites()),
        Some(name) => run_suites(name, arguments),
        None => bail!(USAGE),
    }
}

fn names(arguments: &mut Arguments, option: &'static str) -> Result<Vec<String>> {
    let lists: Vec<String> = arguments.values_from_str(option)?;
    Ok(lists.iter().flat_map(|list| list.split(',')).map(String::from).collect())
}

fn command(arguments: &mut Arguments, option: &'static str) -> Result<Option<Vec<String>>> {
    Ok(arguments.opt_value_from_fn(option, |text| shlex::split(text).ok_or("bad quoting"))?)
}

fn vm(arguments: &mut Arguments) -> Result<programs::Vm> {
    let scorch = env::current_exe()?.with_file_name("scorch");
    programs::Vm::new(&command(arguments, "--vm")?.unwrap_or(vec![scorch.display().to_string()]))
}

fn jobs(arguments: &mut Arguments) -> Result<NonZeroUsize> {
    Ok(arguments.opt_value_from_str("--jobs")?.unwrap_or(std::thread::available_parallelism()?))
}

fn timeout(arguments: &mut Arguments, default_seconds: u64) -> Result<Duration> {
    Ok(Duration::from_secs(arguments.opt_value_from_str("--timeout")?.unwrap_or(default_seconds)))
}

fn cache(arguments: &mut Arguments) -> Result<PathBuf> {
    Ok(arguments
        .opt_value_from_str("--cache")?
        .unwrap_or(env::current_exe()?.with_file_name("conformance-cache")))
}

fn range(text: &str) -> Result<Range<u64>> {
    let (from, to) = text.split_once("..").context("a range is FROM..TO")?;
    Ok(from.parse()?..to.parse()?)
}

fn program_options(mut arguments: Arguments) -> Result<programs::Options> {
    let options = programs::Options {
        only: names(&mut arguments, "--only")?,
        tiers: names(&mut arguments, "--tier")?,
        vm: vm(&mut arguments)?,
        jdk: arguments.opt_value_from_str("--jdk")?,
        cross_compiler: command(&mut arguments, "--cross-cc")?,
        jobs: jobs(&mut arguments)?,
        timeout: timeout(&mut arguments, 120)?,
        cache: cache(&mut arguments)?,
        folder: arguments.free_from_str().map_err(|_| anyhow::anyhow!(USAGE))?,
    };
    finish(arguments).map(|()| options)
}

fn generated_options(mut arguments: Arguments) -> Result<generated::Options> {
    let options = generated::Options {
        vm: vm(&mut arguments)?,
        seeds: arguments.opt_value_from_fn("--seeds", range)?.unwrap_or(0..1000),
        tiers: names(&mut arguments, "--tier")?,
        jobs: jobs(&mut arguments)?,
        timeout: timeout(&mut arguments, 600)?,
        cache: cache(&mut arguments)?,
        progress: arguments.opt_value_from_str("--progress")?,
        shrinks: !arguments.contains("--no-shrink"),
    };
    finish(arguments).map(|()| options)
}

fn litmus_options(mut arguments: Arguments) -> Result<litmus::Options> {
    let options = litmus::Options {
        vm: vm(&mut arguments)?,
        samples: arguments.opt_value_from_str("--samples")?.unwrap_or(2000),
        tiers: names(&mut arguments, "--tier")?,
        timeout: timeout(&mut arguments, 3600)?,
        cache: cache(&mut arguments)?,
    };
    finish(arguments).map(|()| options)
}

fn run_suites(name: &str, mut arguments: Arguments) -> Result<bool> {
    let round = Round {
        seed: arguments.opt_value_from_str("--seed")?.unwrap_or(1),
        cases: arguments.opt_value_from_str("--cases")?.unwrap_or(10_000),
    };
    let on_vm: Option<fn(&str, Round) -> _> = match name {
        "code" => Some(code::run),
        "intrinsics" => Some(code::intrinsics::run),
        _ => None,
    };
    let vm: Option<String> = if on_vm.is_some() { arguments.opt_value_from_str("--vm")? } else { None };
    finish(arguments)?;
    let all = || {
        SUITES.iter().chain(backends::SUITES).chain([
            &encoders::SUITE,
            &code::SUITE,
            &code::intrinsics::SUITE,
        ])
    };
    let chosen: Vec<_> = match name {
        "decisions" => SUITES.iter().collect(),
        _ => all().filter(|suite| ["all", suite.name].contains(&name)).collect(),
    };
    if chosen.is_empty() {
        let names: Vec<_> = all().map(|suite| suite.name).collect();
        bail!("no suite is named {name}; the suites are {}\n{USAGE}", names.join(", "));
    }
    let title = |name| format!("{name}, seed {}, {} cases", round.seed, round.cases);
    let run =
        |suite: &Suite| on_vm.zip(vm.as_ref()).map_or_else(|| (suite.run)(round), |(run, vm)| run(vm, round));
    Ok(chosen.iter().filter(|suite| !report(&title(suite.name), run(suite))).count() == 0)
}

/// A proof covers all operands, so it has neither a seed nor a number of cases.
fn prove_rewrites() -> bool {
    report("rewrites, for all operands", rewrites::prove(optimizer::fold::rules::TEXT))
}

/// Prints the outcomes reached or the first difference, and returns whether there was no difference.
fn report(title: &str, result: Result<Tally, String>) -> bool {
    match &result {
        Ok(tally) => {
            println!("{title}: no difference");
            tally.iter().for_each(|(outcome, count)| println!("{count:>12} {outcome}"));
        }
        Err(failure) => println!("{title}: FAILED\n{failure}"),
    }
    result.is_ok()
}

fn finish(arguments: Arguments) -> Result<()> {
    match arguments.finish().first() {
        Some(extra) => bail!("unexpected argument {}\n{USAGE}", extra.display()),
        None => Ok(()),
    }
}
