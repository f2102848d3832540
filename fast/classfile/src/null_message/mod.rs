//! The message of a `NullPointerException` that an instruction throws (JEP 358), in HotSpot's words.

mod sources;

use sources::Sources;

use crate::bytecode::{Instruction, Literal, decode, try_decode};
use crate::flow::StackEffect;
use crate::{BasicType, Code, Kind, MemberRef, descriptor, mutf8};

/// How many fields and array elements of an access path are shown.
const MAX_DETAIL: u32 = 5;
/// Indexes nest without using up detail, so this many terms in all bound the recursion.
const MAX_TERMS: u32 = 128;

/// What failed at `pc` and what was null; `None` if the instruction there dereferences nothing, as when the
/// program makes the exception itself.
pub fn null_message(code: Code<'_>, pc: u32) -> Option<String> {
    let (instruction, _) = try_decode(code.bytes(), pc)?;
    let action = action(code, instruction)?;
    // The null operand is always the deepest.
    let depth = StackEffect::of(&instruction, code.image()).popped() - 1;
    let mut describer = Describer { code, sources: Sources::up_to(code, pc), terms_left: MAX_TERMS };
    let is_result = describer
        .sources
        .of(pc, depth)
        .is_some_and(|source| matches!(decode(code.bytes(), source).0, Instruction::Invoke(..)));
    Some(match describer.operand(pc, depth, MAX_DETAIL) {
        Some(call) if is_result => format!("Cannot {action} because the return value of \"{call}\" is null"),
        Some(value) => format!("Cannot {action} because \"{value}\" is null"),
        None => format!("Cannot {action}"),
    })
}

fn action(code: Code<'_>, instruction: Instruction<'_>) -> Option<String> {
    let member = |index| code.image().member_ref(index);
    let array = |element| match element {
        BasicType::Byte => "byte/boolean",
        BasicType::Reference => "object",
        _ => element.keyword(),
    };
    Some(match instruction {
        Instruction::ArrayLoad(element) => format!("load from {} array", array(element)),
        Instruction::ArrayStore(element) => format!("store to {} array", array(element)),
        Instruction::ArrayLength => "read the array length".into(),
        Instruction::Throw => "throw exception".into(),
        Instruction::MonitorEnter => "enter synchronized block".into(),
        Instruction::MonitorExit => "exit synchronized block".into(),
        Instruction::GetField(index) => format!("read field \"{}\"", mutf8::to_string(member(index)?.name)),
        Instruction::PutField(index) => format!("assign field \"{}\"", mutf8::to_string(member(index)?.name)),
        Instruction::Invoke(kind, index) if kind.has_receiver() => {
            format!("invoke \"{}\"", method_name(member(index).filter(|method| method.name != b"<init>")?))
        }
        _ => return None,
    })
}

struct Describer<'a> {
    code: Code<'a>,
    sources: Sources,
    terms_left: u32,
}

impl Describer<'_> {
    /// The expression that gave the operand `depth` slots below the top at `pc`.
    fn operand(&mut self, pc: u32, depth: usize, detail: u32) -> Option<String> {
        let less_detail = detail.checked_sub(1)?;
        self.terms_left = self.terms_left.checked_sub(1)?;
        let source = self.sources.of(pc, depth)?;
        let image = self.code.image();
        Some(match decode(self.code.bytes(), source).0 {
            Instruction::Load(Kind::Int | Kind::Reference, local) => self.local(local, source, pc),
            Instruction::Const(Literal::Null) => "null".into(),
            Instruction::Const(Literal::Int(value)) => value.to_string(),
            Instruction::ArrayLoad(BasicType::Int | BasicType::Reference) => {
                let array = self.operand(source, 1, less_detail);
                let index = self.operand(source, 0, detail);
                format!("{}[{}]", array.as_deref().unwrap_or("<array>"), index.as_deref().unwrap_or("..."))
            }
            Instruction::GetStatic(index) => qualified_name(image.member_ref(index)?),
            Instruction::GetField(index) => {
                let name = mutf8::to_string(image.member_ref(index)?.name);
                self.operand(source, 0, less_detail)
                    .map_or(name.to_string(), |object| format!("{object}.{name}"))
            }
            Instruction::Invoke(_, index) => method_name(image.member_ref(index)?),
            _ => return None,
        })
    }

    fn local(&self, local: u16, loaded_at: u32, used_at: u32) -> String {
        if let Some(name) = self.code.local_name(local, loaded_at) {
            return mutf8::to_string(name).into();
        }
        let method = self.code.method();
        if local >= method.argument_slots() || self.sources.is_written(used_at, local) {
            return format!("<local{local}>");
        }
        let Some(slot) = local.checked_sub((!method.flags().is_static()).into()) else {
            return "this".into();
        };
        let mut end = 0;
        let earlier = descriptor::parameters(method.descriptor()).take_while(|parameter| {
            end += parameter.basic_type.kind().slots();
            end <= slot.into()
        });
        format!("<parameter{}>", earlier.count() + 1)
    }
}

/// The types whose package is left out.
const FAMILIAR: [&str; 2] = ["java.lang.Object", "java.lang.String"];

fn qualified_name(member: MemberRef<'_>) -> String {
    let class = descriptor::external_name(member.class_name);
    let class = if FAMILIAR.contains(&&*class) { without_package(&class) } else { &class };
    format!("{class}.{}", mutf8::to_string(member.name))
}

fn method_name(method: MemberRef<'_>) -> String {
    let parameters = descriptor::parameters(method.descriptor).map(|parameter| {
        let name = descriptor::source_name(parameter.descriptor);
        // Here a prefix is enough, which takes in `StringBuilder` too.
        if FAMILIAR.iter().any(|familiar| name.starts_with(familiar)) {
            without_package(&name).into()
        } else {
            name
        }
    });
    format!("{}({})", qualified_name(method), parameters.collect::<Vec<_>>().join(", "))
}

fn without_package(name: &str) -> &str {
    &name["java.lang.".len()..]
}
