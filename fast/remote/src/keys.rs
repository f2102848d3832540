//! Who this process is, and whom it trusts: a folder with a private key and two lists of public ones.

use std::fmt;
use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::path::Path;
use std::sync::Arc;

use cache::guard::{Existing, Guard, create_private, create_private_directory, user_directory};
use ring::rand::{self, SystemRandom};
use ring::signature::{Ed25519KeyPair, KeyPair};

use crate::seal::Seal;

/// An Ed25519 key. It is written as 64 hexadecimal digits.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct PublicKey(pub [u8; 32]);

impl fmt::Display for PublicKey {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&to_hex(self.0))
    }
}

pub struct Keys {
    pub(crate) pair: Arc<Ed25519KeyPair>,
    pub(crate) seal: Seal,
    /// Both lists begin with the own key, so one user on one machine needs no set-up.
    pub(crate) servers: Vec<PublicKey>,
    pub(crate) clients: Vec<PublicKey>,
}

impl Keys {
    /// Reads the folder, by default `scorch` in the user's configuration folder. Makes the key if there is none.
    pub fn open(directory: Option<&Path>) -> Result<Self, String> {
        let directory =
            directory.map(Path::to_owned).or_else(|| user_directory("XDG_CONFIG_HOME", ".config"));
        let directory = directory.ok_or("there is no home folder to keep a key in")?;
        let about = |path: &Path, error: io::Error| format!("cannot use {}: {error}", path.display());
        create_private_directory(&directory)
            .and_then(|()| open_guarded(&directory, Guard::Writing))
            .map_err(|error| about(&directory, error))?;

        let path = directory.join("key");
        let seed = read_or_make_seed(&path).map_err(|error| about(&path, error))?;
        let pair = Ed25519KeyPair::from_seed_unchecked(&seed).expect("any 32 bytes are a seed");
        let own = public_key(&pair);
        let list = |name| {
            let path = directory.join(name);
            read_list(&path, own).map_err(|error| about(&path, error))
        };
        Ok(Self {
            pair: Arc::new(pair),
            seal: Seal::new(&seed),
            servers: list("trusted-servers")?,
            clients: list("trusted-clients")?,
        })
    }

    pub fn public(&self) -> PublicKey {
        public_key(&self.pair)
    }
}

fn public_key(pair: &Ed25519KeyPair) -> PublicKey {
    PublicKey(pair.public_key().as_ref().try_into().expect("an Ed25519 key has 32 bytes"))
}

fn open_guarded(path: &Path, guard: Guard) -> io::Result<File> {
    let file = File::open(path)?;
    guard.check(&file).map(|_| file)
}

/// `None` if there is no such file.
fn read_guarded(path: &Path, guard: Guard) -> io::Result<Option<String>> {
    let mut text = String::new();
    match open_guarded(path, guard) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
        file => file?.read_to_string(&mut text).map(|_| Some(text)),
    }
}

fn read_or_make_seed(path: &Path) -> io::Result<[u8; 32]> {
    let read = || read_guarded(path, Guard::ReadingAndWriting);
    let text = match read()? {
        None => make_seed(path).and_then(|()| read())?.unwrap_or_default(),
        Some(text) => text,
    };
    from_hex(text.trim()).ok_or_else(|| io::Error::other("a key is 64 hexadecimal digits"))
}

/// Of several processes that do this at once, one wins, and none sees half a key.
fn make_seed(path: &Path) -> io::Result<()> {
    let random = || match rand::generate::<[u8; 32]>(&SystemRandom::new()) {
        Ok(bytes) => Ok(to_hex(bytes.expose())),
        Err(_) => Err(io::Error::other("the system gives no random numbers")),
    };
    let draft = path.with_extension(random()?);
    let mut file = create_private(&draft, Existing::Refuse)?;
    let made = writeln!(file, "{}", random()?).and_then(|()| file.sync_all());
    let made = made.and_then(|()| fs::hard_link(&draft, path));
    fs::remove_file(draft)?;
    made.or_else(|error| if error.kind() == io::ErrorKind::AlreadyExists { Ok(()) } else { Err(error) })
}

/// A line is a key and a remark, or a comment.
fn read_list(path: &Path, own: PublicKey) -> io::Result<Vec<PublicKey>> {
    let mut keys = vec![own];
    for (number, line) in (1..).zip(read_guarded(path, Guard::Writing)?.unwrap_or_default().lines()) {
        if let Some(word) = line.split_whitespace().next().filter(|word| !word.starts_with('#')) {
            let malformed =
                || io::Error::other(format!("line {number} does not start with 64 hexadecimal digits"));
            keys.push(PublicKey(from_hex(word).ok_or_else(malformed)?));
        }
    }
    Ok(keys)
}

fn to_hex(bytes: [u8; 32]) -> String {
    bytes.map(|byte| format!("{byte:02x}")).concat()
}

fn from_hex(text: &str) -> Option<[u8; 32]> {
    let digits: Vec<_> = text.chars().map(|digit| digit.to_digit(16)).collect::<Option<_>>()?;
    let digits = <[u32; 64]>::try_from(digits).ok()?;
    Some(std::array::from_fn(|index| (digits[2 * index] << 4 | digits[2 * index + 1]) as u8))
}

#[cfg(test)]
mod tests {
    use std::os::unix::fs::{MetadataExt, PermissionsExt};

    use super::*;

    #[test]
    fn processes_that_start_at_once_make_one_private_key() {
        let home = tempfile::tempdir().unwrap();
        let directory = home.path().join("scorch");
        let keys = std::thread::scope(|scope| {
            let threads = [(); 8].map(|()| scope.spawn(|| Keys::open(Some(&directory)).unwrap().public()));
            threads.map(|thread| thread.join().unwrap())
        });
        assert_eq!(keys, [keys[0]; 8]);
        assert_eq!(fs::read_dir(&directory).unwrap().count(), 1);
        assert_eq!(directory.join("key").metadata().unwrap().mode() & 0o777, 0o600);
    }

    #[test]
    fn files_that_are_exposed_or_malformed_are_refused() {
        let key = to_hex([7; 32]);
        for (name, text, mode, problem) in [
            ("key", key.clone(), 0o640, "key: other users can read or write it"),
            ("key", key[1..].to_owned(), 0o600, "a key is 64 hexadecimal digits"),
            ("trusted-servers", key.clone(), 0o646, "trusted-servers: other users can write to it"),
            ("trusted-clients", format!("# ours\n{key} build farm\n\nx"), 0o644, "line 4 does not start"),
        ] {
            let directory = tempfile::tempdir().unwrap();
            let path = directory.path().join(name);
            fs::write(&path, text).unwrap();
            fs::set_permissions(&path, fs::Permissions::from_mode(mode)).unwrap();
            let error = Keys::open(Some(directory.path())).err().unwrap();
            assert!(error.contains(problem), "{error}");
            fs::set_permissions(&directory, fs::Permissions::from_mode(0o777)).unwrap();
            assert!(Keys::open(Some(directory.path())).err().unwrap().contains("can write to it"));
        }
    }
}
