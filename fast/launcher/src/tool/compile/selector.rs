//! Finding the method that the user means.

use std::str::FromStr;

use classfile::{AccessFlags, descriptor, mutf8};
use jdk::embed;
use vm::{KnownClass, LoaderRef, MethodRef, Scope, error};

use crate::Result;

static CLASS_NOT_FOUND: KnownClass = KnownClass::new(error::CLASS_NOT_FOUND);

#[derive(Clone)]
pub struct Selector {
    /// With dots.
    class: String,
    name: String,
    /// From the opening parenthesis on, without spaces.
    signature: Option<String>,
}

impl FromStr for Selector {
    type Err = &'static str;

    fn from_str(text: &str) -> std::result::Result<Self, Self::Err> {
        let (member, signature) = text.split_at(text.find('(').unwrap_or(text.len()));
        match member.rsplit_once('.') {
            Some((class, name)) if !class.is_empty() && !name.is_empty() => Ok(Self {
                class: class.replace('/', "."),
                name: name.into(),
                signature: Some(signature.replace(' ', "")).filter(|signature| !signature.is_empty()),
            }),
            _ => Err("expected CLASS.METHOD, such as com.example.Queue.offer"),
        }
    }
}

impl Selector {
    pub fn find(&self, cx: &Scope, loader: LoaderRef) -> Result<MethodRef> {
        let Self { class: class_name, name, .. } = self;
        let class = match loader.load(cx, &mutf8::from_str(&class_name.replace('.', "/"))) {
            Ok(class) => class,
            Err(thrown) => cx
                .catch_only(thrown, &CLASS_NOT_FOUND)
                .map(|_| None)
                .map_err(|thrown| format!("cannot load {class_name}: {}", embed::describe(cx, thrown)))?,
        };
        let class =
            class.ok_or_else(|| format!("there is no class {class_name} on the class path or in the JDK"))?;

        let is_named = |method: &MethodRef| mutf8::to_string(method.name()) == *name;
        let named: Vec<_> = class.methods().iter().filter(is_named).collect();
        if named.is_empty() {
            let mut supertypes = class.superclasses().chain(class.all_interfaces());
            let heir = supertypes.find(|above| above.methods().iter().any(|method| is_named(&method)));
            let mut names: Vec<_> =
                class.methods().iter().map(|method| mutf8::to_string(method.name())).collect();
            names.sort();
            names.dedup();
            return Err(match heir {
                Some(above) => format!("{class} declares no method {name}, but {above} does"),
                None => format!("{class} has no method {name}; it has: {}", names.join(", ")),
            });
        }

        let mut chosen: Vec<_> = named.iter().copied().filter(|&method| self.fits(method)).collect();
        // The bridges that javac adds yield to the method that the source has.
        let is_generated = |method: &MethodRef| method.flags().contains(AccessFlags::SYNTHETIC);
        if chosen.iter().any(|method| !is_generated(method)) {
            chosen.retain(|method| !is_generated(method));
        }
        let list = |methods: &[MethodRef]| -> String {
            methods.iter().map(|method| format!("\n  '{method:?}'  {method}")).collect()
        };
        match chosen[..] {
            [method] => Ok(method),
            [] => Err(format!("no {class}.{name} has these parameters; there are:{}", list(&named))),
            _ => Err(format!("{class}.{name} is overloaded; name one of:{}", list(&chosen))),
        }
    }

    fn fits(&self, method: MethodRef) -> bool {
        let Some(signature) = &self.signature else { return true };
        if mutf8::to_string(method.descriptor()) == *signature {
            return true;
        }
        let Some(list) = signature.strip_prefix('(').and_then(|rest| rest.strip_suffix(')')) else {
            return false;
        };
        let given: Vec<_> = list.split_terminator(',').collect();
        let declared: Vec<_> = descriptor::parameters(method.descriptor()).collect();
        // A type's package, and the class that it is nested in, may be left out.
        let is_short_for = |given: &str, full: String| {
            full.strip_suffix(given).is_some_and(|start| start.is_empty() || start.ends_with(['.', '$']))
        };
        given.len() == declared.len()
            && given
                .iter()
                .zip(declared)
                .all(|(given, ty)| is_short_for(given, descriptor::source_name(ty.descriptor)))
    }
}
