//! The checks of an access to a `MemorySegment`. All accesses share the library's code and its profiles, where one
//! exception or one shared arena would leave branches in every loop. These are guards, which loops can move out.

use abi::Kind;
use abi::body::Speculation;
use ir::{Binary, Condition, Op, Value};

use super::{Call, Parser, Step};

impl Parser<'_, '_, '_> {
    pub(super) fn segment_intrinsic(&mut self, call: Call<'_>) -> Option<Step<Value>> {
        let is_check =
            matches!(call.name, "sessionImpl" | "checkBounds" | "checkReadOnly" | "checkValidStateRaw");
        if !is_check || !self.may_bet(Speculation::SegmentAccess) {
            return None;
        }
        let mut field = |name: &str| {
            let field = self.oracle().field_named(call.facts.class, name.as_bytes().into())?;
            let access = self.field_access(field);
            Some(self.load(access, &call.arguments[..1]))
        };
        let (tests, result) = match (call.name, call.arguments) {
            ("sessionImpl", [_]) => {
                let session = field("scope")?;
                (vec![self.is_set(session)], session)
            }
            ("checkBounds", &[_, offset, bytes]) => {
                let length = field("length")?;
                // An empty access is allowed at the very end, which may be the greatest long.
                (self.folder.range(bytes).low > 0).then_some(())?;
                let spare = self.folder.binary(Binary::Sub, length, bytes);
                let (end, zero) = (self.folder.binary_with(Binary::Add, spare, 1), self.folder.long(0));
                let end = self.folder.add(Op::Select(Condition::Gt), Kind::Long, &[end, zero, end, zero]);
                (vec![(Condition::ULt, offset, end)], Value::NONE)
            }
            ("checkReadOnly", &[_, only_reads]) => {
                (vec![(Condition::Le, field("readOnly")?, only_reads)], Value::NONE)
            }
            ("checkValidStateRaw", [_]) => {
                let (owner, state) = (field("owner")?, field("state")?);
                let (current, null, open) =
                    (self.thread_object(abi::thread::OBJECT), self.folder.null(), self.folder.int(0));
                let user = self.folder.add(
                    Op::Select(Condition::Eq),
                    Kind::Reference,
                    &[owner, null, current, owner],
                );
                (vec![(Condition::Eq, user, current), (Condition::Ge, state, open)], Value::NONE)
            }
            _ => return None,
        };
        let guard = |(condition, a, b)| self.guard(condition, a, b, Speculation::SegmentAccess);
        Some(tests.into_iter().try_for_each(guard).map(|()| result))
    }
}
