//! Questions in words, for telling the user why cached code was not used.

use abi::question::{FieldFacts, Question};
use abi::{ClassId, MethodId};
use classfile::mutf8;

use super::names::Names;
use super::report::Name;

impl Names {
    /// What the question asks for.
    pub fn topic(&self, question: &Question) -> String {
        let class = |id: &ClassId| self.class(*id);
        let method = |id: &MethodId| Name(self.method(*id));
        let field =
            |facts: &FieldFacts| match class(&facts.holder).field_at(facts.offset as u32, facts.is_static) {
                Some(field) => field.to_string(),
                None => format!("a field of {}", class(&facts.holder)),
            };
        match question {
            Question::Method { method: id } => format!("the method {}", method(id)),
            Question::Class { class: id } => format!("the layout of {}", class(id)),
            Question::BootClass { name } => format!("the class {}", mutf8::to_string(name)),
            Question::ArrayClass { component } => format!("the array class of {}", class(component)),
            Question::IsSubtype { sub, sup } => format!("whether {} is a {}", class(sub), class(sup)),
            Question::IsInitialized { class: id } => format!("the initialization of {}", class(id)),
            Question::ResolveClass { from, index } => {
                let name = self.edition(*from).image().class_name(*index).unwrap_or_default();
                format!("the class {} as {} sees it", mutf8::to_string(name), class(from))
            }
            Question::SignatureClass { method: id, .. } => {
                format!("a class in the signature of {}", method(id))
            }
            Question::FieldClass { field: facts } => format!("the class of {}", field(facts)),
            Question::ResolveField { method: id, bytecode_index } => {
                format!("the field at {}@{bytecode_index}", method(id))
            }
            Question::ResolveCall { method: id, bytecode_index } => {
                format!("the callee at {}@{bytecode_index}", method(id))
            }
            Question::ResolveConstant { from, index } => format!("constant {index} of {}", class(from)),
            Question::Select { receiver, method: id } => {
                format!("what {} selects for {}", class(receiver), method(id))
            }
            Question::FieldNamed { class: id, .. } | Question::FieldAt { class: id, .. } => {
                format!("a field of {}", class(id))
            }
            Question::FieldValue { field: facts, .. } => format!("the value of {}", field(facts)),
            Question::UniqueTarget { receiver, method: id } => {
                format!("the only implementation of {} in {}", method(id), class(receiver))
            }
            Question::UniqueConcrete { class: id } => format!("the only concrete subtype of {}", class(id)),
            Question::HandleTarget { .. } | Question::MemberTarget { .. } => {
                "the target of a method handle".to_owned()
            }
            Question::CallSiteTarget { .. } => "the target of a call site".to_owned(),
            _ => "a constant object".to_owned(),
        }
    }
}
