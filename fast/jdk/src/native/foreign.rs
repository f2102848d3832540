//! Calls from a native method's frame to its C function, until the method is hot enough for a stub of its own.

use abi::BasicType;
use classfile::descriptor;
use vm::runtime::ForeignCall;
use vm::{Arguments, MethodRef, Native, Result, Scope, Value};

use crate::c::call::{self, Layout, Place};
use crate::jni::{Env, value_of};

/// One Java argument: its local in the frame, and its place in the C call.
struct Parameter {
    ty: BasicType,
    local: u16,
    place: Place,
}

struct Function {
    address: usize,
    layout: Layout,
    env: Place,
    /// Only a static method is passed its class.
    class: Option<Place>,
    parameters: Box<[Parameter]>,
    result: Option<BasicType>,
}

/// `address` is trusted to be a JNI function with `method`'s signature.
pub fn native(method: MethodRef, address: usize) -> Native {
    let (mut layout, mut next) = (Layout::default(), 0);
    let env = layout.place(false);
    let class = method.flags().is_static().then(|| layout.place(false));
    let receiver = class.is_none().then_some(BasicType::Reference);
    let declared = descriptor::parameters(method.descriptor()).map(|parameter| parameter.basic_type);
    let parameters = receiver.into_iter().chain(declared).map(|ty| {
        let local = next;
        next += ty.kind().slots() as u16;
        Parameter { ty, local, place: layout.place(ty.kind().is_floating()) }
    });
    let (parameters, result) = (parameters.collect(), descriptor::result(method.descriptor()));
    let function = Function { address, layout, env, class, parameters, result };
    let places =
        function.parameters.iter().map(|parameter| parameter.place.for_stub()).collect::<Option<_>>();
    let class = class.map(|_| method.class().header().mirror);
    let direct = places.map(|parameters| ForeignCall { function: address, class, parameters, result });
    Native::new(move |cx, arguments| function.call(cx, arguments)).calling(direct)
}

impl Parameter {
    #[inline]
    fn bits(&self, arguments: Arguments<'_>) -> u64 {
        let bits = arguments.bits(self.local.into());
        match self.ty {
            BasicType::Reference if bits != 0 => arguments.slot(self.local.into()).expose_provenance() as u64,
            BasicType::Float => self.place.float(bits),
            BasicType::Reference | BasicType::Long | BasicType::Double => bits,
            _ => i64::from(bits as i32) as u64,
        }
    }
}

impl Function {
    #[inline]
    fn call<'s>(&self, cx: &'s Scope, arguments: Arguments<'s>) -> Result<Value<'s>> {
        let (env, mut passed) = (Env::of(cx.thread()), call::Arguments::new());
        passed.set(self.env, std::ptr::from_ref(env).expose_provenance() as u64);
        if let Some(place) = self.class {
            passed.set(place, arguments.method().class().mirror(cx).slot().expose_provenance() as u64);
        }
        self.parameters.iter().for_each(|parameter| passed.set(parameter.place, parameter.bits(arguments)));
        env.with_frame(cx, || {
            // SAFETY: every parameter of the layout is set, and the function keeps to JNI.
            let returned = unsafe { env.call_out(cx, || passed.call(self.address, self.layout)) };
            cx.check_exception()?;
            Ok(match self.result {
                None => Value::Void,
                Some(BasicType::Float) => returned.float().into(),
                Some(BasicType::Double) => f64::from_bits(returned.floating).into(),
                // SAFETY: a reference that is returned is valid until the frame of local references ends.
                Some(ty) => unsafe { value_of(cx, ty, returned.general) },
            })
        })
    }
}
