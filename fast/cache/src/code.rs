//! An optimized body as the cache holds it.

use abi::body::{Location, MachineCode, OptimizedBody};
use abi::ids::IdKind;
use abi::question::{Answer, Question};
use abi::{Relocation, Symbol};
use optimizer::FieldAccesses;
use serde::{Deserialize, Serialize};

use crate::evidence::Gathered;
use crate::{Evidence, Witness, decode, encode};

/// It holds no address, and nothing that the program has computed but the constants that were folded.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct CachedBody<'a> {
    #[serde(borrow)]
    pub evidence: Evidence<'a>,
    code: &'a [u8],
    relocations: &'a [u8],
    tables: &'a [u8],
    field_uses: &'a [u8],
}

/// The classes, methods and objects that installing and running a body take.
fn ids_in(OptimizedBody { code, tables }: &OptimizedBody) -> Vec<(IdKind, u32)> {
    let in_code = code.relocations.iter().filter_map(|relocation| match relocation.symbol {
        Symbol::Class(class) | Symbol::Links(class) => Some((IdKind::Class, class.0)),
        Symbol::Method(method) | Symbol::CallSite(method, _) => Some((IdKind::Method, method.0)),
        Symbol::Object(object) => Some((IdKind::Object, object.0)),
        _ => None,
    });
    let methods = tables.frames.iter().map(|frame| (IdKind::Method, frame.method.0));
    let classes = tables.virtual_objects.iter().map(|object| (IdKind::Class, object.class.0));
    let objects = tables.all_locations().filter_map(|location| match location {
        Location::Object(object) => Some((IdKind::Object, object.0)),
        _ => None,
    });
    let mut ids: Vec<_> = in_code.chain(methods).chain(classes).chain(objects).collect();
    ids.sort_unstable_by_key(|&(kind, id)| (kind as u8, id));
    ids.dedup();
    ids
}

impl<'a> CachedBody<'a> {
    /// `witness` has the compilation's ids. `None` if another process could not find what the body names.
    pub fn encode(
        body: &OptimizedBody,
        field_uses: &[FieldAccesses],
        transcript: &[(Question, Answer)],
        witness: &mut dyn Witness,
    ) -> Option<Vec<u8>> {
        Some(encode(&CachedBody {
            evidence: Gathered::of(transcript, &ids_in(body), witness)?.evidence(),
            code: &body.code.bytes,
            relocations: &encode(&body.code.relocations),
            tables: &encode(&body.tables),
            field_uses: &encode(field_uses),
        }))
    }

    /// It copies nothing.
    pub fn decode(bytes: &'a [u8]) -> Option<Self> {
        decode(bytes)
    }

    pub fn body(&self) -> Option<OptimizedBody> {
        let relocations: Vec<Relocation> = decode(self.relocations)?;
        Some(OptimizedBody {
            code: MachineCode { bytes: self.code.to_vec(), relocations },
            tables: decode(self.tables)?,
        })
    }

    pub fn field_uses(&self) -> Option<Vec<FieldAccesses>> {
        decode(self.field_uses)
    }
}
