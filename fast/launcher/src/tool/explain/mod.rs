//! `scorch-tool explain`: what the JIT did in a logged run, and why.

mod findings;
mod inlining;
mod page;
mod sources;
mod story;
mod study;
mod text;
mod what_if;

use std::ffi::OsString;
use std::fs;
use std::path::PathBuf;

pub use self::what_if::amend;
use crate::Result;
use crate::log::Run;

/// Tell what the JIT did in a run, and why
///
/// Make the log with `scorch -Xjit:vlog=FILE ...`. The report starts with the findings that are worth acting
/// on, then lists what was hot, what was compiled, what deoptimized and what came from the cache. The hottest
/// code from the cache is explained by compiling it again: add -Xshareclasses:none to see the very decisions.
#[derive(clap::Args)]
#[command(after_long_help = "\
Examples:
  scorch -Xjit:vlog=jit.log -jar app.jar
  scorch-tool explain jit.log
  scorch-tool explain jit.log --method Queue.offer
  scorch-tool explain jit.log --what-if hotFrequentSize=500
  scorch-tool explain jit.log --html jit.html --source-path src/main/java")]
pub struct Arguments {
    /// The file that -Xjit:vlog wrote
    log: PathBuf,
    /// Show one method: its levels, its lost bets, its hot lines and what it inlined
    ///
    /// As in offer, Queue.offer, com.example.Queue.offer, 'Queue.offer(int)' or 'com.example.*'.
    #[arg(long, value_name = "NAME")]
    method: Option<String>,
    /// Take the logged decisions again under this setting of -Xjit, and list those that change. May be repeated
    #[arg(long, value_name = "SETTING=VALUE", conflicts_with = "html")]
    what_if: Vec<String>,
    /// Write one self-contained page, with a timeline, inlining trees, source, bytecode, IR and machine code
    #[arg(long, value_name = "FILE")]
    html: Option<PathBuf>,
    /// The folders, jars and zip files with the page's sources, parted by colons
    ///
    /// The *-sources.jar files in these folders count too, and so does the lib/src.zip of JAVA_HOME.
    #[arg(long, value_name = "PATH", default_value = ".:src:src/main/java:src/test/java", requires = "html")]
    source_path: OsString,
    /// How many rows a list has [default: 10], or how many methods have their code on the page [default: 60]
    #[arg(long, value_name = "COUNT")]
    top: Option<usize>,
}

pub fn run(Arguments { log, method, what_if, html, source_path, top }: Arguments) -> Result {
    let rows = top.unwrap_or(10);
    if !what_if.is_empty() {
        return crate::print(&what_if::report(&log, &what_if, method.as_deref(), rows)?);
    }
    let run = Run::read(&log)?;
    let chosen = method.map(|name| run.find(&name)).transpose()?;
    let study = study::Study::new(&run);
    let Some(file) = html else {
        return crate::print(&match chosen {
            Some(methods) => text::methods(&study, &methods, rows),
            None => text::overview(&study, rows),
        });
    };
    if fs::canonicalize(&file).is_ok_and(|file| fs::canonicalize(&log).is_ok_and(|log| log == file)) {
        return Err(format!("{} is the log itself", file.display()));
    }
    run.caveats.iter().for_each(|caveat| eprintln!("warning: {caveat}"));
    let page =
        page::write(&study, &sources::Sources::new(&source_path), chosen, top.unwrap_or(journal::HOTTEST));
    crate::write_private(&file, page.as_bytes())
}
