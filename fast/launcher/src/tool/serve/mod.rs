//! `scorch-tool serve` and `scorch-tool key`.

mod log;
mod redis;

use std::net::{IpAddr, TcpListener};
use std::path::PathBuf;

use remote::Keys;
use remote::server::{Event, Server, Shelves};

use self::log::Complaints;
use crate::Result;

/// Print this user's public key for the compile server, and make the key if there is none
///
/// Add a server's key to the file trusted-servers in each client's key folder, and each client's to
/// trusted-clients in the server's. A key always trusts itself, so one user on one machine needs neither.
#[derive(clap::Args)]
pub struct KeyFolder {
    /// The folder with the files key, trusted-servers and trusted-clients [default: scorch in
    /// XDG_CONFIG_HOME or ~/.config]
    #[arg(long, value_name = "DIR")]
    keys: Option<PathBuf>,
}

impl KeyFolder {
    pub fn open(&self) -> Result<Keys> {
        Keys::open(self.keys.as_deref())
    }
}

/// Compile for the VMs that are started with -Xjit:server=HOST:PORT
///
/// It compiles for either target, and keeps what each program has had compiled for that program's next
/// run. Clients must come from the same source as this tool, and have a key that it trusts: see `key --help`.
#[derive(clap::Args)]
pub struct Arguments {
    /// The address to listen on; 0.0.0.0 or :: lets other machines in
    #[arg(long, default_value = "127.0.0.1")]
    address: IpAddr,
    /// The port to listen on; 0 takes a free one
    #[arg(long, default_value_t = 38417)]
    port: u16,
    #[command(flatten)]
    keys: KeyFolder,
    /// The memory for cached code, profiles and classes
    #[arg(long, value_name = "SIZE", default_value = "1g", value_parser = crate::parse_size)]
    cache_size: usize,
    /// The most connections at a time. A VM has one for each compiler thread, and one more
    #[arg(long, value_name = "COUNT", default_value_t = 512)]
    connections: usize,
    /// Share the cache through Redis or Valkey, at redis://[USER:PASSWORD@]HOST[:PORT][/DB] or
    /// redis+unix://PATH, with the servers that have the same private key
    #[arg(long, value_name = "URL", env = "SCORCH_REDIS", hide_env_values = true)]
    redis: Option<String>,
    /// Print a line for each request
    #[arg(long)]
    verbose: bool,
}

pub fn run(Arguments { address, port, keys, cache_size, connections, redis, verbose }: Arguments) -> Result {
    let (keys, mut shelves) = (keys.open()?, Shelves::new(cache_size));
    if let Some(url) = redis {
        shelves = shelves.shared_through(Box::new(redis::Redis::connect(&url)?), &keys);
    }
    let listener =
        TcpListener::bind((address, port)).and_then(|listener| Ok((listener.local_addr()?, listener)));
    let (bound, listener) =
        listener.map_err(|error| format!("cannot listen on port {port} of {address}: {error}"))?;
    crate::print(&format!("listening on {bound} with the key {}, as {}\n", keys.public(), remote::PROTOCOL))?;
    let (drops, failures) = (Complaints::default(), Complaints::default());
    let report = Box::new(move |event: Event<'_>| match event {
        Event::Dropped { .. } => drops.say(event),
        _ if verbose => log::say(event),
        Event::Compiled { outcome: Err(_), .. } => failures.say(event),
        _ => {}
    });
    Server { shelves, compiler: optimizer::compile, report }.listen(&listener, &keys, connections)
}
