//! How much memory and how many processors the process may use.

use std::fs;
use std::path::Path;
use std::sync::LazyLock;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

const GROUPS: &str = "/sys/fs/cgroup";

static IGNORES_CONTAINER: AtomicBool = AtomicBool::new(false);

/// Has the limits be the machine's. Call it before asking for one.
pub fn ignore_container() {
    IGNORES_CONTAINER.store(true, Ordering::Relaxed);
}

/// The process's control groups.
fn membership() -> String {
    let counts = !IGNORES_CONTAINER.load(Ordering::Relaxed);
    counts.then(|| fs::read_to_string("/proc/self/cgroup").ok()).flatten().unwrap_or_default()
}

fn physical_memory() -> usize {
    // SAFETY: `sysconf` has no preconditions.
    (unsafe { libc::sysconf(libc::_SC_PHYS_PAGES) }) as usize * crate::page_size()
}

/// Whether a control group limits the process's memory or processors.
pub fn is_confined() -> bool {
    memory() < physical_memory() || group_processors(Path::new(GROUPS), &membership()).is_some()
}

/// The machine's memory in bytes, or the container's limit if that is less.
pub fn memory() -> usize {
    static MEMORY: LazyLock<usize> = LazyLock::new(|| {
        let physical = physical_memory();
        group_memory(Path::new(GROUPS), &membership()).map_or(physical, |limit| limit.min(physical))
    });
    *MEMORY
}

/// The processors that affinity and the container's quota allow, at least 1.
pub fn processors() -> usize {
    static PROCESSORS: LazyLock<usize> = LazyLock::new(|| {
        let membership = membership();
        affinity().min(group_processors(Path::new(GROUPS), &membership).unwrap_or(usize::MAX)).max(1)
    });
    *PROCESSORS
}

/// The limit that `ulimit -v` sets, in bytes.
pub fn address_space() -> Option<usize> {
    let mut limit = libc::rlimit { rlim_cur: libc::RLIM_INFINITY, rlim_max: 0 };
    // SAFETY: the pointer is to a local.
    unsafe { libc::getrlimit(libc::RLIMIT_AS, &mut limit) };
    (limit.rlim_cur != libc::RLIM_INFINITY).then_some(limit.rlim_cur as usize)
}

/// What all threads of the process have used so far.
pub fn processor_time() -> Duration {
    let mut time = libc::timespec { tv_sec: 0, tv_nsec: 0 };
    // SAFETY: the pointer is to a local.
    unsafe { libc::clock_gettime(libc::CLOCK_PROCESS_CPUTIME_ID, &mut time) };
    Duration::new(time.tv_sec as u64, time.tv_nsec as u32)
}

fn affinity() -> usize {
    // SAFETY: a zeroed set is valid, and its true size is passed.
    unsafe {
        let mut set = std::mem::zeroed();
        if libc::sched_getaffinity(0, size_of_val(&set), &mut set) == 0 {
            libc::CPU_COUNT(&set) as usize
        } else {
            libc::sysconf(libc::_SC_NPROCESSORS_ONLN) as usize
        }
    }
}

/// The least limit of the process's group and its ancestors. A container may see its own group as the
/// root, so that the deeper directories are missing. Version 1 of a controller overrides version 2.
fn least_limit(
    root: &Path,
    membership: &str,
    controller: &str,
    version_1: fn(&Path) -> Option<usize>,
    version_2: fn(&Path) -> Option<usize>,
) -> Option<usize> {
    let group_of = |name: &str| {
        membership.lines().find_map(|line| {
            let (controllers, group) = line.split_once(':')?.1.split_once(':')?;
            controllers.split(',').any(|each| each == name).then(|| Path::new(group.trim_start_matches('/')))
        })
    };
    let (root, group, limit) = match group_of(controller) {
        Some(group) => (root.join(controller), group, version_1),
        None => (root.to_owned(), group_of("")?, version_2),
    };
    group.ancestors().filter_map(|group| limit(&root.join(group))).min()
}

/// "No limit" is spelled `max` or `-1`, neither of which parses.
fn read_number(group: &Path, file: &str) -> Option<usize> {
    fs::read_to_string(group.join(file)).ok()?.trim().parse().ok()
}

fn group_memory(root: &Path, membership: &str) -> Option<usize> {
    let version_1 = |group: &Path| read_number(group, "memory.limit_in_bytes");
    least_limit(root, membership, "memory", version_1, |group| read_number(group, "memory.max"))
}

fn group_processors(root: &Path, membership: &str) -> Option<usize> {
    let version_1 = |group: &Path| {
        Some(
            read_number(group, "cpu.cfs_quota_us")?.div_ceil(read_number(group, "cpu.cfs_period_us")?.max(1)),
        )
    };
    least_limit(root, membership, "cpu", version_1, |group| {
        let text = fs::read_to_string(group.join("cpu.max")).ok()?;
        let (quota, period) = text.trim().split_once(' ')?;
        Some(quota.parse::<usize>().ok()?.div_ceil(period.parse::<usize>().ok()?.max(1)))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_least_limit_of_a_group_and_its_ancestors_holds() {
        let root = std::env::temp_dir().join(format!("scorch-cgroup-{}", std::process::id()));
        for (file, text) in [
            ("a/memory.max", "1000\n"),
            ("a/b/memory.max", "max\n"),
            ("a/cpu.max", "max 100000\n"),
            ("a/b/cpu.max", "150000 100000\n"),
            ("memory/memory.limit_in_bytes", "500\n"),
            ("cpu/cpu.cfs_quota_us", "-1\n"),
            ("cpu/x/cpu.cfs_quota_us", "300\n"),
            ("cpu/x/cpu.cfs_period_us", "100\n"),
        ] {
            fs::create_dir_all(root.join(file).parent().unwrap()).unwrap();
            fs::write(root.join(file), text).unwrap();
        }
        let limits = |membership| (group_memory(&root, membership), group_processors(&root, membership));
        assert_eq!(limits("0::/a/b\n"), (Some(1000), Some(2)));
        assert_eq!(limits("4:memory:/hidden/id\n2:cpu,cpuacct:/x\n0::/a\n"), (Some(500), Some(3)));
        assert_eq!(limits("0::/\n"), (None, None));
        fs::remove_dir_all(root).unwrap();
    }
}
