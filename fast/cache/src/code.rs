//! A compiled body as the cache holds it.

use abi::Symbol;
use abi::body::{ColdBody, Location, MachineCode, OptimizedBody, OptimizedTables};
use abi::ids::IdKind;
use abi::profile::ProfileLayout;
use abi::question::{Answer, Question};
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
    /// An optimized body's field uses, or the layout of a cold one's profile.
    extra: &'a [u8],
}

/// The classes, methods and objects that installing and running a body take.
fn ids_in(code: &MachineCode, tables: &OptimizedTables) -> Vec<(IdKind, u32)> {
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
        let evidence = Gathered::of(transcript, &ids_in(&body.code, &body.tables), witness)?;
        Some(encode_parts(&evidence, &body.code, &body.tables, field_uses))
    }

    pub fn encode_cold(
        body: &ColdBody,
        layout: &ProfileLayout,
        transcript: &[(Question, Answer)],
        witness: &mut dyn Witness,
    ) -> Option<Vec<u8>> {
        let evidence = Gathered::of(transcript, &ids_in(&body.code, &OptimizedTables::default()), witness)?;
        Some(encode_parts(&evidence, &body.code, &body.tables, layout))
    }

    /// It copies nothing.
    pub fn decode(bytes: &'a [u8]) -> Option<Self> {
        decode(bytes)
    }

    fn code(&self) -> Option<MachineCode> {
        Some(MachineCode { bytes: self.code.to_vec(), relocations: decode(self.relocations)? })
    }

    pub fn body(&self) -> Option<OptimizedBody> {
        Some(OptimizedBody { code: self.code()?, tables: decode(self.tables)? })
    }

    pub fn field_uses(&self) -> Option<Vec<FieldAccesses>> {
        decode(self.extra)
    }

    pub fn cold_body(&self) -> Option<(ColdBody, ProfileLayout)> {
        Some((ColdBody { code: self.code()?, tables: decode(self.tables)? }, decode(self.extra)?))
    }
}

fn encode_parts(
    evidence: &Gathered,
    code: &MachineCode,
    tables: &impl Serialize,
    extra: &(impl Serialize + ?Sized),
) -> Vec<u8> {
    let (relocations, tables, extra) = (&encode(&code.relocations), &encode(tables), &encode(extra));
    encode(&CachedBody { evidence: evidence.evidence(), code: &code.bytes, relocations, tables, extra })
}
