//! `compress` and `expand` of `Long`, which x86-64 has instructions for from level 3. Only code for such a processor
//! calls them.

macro_rules! instructions {
    ($($name:ident = $instruction:ident;)*) => {
        $(#[cfg(target_arch = "x86_64")]
        #[target_feature(enable = "bmi2")]
        pub(super) unsafe extern "C" fn $name(value: u64, mask: u64) -> u64 {
            std::arch::x86_64::$instruction(value, mask)
        }

        #[cfg(not(target_arch = "x86_64"))]
        pub(super) unsafe extern "C" fn $name(_: u64, _: u64) -> u64 {
            unreachable!("this processor runs the library's own code")
        })*
    };
}

instructions! {
    extract = _pext_u64;
    deposit = _pdep_u64;
}
