//! An optimized body's tables in their encoded form.

use std::borrow::Cow;
use std::ops::Deref;
use std::sync::OnceLock;

use abi::ObjectId;
use abi::body::{Location, OptimizedTables};

use crate::{decode, encode};

/// Tables that are decoded at their first use. They take several times the memory of their code, and most bodies
/// never meet a collection, an exception or a deoptimization.
pub struct PackedTables {
    /// The constants that the frames refer to, ascending.
    pub objects: Vec<ObjectId>,
    pub(crate) bytes: Cow<'static, [u8]>,
    unpacked: OnceLock<Box<OptimizedTables>>,
}

impl PackedTables {
    pub fn new(tables: OptimizedTables) -> Self {
        let object = |location| if let Location::Object(id) = location { Some(id) } else { None };
        let mut objects: Vec<_> = tables.all_locations().filter_map(object).collect();
        objects.sort_unstable_by_key(|id| id.0);
        objects.dedup();
        Self { objects, bytes: encode(&tables).into(), unpacked: Box::new(tables).into() }
    }

    pub(crate) fn encoded(objects: Vec<ObjectId>, bytes: Cow<'static, [u8]>) -> Self {
        Self { objects, bytes, unpacked: OnceLock::new() }
    }

    /// Frees all that can be made again.
    pub fn shrink(&mut self) {
        self.unpacked.take();
        self.objects.shrink_to_fit();
        if let Cow::Owned(bytes) = &mut self.bytes {
            bytes.shrink_to_fit();
        }
    }

    /// `None` if the bytes are not what [`new`](Self::new) makes.
    pub fn unpack(&self) -> Option<OptimizedTables> {
        decode(&self.bytes)
    }
}

impl Deref for PackedTables {
    type Target = OptimizedTables;

    #[inline]
    fn deref(&self) -> &OptimizedTables {
        self.unpacked.get_or_init(|| self.unpack().expect("a cached body has passed its checksum").into())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn shrunk_tables_know_their_objects_and_come_back_whole() {
        let locations = [7, 2, 7].map(|id| Location::Object(ObjectId(id))).to_vec();
        let tables = OptimizedTables { locations, null_checks: vec![(4, 90)], ..Default::default() };
        let mut packed = PackedTables::new(tables.clone());
        packed.shrink();
        assert_eq!((&packed.objects[..], packed.unpacked.get()), (&[ObjectId(2), ObjectId(7)][..], None));
        assert_eq!(*packed, tables);
    }
}
