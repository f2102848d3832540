//! Loading constraints (JVMS 5.3.4): sets of loaders that must agree on a name.

use classfile::descriptor;
use rustc_hash::FxHashMap;

use super::{LoaderRef, Registry};
use crate::ClassRef;

#[derive(Default)]
pub(super) struct Constraints(FxHashMap<Box<[u8]>, Vec<Vec<LoaderRef>>>);

impl Constraints {
    /// Whether the constraints let `loader` become an initiating loader of `class`.
    pub(super) fn allow(&self, loader: LoaderRef, class: ClassRef) -> bool {
        let set = self.0.get(class.name()).and_then(|sets| sets.iter().find(|set| set.contains(&loader)));
        set.into_iter().flatten().filter_map(|other| other.find(class.name())).all(|other| other == class)
    }

    fn add(&mut self, name: &[u8], first: LoaderRef, second: LoaderRef) -> bool {
        if let (Some(one), Some(other)) = (first.find(name), second.find(name)) {
            return one == other;
        }
        let sets = self.0.entry(name.into()).or_default();
        let is_joined = |set: &Vec<LoaderRef>| set.contains(&first) || set.contains(&second);
        let others = sets
            .iter()
            .filter(|set| is_joined(set))
            .flatten()
            .filter(|&&loader| loader != first && loader != second);
        let joined: Vec<_> = others.copied().chain([first, second]).collect();
        let mut classes = joined.iter().filter_map(|loader| loader.find(name));
        let agree = classes.next().is_none_or(|one| classes.all(|other| other == one));
        if agree {
            sets.retain(|set| !is_joined(set));
            sets.push(joined);
        }
        agree
    }

    pub(super) fn forget_dead(&mut self) {
        self.0.retain(|_, sets| {
            sets.iter_mut().for_each(|set| set.retain(|loader| !loader.is_dead()));
            sets.retain(|set| set.len() > 1);
            !sets.is_empty()
        });
    }
}

impl Registry {
    /// Makes two loaders agree on every class in a field or method descriptor.
    /// The error is the name of a class on which they cannot.
    pub fn constrain(&self, descriptor: &[u8], first: LoaderRef, second: LoaderRef) -> Result<(), String> {
        if first == second {
            return Ok(());
        }
        let is_method = descriptor.starts_with(b"(");
        let parameters = descriptor::parameters(descriptor)
            .take_while(|_| is_method)
            .map(|parameter| parameter.descriptor);
        let last = if is_method { descriptor::result_descriptor(descriptor) } else { descriptor };
        let names = parameters
            .chain([last])
            .filter_map(|field| descriptor::class_name(&field[descriptor::dimensions(field)..]));
        // Only the JDK's own loaders can define a class in `java`, and they agree.
        let mut names = names.filter(|name| !name.starts_with(b"java/"));
        names
            .find(|name| !self.constraints.lock().add(name, first, second))
            .map_or(Ok(()), |name| Err(descriptor::external_name(name)))
    }
}
