//! `scorch-tool cache`: what earlier runs have left, and cleaning it out.

use std::collections::BTreeMap;
use std::fmt::Write;
use std::io;
use std::path::{Path, PathBuf};
use std::time::Duration;

use cache::Config;
use cache::inspect::{self, Producer, Run};

use crate::Result;

/// How many of a run's rejections are shown without `--all`.
const FEW: usize = 10;

/// Show, prune or clear the cache of classes, profiles and code
#[derive(clap::Args)]
pub struct Arguments {
    #[command(subcommand)]
    action: Option<Action>,
    /// The cache's folder, as in -Xshareclasses:cacheDir [default: scorch in XDG_CACHE_HOME or ~/.cache]
    #[arg(long, global = true)]
    dir: Option<PathBuf>,
}

#[derive(clap::Subcommand)]
enum Action {
    /// List the entries of each build and JDK, and why programs rejected cached code (the default)
    Show {
        /// List every rejected body, and not just the first few of each program
        #[arg(long)]
        all: bool,
    },
    /// Remove damaged files, then the oldest until the rest fit
    Prune {
        /// The size to fit in, such as 100m [default: the VM's own limit]
        #[arg(long, value_parser = crate::parse_size)]
        size: Option<usize>,
    },
    /// Remove every file of the cache. Running programs are not disturbed
    Clear,
}

pub fn run(Arguments { action, dir }: Arguments) -> Result {
    let directory = dir.or_else(cache::default_directory).ok_or("there is no home folder: pass --dir")?;
    let report = match action.unwrap_or(Action::Show { all: false }) {
        Action::Show { all } => show(&directory, if all { usize::MAX } else { FEW }),
        Action::Prune { size } => {
            let limit = size.map_or(Config::default().limit, |size| size as u64);
            inspect::prune(&directory, limit).map(|freed| format!("freed {}\n", bytes(freed)))
        }
        Action::Clear => inspect::clear(&directory).map(|()| format!("cleared {}\n", directory.display())),
    };
    crate::print(&match report {
        Ok(report) => report,
        Err(error) if error.kind() == io::ErrorKind::NotFound => {
            format!("there is no cache in {}\n", directory.display())
        }
        Err(error) => return Err(format!("cannot use {}: {error}", directory.display())),
    })
}

fn show(directory: &Path, most_rejections: usize) -> io::Result<String> {
    let producers = inspect::list(directory)?;
    let total = producers.iter().fold(0u64, |total, producer| total.saturating_add(producer.bytes));
    let mut text = format!("{}: {}\n", directory.display(), bytes(total));
    for producer in &producers {
        describe_producer(&mut text, producer);
        producer.runs.iter().for_each(|run| describe_run(&mut text, run, most_rejections));
    }
    Ok(text)
}

fn describe_producer(text: &mut String, producer: &Producer) {
    let Producer { id, files, damaged_entries, .. } = producer;
    let (size, age) = (bytes(producer.bytes), age(producer.last_written.elapsed().unwrap_or_default()));
    _ = writeln!(text, "\nbuild and JDK {id:016x}: {size} in {files} files, written {age} ago");
    for (kind, tally) in &producer.kinds {
        _ = writeln!(
            text,
            "  {:14}{:8} entries {:>10}",
            format!("{kind:?}"),
            tally.entries,
            bytes(tally.bytes)
        );
    }
    if *damaged_entries != 0 {
        _ = writeln!(text, "  {damaged_entries} entries are damaged, and ignored");
    }
    let mut reasons = BTreeMap::<_, u32>::new();
    producer.unusable_files.iter().for_each(|reason| *reasons.entry(reason).or_default() += 1);
    for (reason, count) in reasons {
        _ = writeln!(text, "  {count} of the files cannot be used: {reason}");
    }
}

fn describe_run(text: &mut String, run: &Run, most_rejections: usize) {
    let Run { program, bodies_reused, bodies_added, rejections } = run;
    let rejected = rejections.len();
    _ = writeln!(
        text,
        "  {program}: reused {bodies_reused} bodies, added {bodies_added}, rejected {rejected}"
    );
    for (method, reason) in rejections.iter().take(most_rejections) {
        _ = writeln!(text, "    {method}: {reason}");
    }
    if rejected > most_rejections {
        _ = writeln!(text, "    and {} more, which `cache show --all` lists", rejected - most_rejections);
    }
}

fn bytes(count: u64) -> String {
    match count {
        ..1024 => format!("{count} bytes"),
        1024..0x10_0000 => format!("{:.1} KiB", count as f64 / 1024.0),
        _ => format!("{:.1} MiB", count as f64 / 1024.0 / 1024.0),
    }
}

fn age(age: Duration) -> String {
    let units = [(86_400, "days"), (3600, "hours"), (60, "minutes")];
    let (length, unit) = units.into_iter().find(|unit| age.as_secs() >= 2 * unit.0).unwrap_or((1, "seconds"));
    format!("{} {unit}", age.as_secs() / length)
}
