//! Loading constraints (JVMS 5.3.4): sets of loaders that must agree on a name.

use classfile::descriptor;
use rustc_hash::FxHashMap;

use super::{LoaderRef, Registry};
use crate::ClassRef;

#[derive(Default)]
pub(super) struct Constraints(FxHashMap<Box<[u8]>, Groups>);

/// The constraints on one name. A server may have any number of loaders that agree with their parent.
#[derive(Default)]
struct Groups {
    groups: Vec<Group>,
    /// By a loader's token.
    index: FxHashMap<u32, usize>,
}

#[derive(Default)]
struct Group {
    loaders: Vec<LoaderRef>,
    /// What the name means to all of them, once one has loaded it.
    class: Option<ClassRef>,
}

impl Groups {
    fn place_of(&mut self, loader: LoaderRef, class: Option<ClassRef>) -> usize {
        *self.index.entry(loader.token).or_insert_with(|| {
            self.groups.push(Group { loaders: vec![loader], class });
            self.groups.len() - 1
        })
    }

    /// Makes one group of two, unless they mean different classes.
    fn join(&mut self, mut places: [usize; 2]) -> bool {
        places.sort_by_key(|&place| self.groups[place].loaders.len());
        let Ok([smaller, larger]) = self.groups.get_disjoint_mut(places) else { return true };
        let agree = smaller.class.zip(larger.class).is_none_or(|(one, other)| one == other);
        if agree {
            let Group { loaders, class } = std::mem::take(smaller);
            self.index.extend(loaders.iter().map(|loader| (loader.token, places[1])));
            larger.loaders.extend(loaders);
            larger.class = larger.class.or(class);
        }
        agree
    }

    fn forget_dead(&mut self) {
        self.groups.retain_mut(|group| {
            group.loaders.retain(|loader| !loader.is_dead());
            group.class.take_if(|class| class.is_dead());
            group.loaders.len() > 1
        });
        self.index.clear();
        for (place, group) in self.groups.iter().enumerate() {
            self.index.extend(group.loaders.iter().map(|loader| (loader.token, place)));
        }
    }
}

impl Constraints {
    /// Lets `loader` become an initiating loader of `class`, and tells whether the constraints allow that.
    pub(super) fn admit(&mut self, loader: LoaderRef, class: ClassRef) -> bool {
        let groups = self.0.get_mut(class.name());
        let group = groups.and_then(|Groups { groups, index }| Some(&mut groups[*index.get(&loader.token)?]));
        group.is_none_or(|group| *group.class.get_or_insert(class) == class)
    }

    fn add(&mut self, name: &[u8], first: LoaderRef, second: LoaderRef) -> bool {
        let (one, other) = (first.find(name), second.find(name));
        if one.is_some() && other.is_some() {
            return one == other;
        }
        let groups = self.0.entry(name.into()).or_default();
        let places = [groups.place_of(first, one), groups.place_of(second, other)];
        groups.join(places)
    }

    pub(super) fn forget_dead(&mut self) {
        self.0.retain(|_, groups| {
            groups.forget_dead();
            !groups.groups.is_empty()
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
        // Only the JDK's own loaders can define a class in `java`, and they agree.
        let mut names = descriptor::class_names(descriptor).filter(|name| !name.starts_with(b"java/"));
        names
            .find(|name| !self.constraints.lock().add(name, first, second))
            .map_or(Ok(()), |name| Err(descriptor::external_name(name)))
    }
}
