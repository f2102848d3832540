//! Field resolution (JVMS 5.4.3.2).

use classfile::bytecode::Instruction;
use classfile::mutf8;

use super::Resolver;
use super::access::access_word;
use crate::{ClassRef, Field, MethodRef, Mismatch, Result, error, vm};

impl Resolver<'_> {
    /// Finds a field in `named`. With `from`, also checks that class's access and loader constraints.
    pub fn field(
        self,
        from: Option<ClassRef>,
        named: ClassRef,
        name: &[u8],
        descriptor: &[u8],
    ) -> Result<Field> {
        let field = named.lookup_field(name, descriptor);
        let message = || vm().host.describe(Mismatch::MissingField { class: named, name, descriptor });
        let field = field.ok_or_else(|| self.fail(error::NO_SUCH_FIELD, message))?;
        let Some(from) = from else { return Ok(field) };
        if !self.may_access(from, named, field.holder, field.flags)? {
            return Err(self.fail(error::ILLEGAL_ACCESS, || {
                let (access, places) = (access_word(field.flags), from.joint_whereabouts(field.holder));
                format!("class {from} tried to access {access}field {field} ({places})")
            }));
        }
        self.constrain(from, field.holder, descriptor, || format!("field \"{}\"", mutf8::to_string(name)))
            .map(|()| field)
    }

    /// The field that an instruction uses, with that instruction's checks. It initializes nothing.
    ///
    /// # Panics
    /// If it is no field instruction.
    pub fn field_at(self, method: MethodRef, bytecode_index: u32) -> Result<Field> {
        let (index, is_static, is_store) = match method.instruction(bytecode_index).0 {
            Instruction::GetField(index) => (index, false, false),
            Instruction::PutField(index) => (index, false, true),
            Instruction::GetStatic(index) => (index, true, false),
            Instruction::PutStatic(index) => (index, true, true),
            other => panic!("{other:?} uses no field"),
        };
        let (from, edition) = (method.class(), method.edition());
        let member = edition.image().member_ref(index).expect("a field reference");
        let field =
            self.field(Some(from), self.class_at(edition, member.class)?, member.name, member.descriptor)?;
        let kind = if is_static { "static" } else { "non-static" };
        if field.is_static() != is_static {
            return Err(
                self.fail(error::INCOMPATIBLE_CLASS_CHANGE, || format!("Expected {kind} field {field}"))
            );
        }
        if is_store && field.flags.is_final() {
            let initializer = if is_static { "<clinit>" } else { "<init>" };
            let refuse = |culprit: String| {
                Err(self.fail(error::ILLEGAL_ACCESS, || {
                    format!("Update to {kind} final field {field} attempted from a different {culprit}")
                }))
            };
            if field.holder != from {
                return refuse(format!("class ({from}) than the field's declaring class"));
            }
            if edition.image().version().major >= 53 && method.name() != initializer.as_bytes() {
                return refuse(format!(
                    "method ({}) than the initializer method {initializer} ",
                    mutf8::to_string(method.name())
                ));
            }
        }
        Ok(field)
    }
}
