//! `scorch-tool cache`.

use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::path::Path;
use std::process::Command;

use cache::inspect::Run;
use cache::{Config, Digest, Key, Kind, Store};

use crate::{TOOL, assert_has, folder, outputs};

/// Adds a file to the cache of the user whose cache folder is `home`.
fn put(home: &Path, kind: Kind, contents: &[u8]) {
    let config = Config { directory: Some(home.join("scorch")), ..Config::default() };
    let store = Store::open(&config, Digest::of(&1)).unwrap();
    store.put(Key::new(kind, &[contents]), contents);
    store.close();
}

#[track_caller]
fn cache(home: &Path, arguments: &str, status: i32) -> String {
    let mut command = Command::new(TOOL);
    command.arg("cache").args(arguments.split_whitespace()).env("XDG_CACHE_HOME", home);
    let (stdout, stderr) = outputs(&mut command, status);
    stdout + &stderr
}

#[test]
fn it_shows_the_entries_and_why_code_was_rejected() {
    let home = folder("show");
    put(&home, Kind::Code, &[1; 2048]);
    let rejections = (0..12).map(|index| (format!("A.m{index}()V"), "B has changed".into())).collect();
    put(
        &home,
        Kind::Run,
        &cache::encode(&Run { program: "app.jar".into(), bodies_reused: 7, bodies_added: 2, rejections }),
    );
    let shown = cache(&home, "", 0);
    assert_has(
        &shown,
        &["in 2 files", "Code", "1 entries    2.0 KiB", "A.m9()V: B has changed", "and 2 more"],
    );
    assert_has(&shown, &["app.jar: reused 7 bodies, added 2, rejected 12"]);
    assert_has(&cache(&home, "show --all", 0), &["A.m11()V"]);
}

#[test]
fn pruning_takes_the_damaged_and_the_oldest_and_clearing_takes_the_rest() {
    let home = folder("prune");
    put(&home, Kind::History, &[1; 100]);
    let first = fs::read_dir(home.join("scorch")).unwrap().next().unwrap().unwrap().path();
    fs::write(first, "cut short").unwrap();
    put(&home, Kind::Class, &[2; 100_000]);
    put(&home, Kind::Code, &[3; 100_000]);
    assert_has(&cache(&home, "", 0), &["in 3 files", "1 of the files cannot be used: it has been cut short"]);
    cache(&home, "prune", 0);
    assert_has(&cache(&home, "", 0), &["in 2 files"]);
    assert_has(&cache(&home, "prune --size 150k", 0), &["freed 98.0 KiB"]);
    let shown = cache(&home, "", 0);
    assert!(shown.contains("Code") && !shown.contains("Class"), "{shown}");
    cache(Path::new("/dev/null"), &format!("clear --dir {}/scorch", home.display()), 0);
    assert_has(&cache(&home, "", 0), &["scorch: 0 bytes"]);
}

#[test]
fn mistakes_are_named() {
    let home = folder("no-cache");
    assert_has(&cache(&home, "", 0), &["there is no cache in"]);
    assert_has(&cache(&home, "prune --size lots", 2), &["a number with k, m, g or t"]);
    put(&home, Kind::Code, b"code");
    fs::set_permissions(home.join("scorch"), Permissions::from_mode(0o777)).unwrap();
    assert_has(&cache(&home, "", 1), &["other users can write to it"]);
}
