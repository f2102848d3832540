//! Marks what `Integer.valueOf` and its like give, so that unboxing folds and a box that is not needed goes.

use abi::object;
use abi::question::MethodFacts;
use ir::{Kind, Op, Value};

use super::Parser;
use super::frame::Arms;
use super::unit::declaration;

/// Whether the method boxes its argument, and may take the box from a cache. Floats have none.
fn is_boxing(facts: &MethodFacts) -> bool {
    let method = declaration(facts);
    facts.is_privileged
        && method.name() == b"valueOf"
        && matches!(
            (facts.image.name(), method.descriptor()),
            (b"java/lang/Integer", b"(I)Ljava/lang/Integer;")
                | (b"java/lang/Long", b"(J)Ljava/lang/Long;")
                | (b"java/lang/Short", b"(S)Ljava/lang/Short;")
                | (b"java/lang/Character", b"(C)Ljava/lang/Character;")
        )
}

impl Parser<'_, '_, '_> {
    /// `arms` are the returns of an inlined call.
    pub(super) fn mark_box(&mut self, facts: &MethodFacts, arguments: &[Value], arms: Arms) -> Arms {
        let field = is_boxing(facts).then(|| self.oracle().field_at(facts.class, object::BOXED_VALUE, false));
        let Some(field) = field.flatten() else { return arms };
        let Ok(object) = self.join(&arms) else { return Arms::new() };
        let (class, value) = (self.folder.class_word(facts.class), self.narrow(field.ty, arguments[0]));
        let boxed = self.folder.append(Op::Boxed, Some(Kind::Reference), &[class, value, object], None);
        self.only_arm(boxed)
    }
}
