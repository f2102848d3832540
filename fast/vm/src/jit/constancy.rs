//! Which final fields compiled code may treat as constants.

use classfile::bytecode::{self, Instruction};

use crate::class::Epoch;
use crate::{ClassRef, EditionRef, Field};

/// Whether the field never changes once its class or object is initialized.
pub(super) fn is_constant(field: Field) -> bool {
    field.flags.is_final()
        && (field.is_trusted_final() || trusts_its_finals(field.holder))
        && !is_set_by_the_vm(field)
        && !is_random(field)
        && !field.holder.editions().any(|edition| reassigned_finals(edition).contains(&field.offset))
}

/// Whether the class may have constants no more that it had at `epoch`.
pub(super) fn has_changed_since(class: ClassRef, epoch: Epoch) -> bool {
    let mut newer = class.editions().take_while(|edition| edition.epoch > epoch);
    newer.any(|edition| !reassigned_finals(edition).is_empty())
}

fn reassigned_finals(edition: EditionRef) -> &'static [u32] {
    edition.reassigned_finals.get_or_init(|| find_reassigned_finals(edition))
}

/// The JDK relies on these being folded, and its modules keep reflection out of them.
fn trusts_its_finals(class: ClassRef) -> bool {
    class.loader().is_boot()
        && match class.package() {
            b"java/lang" | b"java/lang/invoke" | b"sun/invoke" | b"sun/invoke/util" => true,
            b"java/lang/reflect" | b"jdk/internal/reflect" => true,
            b"jdk/internal/foreign" | b"jdk/internal/foreign/layout" => true,
            b"java/util/concurrent/atomic" => {
                class.name().ends_with(b"Updater") || class.name().ends_with(b"UpdaterImpl")
            }
            _ => false,
        }
}

fn is_set_by_the_vm(field: Field) -> bool {
    field.holder.loader().is_boot()
        && matches!(
            (field.holder.name(), field.name()),
            (b"java/lang/System", b"in" | b"out" | b"err") | (b"java/lang/invoke/CallSite", b"target")
        )
}

/// Code that folded these could never be used by another run.
fn is_random(field: Field) -> bool {
    field.holder.loader().is_boot()
        && matches!(
            (field.holder.name(), field.name()),
            (b"java/util/ImmutableCollections", b"SALT32L" | b"REVERSE")
        )
}

/// The offsets of the final fields that are stored outside an initializer, as classes before Java 9 may.
fn find_reassigned_finals(edition: EditionRef) -> Box<[u32]> {
    let (class, image) = (edition.class(), edition.executable_image());
    let methods = edition.methods().iter().take_while(|_| image.version().major < 53);
    let stores = methods.flat_map(|method| {
        let instructions = method.code().into_iter().flat_map(|code| bytecode::instructions(code.bytes()));
        instructions.filter_map(|(_, instruction)| match instruction {
            Instruction::PutStatic(index) if method.name() != b"<clinit>" => image.member_ref(index),
            Instruction::PutField(index) if method.name() != b"<init>" => image.member_ref(index),
            _ => None,
        })
    });
    let fields = stores.filter_map(|member| class.find_field(member.name, member.descriptor));
    fields.filter(|field| field.flags.is_final()).map(|field| field.offset).collect()
}
