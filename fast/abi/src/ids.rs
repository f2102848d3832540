//! Finding and replacing the ids in questions and answers.

use std::sync::Arc;

use crate::profile::{Failure, MethodProfile, Observed};
use crate::question::{CallFacts, ClassFacts, Constant, FieldFacts, MethodFacts};
use crate::{ClassId, MethodId, ObjectId};

/// Each kind counts from 0.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum IdKind {
    Class,
    Method,
    Object,
}

pub type IdMap<'a> = dyn FnMut(IdKind, u32) -> u32 + 'a;

pub trait Ids {
    /// Replaces each id, in the order of the fields.
    fn map_ids(&mut self, map: &mut IdMap<'_>);
}

macro_rules! ids {
    ($($ty:ty: |$this:pat_param, $map:pat_param| $body:expr;)*) => {
        $(impl Ids for $ty {
            fn map_ids(&mut self, $map: &mut IdMap<'_>) {
                let $this = self;
                $body
            }
        })*
    };
}

ids! {
    ClassId: |id, map| id.0 = map(IdKind::Class, id.0);
    MethodId: |id, map| id.0 = map(IdKind::Method, id.0);
    ObjectId: |id, map| id.0 = map(IdKind::Object, id.0);
    MethodFacts: |facts, map| facts.class.map_ids(map);
    ClassFacts: |facts, map| {
        facts.superclass.map_ids(map);
        facts.component.iter_mut().for_each(|(_, component)| component.map_ids(map));
    };
    FieldFacts: |facts, map| facts.holder.map_ids(map);
    CallFacts: |facts, map| {
        facts.method.map_ids(map);
        facts.named_class.map_ids(map);
        facts.receiver_bound.map_ids(map);
        facts.appendix.map_ids(map);
    };
    Constant: |constant, map| if let Constant::Object(object) = constant {
        object.map_ids(map);
    };
    MethodProfile: |profile, map| for (_, observed) in &mut profile.sites {
        if let Observed::Types { classes, .. } = observed {
            classes.iter_mut().for_each(|(class, _)| class.map_ids(map));
        }
    };
    bool: |_, _| ();
    u8: |_, _| ();
    u16: |_, _| ();
    u32: |_, _| ();
    [u32; 2]: |_, _| ();
    i32: |_, _| ();
    Box<[u8]>: |_, _| ();
    Arc<[Failure]>: |_, _| ();
}

impl<T: Ids> Ids for Option<T> {
    fn map_ids(&mut self, map: &mut IdMap<'_>) {
        self.iter_mut().for_each(|value| value.map_ids(map));
    }
}

impl<T: Ids + Clone> Ids for Arc<T> {
    fn map_ids(&mut self, map: &mut IdMap<'_>) {
        Arc::make_mut(self).map_ids(map);
    }
}
