//! An agent wraps a native method by giving its name a prefix, and the old name to a method that calls it.

use vm::MethodRef;

use super::environment::Environment;

/// In the order in which they are applied.
fn all() -> Vec<Vec<u8>> {
    Environment::all().into_iter().flat_map(|environment| environment.state.lock().prefixes.clone()).collect()
}

/// The method whose name a native method's C function goes by, if agents have renamed it.
pub fn wrapper_of(native: MethodRef) -> Option<MethodRef> {
    let name =
        all().iter().rfold(native.name(), |name, prefix| name.strip_prefix(&prefix[..]).unwrap_or(name));
    native.class().lookup_method(name, native.descriptor()).filter(|wrapper| !wrapper.flags().is_native())
}

/// The native method that agents have put a method with code in front of.
pub fn wrapped_by(wrapper: MethodRef) -> Option<MethodRef> {
    let mut method = wrapper;
    for prefix in all() {
        if !method.flags().is_native() {
            let name = [&prefix, method.name()].concat();
            method = wrapper.class().find_method(&name, wrapper.descriptor()).unwrap_or(method);
        }
    }
    method.flags().is_native().then_some(method)
}
