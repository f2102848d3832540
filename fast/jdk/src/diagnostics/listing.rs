//! The file `/tmp/hsperfdata_USER/PID`, by which `jps` and `jcmd` find a VM and learn its name.

use std::ffi::CStr;
use std::fs::{self, DirBuilder, File};
use std::io::{self, Write};
use std::os::unix::fs::{DirBuilderExt, MetadataExt, OpenOptionsExt};
use std::path::{Path, PathBuf};

use cache::guard::{Existing, create_private};
use memmap2::Mmap;
use parking_lot::Mutex;

use super::{facts, flags};
use crate::boot::{Launch, launch};
use crate::options::flags::table as flag;
use crate::options::{VM_NAME, VM_VERSION};

const FOLDER_PREFIX: &str = "hsperfdata_";

enum State {
    Unlisted,
    /// The mapping holds the file's lock, which tells VMs in other containers that it is in use.
    Listed {
        path: PathBuf,
        _lock: Mmap,
    },
    Ended,
}

static STATE: Mutex<State> = Mutex::new(State::Unlisted);

/// Returns once the file is there, whichever thread made it. A program runs just as well unlisted.
pub fn publish() {
    let state = &mut *STATE.lock();
    let is_wanted = flags().get(flag::UsePerfData) && !flags().get(flag::PerfDisableSharedMem);
    if is_wanted
        && matches!(state, State::Unlisted)
        && let Ok(listed) = create()
    {
        *state = listed;
        os::exit::at_own_exit(withdraw);
    }
}

pub fn withdraw() {
    if let State::Listed { path, .. } = std::mem::replace(&mut *STATE.lock(), State::Ended) {
        _ = fs::remove_file(path);
    }
}

/// The file of a VM that runs as any user.
pub fn find(pid: i32) -> Option<File> {
    let folders = fs::read_dir("/tmp").ok()?.flatten();
    let folders =
        folders.filter(|entry| entry.file_name().as_encoded_bytes().starts_with(FOLDER_PREFIX.as_bytes()));
    let files = folders.filter_map(|folder| open(&folder.path().join(pid.to_string())));
    files.max_by_key(|file| file.metadata().and_then(|found| found.modified()).ok())
}

/// Only a plain file.
fn open(path: &Path) -> Option<File> {
    let file =
        File::options().read(true).custom_flags(libc::O_NOFOLLOW | libc::O_NONBLOCK).open(path).ok()?;
    file.metadata().ok()?.is_file().then_some(file)
}

/// The effective user's number and name.
fn user() -> (u32, String) {
    let (mut buffer, mut found) = ([0; 2048], std::ptr::null_mut());
    // SAFETY: the buffer's true size is passed, and a record that is found has a name in it.
    unsafe {
        let (id, mut record) = (libc::geteuid(), std::mem::zeroed());
        libc::getpwuid_r(id, &mut record, buffer.as_mut_ptr(), buffer.len(), &mut found);
        (
            id,
            found
                .as_ref()
                .map_or(id.to_string(), |found| CStr::from_ptr(found.pw_name).to_string_lossy().into()),
        )
    }
}

fn create() -> io::Result<State> {
    let (id, name) = user();
    let folder = Path::new("/tmp").join(format!("{FOLDER_PREFIX}{name}"));
    _ = DirBuilder::new().mode(0o755).create(&folder);
    let found = fs::symlink_metadata(&folder)?;
    if !found.is_dir() || found.uid() != id || found.mode() & 0o022 != 0 {
        return Err(io::ErrorKind::PermissionDenied.into());
    }
    fs::read_dir(&folder)?
        .flatten()
        .filter(|entry| is_stale(&entry.path()))
        .for_each(|entry| _ = fs::remove_file(entry.path()));
    let path = folder.join(std::process::id().to_string());
    let mut file = create_private(&path, Existing::Refuse)?;
    _ = file.try_lock();
    // SAFETY: the mapping is never read.
    let lock = file.write_all(&contents()).and_then(|()| unsafe { Mmap::map(&file) });
    lock.inspect_err(|_| _ = fs::remove_file(&path)).map(|_lock| State::Listed { path, _lock })
}

/// Whether a VM that was killed has left this file.
fn is_stale(path: &Path) -> bool {
    let pid = path.file_name().and_then(|name| name.to_str()?.parse::<u32>().ok());
    let is_gone =
        pid.is_some_and(|pid| pid == std::process::id() || !Path::new(&format!("/proc/{pid}")).exists());
    is_gone && open(path).is_some_and(|file| file.try_lock().is_ok())
}

/// Version 2.0 of the JDK's format for performance counters. These are all constant strings.
fn contents() -> Vec<u8> {
    const PROLOGUE: u32 = 32;
    const ENTRY_HEAD: usize = 20;
    /// Bytes; supported; a string; constant.
    const ATTRIBUTES: [u8; 4] = [b'B', 1, 5, 1];
    let Launch { options, jdk, .. } = launch();
    let counters = [
        ("sun.rt.javaCommand", facts::property("sun.java.command")),
        ("sun.rt.jvmCapabilities", format!("{}{:063}", u8::from(!options.agents.disable_attach), 0)),
        ("java.rt.vmArgs", facts::arguments()),
        ("java.rt.vmFlags", String::new()),
        ("java.property.java.home", jdk.home().display().to_string()),
        ("java.property.java.version", jdk.runtime_version().to_owned()),
        ("java.property.java.vm.info", options.mode().to_owned()),
        ("java.property.java.vm.name", VM_NAME.to_owned()),
        ("java.property.java.vm.version", VM_VERSION.to_owned()),
    ];
    let mut entries = Vec::new();
    for (name, value) in &counters {
        let (start, data) = (entries.len(), ENTRY_HEAD + name.len() + 1);
        let length = (data + value.len() + 1).next_multiple_of(8);
        let [length_field, name_field, count_field, data_field] =
            [length, ENTRY_HEAD, value.len() + 1, data].map(|field| (field as u32).to_le_bytes());
        entries.extend([length_field, name_field, count_field, ATTRIBUTES, data_field].as_flattened());
        entries.extend([name.as_bytes(), b"\0", value.as_bytes()].concat());
        entries.resize(start + length, 0);
    }
    // The magic number; little-endian; the version; ready to be read.
    let mut file = vec![0xca, 0xfe, 0xc0, 0xc0, 1, 2, 0, 1];
    let (used, overflow, changed) = (PROLOGUE + entries.len() as u32, 0, [0, 0]);
    file.extend(
        [used, overflow, changed[0], changed[1], PROLOGUE, counters.len() as u32]
            .map(u32::to_le_bytes)
            .as_flattened(),
    );
    file.extend(entries);
    file.resize(file.len().next_multiple_of(os::page_size()), 0);
    file
}
