//! The instructions of each form, against the model's.

use abi::Isa;
use abi::body::MachineCode;
use model::atomics::{Width, X64_SHAPE, power_shape};

use super::form::{Base, Form};
use super::listing::{BARRIER, Listing};

pub fn check(
    isa: Isa,
    forms: &[Form],
    codes: &[MachineCode],
    count: &mut impl FnMut(&str),
) -> Result<(), String> {
    for (form, listing) in forms.iter().zip(Listing::of_each(isa, codes)?) {
        for stores in [true, false] {
            let mut expected =
                Vec::from_iter(matches!(form.base, Base::LoadedField | Base::Static).then_some("load"));
            expected.extend(if isa == Isa::X64 {
                X64_SHAPE.into()
            } else {
                power_shape(form.width, form.order, stores)
            });
            // A19, A20: one inline barrier and no call, whichever the operation.
            expected.extend((form.width == Width::Reference).then_some(BARRIER));
            let actual = listing.path(stores);
            if actual != expected {
                return Err(format!("{form:?} is {actual:?}, not {expected:?}:\n{}", listing.text()));
            }
        }
        if isa == Isa::Ppc64le && !listing.retries() {
            return Err(format!("A24: {form:?} does not retry a lost reservation:\n{}", listing.text()));
        }
        count(if isa == Isa::X64 { "shape A23" } else { "shape A24 to A26" });
    }
    Ok(())
}
