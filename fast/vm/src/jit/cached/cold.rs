//! Cold code from earlier runs. It assumes nothing, so one body serves every program.

use std::sync::atomic::Ordering::Relaxed;

use abi::body::ColdBody;
use abi::profile::ProfileLayout;
use abi::question::Session;
use cache::{CachedBody, Key};

use super::histories;
use crate::jit::names::Names;
use crate::jit::oracle::VmOracle;
use crate::{MethodRef, vm};

/// Keeping a cold body costs about as much as it saves once, so a run adds only its earliest.
const MOST_ADDED: u32 = 400;

pub(in crate::jit) struct ColdProduct {
    pub body: ColdBody,
    pub layout: ProfileLayout,
    pub names: Names,
    pub is_from_cache: bool,
}

fn load(method: MethodRef, key: Key) -> Option<ColdProduct> {
    let cached = CachedBody::decode(vm().cache.as_ref()?.get(key)?)?;
    let mut witness = VmOracle::new(method);
    let proof = cached.evidence.check(&mut witness).ok()?;
    let (body, layout) = cached.cold_body()?;
    witness.names.renumber(|kind| proof.ids(kind));
    Some(ColdProduct { body, layout, names: witness.names, is_from_cache: true })
}

/// The cached body if that is right by now. A new one takes its place otherwise, and needs less.
pub(in crate::jit) fn cold_body(method: MethodRef) -> ColdProduct {
    let place = histories().map(|all| (all.store, all.cold_code(method.identity())));
    if let Some(product) = place.and_then(|(_, key)| load(method, key)) {
        return product;
    }
    let (target, added) = (vm().stubs.target, &vm().jit.heritage.cold_bodies_added);
    let mut oracle = VmOracle::new(method);
    let (body, layout) =
        match place.filter(|(store, _)| added.load(Relaxed) < MOST_ADDED && store.is_writable()) {
            None => baseline::compile(target, &mut oracle),
            Some((store, key)) => {
                added.fetch_add(1, Relaxed);
                let mut session = Session::new(&mut oracle);
                let (body, layout) = baseline::compile(target, &mut session);
                let transcript = session.transcript();
                CachedBody::encode_cold(&body, &layout, &transcript, &mut oracle)
                    .inspect(|bytes| store.put(key, bytes));
                (body, layout)
            }
        };
    ColdProduct { body, layout, names: oracle.names, is_from_cache: false }
}
