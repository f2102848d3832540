//! Optimized code that other processes have left in `-Xshareclasses:cacheDir`.

use std::path::Path;

use abi::Target;
use abi::body::OptimizedBody;
use cache::{CachedMethod, Digest, Evidence, Store};
use policy::{Level, Settings};

use super::optimize::Product;
use super::oracle::VmOracle;
use super::report::Name;
use crate::{MethodRef, vm};

pub(super) struct CodeCache(Store);

impl CodeCache {
    pub fn open(directory: &Path, settings: &Settings) -> Result<Self, String> {
        let settings = Settings { diagnostics: Default::default(), ..settings.clone() };
        let store = cache::this_build()
            .and_then(|build| Store::open(directory, Digest::of(&(build, Target::host(), settings))));
        store
            .map(Self)
            .map_err(|error| format!("-Xshareclasses: cannot use {}: {error}", directory.display()))
    }

    /// Code of at least this level that is right for this process.
    pub fn load(&self, method: MethodRef, least: Level) -> Option<(Level, Product)> {
        let name = Name(method).to_string();
        let CachedMethod { level, evidence, body } =
            self.0.load(&name).filter(|cached| cached.level >= least)?;
        let mut oracle = VmOracle::new(method);
        let checked = evidence.check(&mut oracle);
        vm().jit.report.validated(method, level, checked.as_ref().err());
        Some((level, Product { body, profile: None, transcript: checked.ok()?, names: oracle.names }))
    }

    /// A cache that cannot be written costs only the next run's time.
    pub fn save(&self, method: MethodRef, level: Level, product: &Product) {
        let evidence = Evidence::of(&product.transcript, |class| product.names.class(class).name().into());
        let cached = CachedMethod { level, evidence, body: OptimizedBody::clone(&product.body) };
        let saved = self.0.save(&Name(method).to_string(), &cached);
        vm().jit
            .report
            .count(if saved.is_ok() { "bodies cached" } else { "bodies that could not be cached" }, 1);
    }
}
