//! A compiled body as the cache holds it.

use std::borrow::Cow;

use abi::Symbol;
use abi::body::{ColdBody, MachineCode};
use abi::ids::IdKind;
use abi::profile::ProfileLayout;
use abi::question::{Answer, Question};
use optimizer::FieldAccesses;
use serde::{Deserialize, Serialize};

use crate::evidence::Gathered;
use crate::{Evidence, PackedTables, Witness, decode, encode};

/// It holds no address, and nothing that the program has computed but the constants that were folded.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct CachedBody<'a> {
    #[serde(borrow)]
    pub evidence: Evidence<'a>,
    code: &'a [u8],
    relocations: &'a [u8],
    tables: &'a [u8],
    /// An optimized body's field uses and the objects in its tables, or the layout of a cold one's profile.
    extra: &'a [u8],
}

/// The classes, methods and objects that installing and running a body take.
fn ids_in(code: &MachineCode, tables: Option<&PackedTables>) -> Vec<(IdKind, u32)> {
    let in_code = code.relocations.iter().filter_map(|relocation| match relocation.symbol {
        Symbol::Class(class) | Symbol::Links(class) => Some((IdKind::Class, class.0)),
        Symbol::Method(method) | Symbol::CallSite(method, _) => Some((IdKind::Method, method.0)),
        Symbol::Object(object) => Some((IdKind::Object, object.0)),
        _ => None,
    });
    let in_tables = tables.into_iter().flat_map(|tables| {
        let methods = tables.frames.iter().map(|frame| (IdKind::Method, frame.method.0));
        let classes = tables.virtual_objects.iter().map(|object| (IdKind::Class, object.class.0));
        methods.chain(classes).chain(tables.objects.iter().map(|object| (IdKind::Object, object.0)))
    });
    let mut ids: Vec<_> = in_code.chain(in_tables).collect();
    ids.sort_unstable_by_key(|&(kind, id)| (kind as u8, id));
    ids.dedup();
    ids
}

impl<'a> CachedBody<'a> {
    /// `witness` has the compilation's ids. `None` if another process could not find what the body names.
    pub fn encode(
        (code, tables): (&MachineCode, &PackedTables),
        field_uses: &[FieldAccesses],
        transcript: &[(Question, Answer)],
        witness: &mut dyn Witness,
    ) -> Option<Vec<u8>> {
        let evidence = Gathered::of(transcript, &ids_in(code, Some(tables)), witness)?;
        Some(encode_parts(&evidence, code, &tables.bytes, &(field_uses, &tables.objects)))
    }

    pub fn encode_cold(
        body: &ColdBody,
        layout: &ProfileLayout,
        transcript: &[(Question, Answer)],
        witness: &mut dyn Witness,
    ) -> Option<Vec<u8>> {
        let evidence = Gathered::of(transcript, &ids_in(&body.code, None), witness)?;
        Some(encode_parts(&evidence, &body.code, &encode(&body.tables), layout))
    }

    /// It copies nothing.
    pub fn decode(bytes: &'a [u8]) -> Option<Self> {
        decode(bytes)
    }

    fn code(&self) -> Option<MachineCode> {
        Some(MachineCode { bytes: self.code.to_vec(), relocations: decode(self.relocations)? })
    }

    /// `hold` makes the tables' bytes last.
    pub fn body(
        &self,
        hold: impl FnOnce(&'a [u8]) -> Cow<'static, [u8]>,
    ) -> Option<(MachineCode, PackedTables, Vec<FieldAccesses>)> {
        let (field_uses, objects) = decode(self.extra)?;
        Some((self.code()?, PackedTables::encoded(objects, hold(self.tables)), field_uses))
    }

    pub fn cold_body(&self) -> Option<(ColdBody, ProfileLayout)> {
        Some((ColdBody { code: self.code()?, tables: decode(self.tables)? }, decode(self.extra)?))
    }
}

fn encode_parts(evidence: &Gathered, code: &MachineCode, tables: &[u8], extra: &impl Serialize) -> Vec<u8> {
    let (relocations, extra) = (&encode(&code.relocations), &encode(extra));
    encode(&CachedBody { evidence: evidence.evidence(), code: &code.bytes, relocations, tables, extra })
}
