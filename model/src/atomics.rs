//! Compare-and-set (CAS) and compare-and-exchange (CAE): call or inline.

use serde::{Deserialize, Serialize};

use crate::settings::Settings;

#[derive(Debug, Deserialize)]
pub struct Method {
    pub class: String,
    pub name: String,
    pub native: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub enum Operation {
    CompareAndSet,
    CompareAndExchange,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub enum Width {
    Int,
    Long,
    Reference,
}

#[derive(Debug, PartialEq, Serialize)]
pub enum Treatment {
    Inline(Operation, Width),
    Call,
    Other,
}

/// **A5, A7, A10** Six methods of the internal `Unsafe` are native. Every other variant, and all of
/// `sun.misc.Unsafe`, is Java code that ends in one of them.
const NATIVES: [(&str, Operation, Width); 6] = [
    ("compareAndSetInt", Operation::CompareAndSet, Width::Int),
    ("compareAndSetLong", Operation::CompareAndSet, Width::Long),
    ("compareAndSetReference", Operation::CompareAndSet, Width::Reference),
    ("compareAndExchangeInt", Operation::CompareAndExchange, Width::Int),
    ("compareAndExchangeLong", Operation::CompareAndExchange, Width::Long),
    ("compareAndExchangeReference", Operation::CompareAndExchange, Width::Reference),
];

/// **A16** This function alone decides between a call and inline code. **A13** All six are inline on every
/// target. **A11** A method that is not native is never replaced, whatever its name. **A21, A22** CAS and
/// CAE each have an off switch, which leaves the other alone.
pub fn treatment(settings: &Settings, method: &Method) -> Treatment {
    for (name, operation, width) in NATIVES {
        if method.native && method.class == "jdk/internal/misc/Unsafe" && method.name == name {
            let off = match operation {
                Operation::CompareAndSet => settings.atomics.disable_cas_inlining,
                Operation::CompareAndExchange => settings.atomics.disable_cae_inlining,
            };
            return if off { Treatment::Call } else { Treatment::Inline(operation, width) };
        }
    }
    Treatment::Other
}
