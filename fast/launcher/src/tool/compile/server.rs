//! Checking a compile server against the compiler in this program.

use std::path::Path;
use std::time::Duration;

use abi::Target;
use abi::question::Oracle;
use policy::Policy;
use remote::Keys;
use remote::client::Client;
use remote::message::Order;

use crate::Result;

/// Has the server that the settings name, if any, repeat the compilation that gave `local`.
pub fn compare(
    target: Target,
    policy: &Policy,
    oracle: &mut dyn Oracle,
    request: optimizer::Request,
    local: &optimizer::Compiled,
) -> Result {
    let settings = &policy.settings.server;
    let Some(address) = &settings.server else { return Ok(()) };
    let keys = Keys::open(settings.server_keys.as_ref().map(Path::new))?;
    let client = Client::new(address, &keys, Duration::from_millis(settings.server_timeout.get().into()));
    let order = Order::new("scorch-tool compile".into(), target, policy, Default::default(), request);
    let remote = client.compile(order, oracle).map_err(|error| error.to_string())?;
    if remote.compiled == *local {
        Ok(())
    } else {
        Err("the server gives other bytes for the same answers".into())
    }
}
