//! The lengths of machine instructions, as far as it takes to step over one that has faulted.

/// The length of an x86-64 instruction that reads or writes data in memory, given its bytes on demand.
#[cfg(any(test, target_arch = "x86_64"))]
pub fn x64_length(byte: impl Fn(usize) -> u8) -> usize {
    let is_prefix = |at: &usize| matches!(byte(*at), 0x26 | 0x2e | 0x36 | 0x3e | 0x40..=0x4f | 0x64..=0x67 | 0xf0 | 0xf2 | 0xf3);
    let start = (0..).take_while(is_prefix).count();
    let word = if (0..start).any(|at| byte(at) == 0x66) { 2 } else { 4 };
    // The opcode's map and place.
    let (map, at) = match byte(start) {
        0x0f if byte(start + 1) == 0x38 => (2, start + 2),
        0x0f if byte(start + 1) == 0x3a => (3, start + 2),
        0x0f => (1, start + 1),
        0xc5 => (1, start + 2),
        0xc4 => (byte(start + 1) & 0x1f, start + 3),
        0x62 => (byte(start + 1) & 0x07, start + 4),
        // The string instructions name no operands.
        0xa4..=0xa7 | 0xaa..=0xaf => return start + 1,
        _ => (0, start),
    };
    let operands = byte(at + 1);
    let (mode, extension, has_index) = (operands >> 6, operands >> 3 & 7, operands & 7 == 4);
    let displacement = match mode {
        0 if byte(at + 1 + usize::from(has_index)) & 7 == 5 => 4,
        1 => 1,
        2 => 4,
        _ => 0,
    };
    let immediate = match (map, byte(at), extension) {
        (0, 0x69 | 0x81 | 0xc7, _) | (0, 0xf7, 0) => word,
        (0, 0x6b | 0x80 | 0x83 | 0xc0 | 0xc1 | 0xc6, _) | (0, 0xf6, 0) => 1,
        (1, 0x70 | 0xa4 | 0xac | 0xba | 0xc2 | 0xc4 | 0xc6, _) | (3, ..) => 1,
        _ => 0,
    };
    at + 2 + usize::from(has_index) + displacement + immediate
}

/// The same for POWER, given words. An access with a reservation reaches to its store conditional, which would
/// otherwise fail for ever; the second result tells that case.
#[cfg(any(test, target_arch = "powerpc64"))]
pub fn power_length(word: impl Fn(usize) -> u32) -> (usize, bool) {
    const PREFIX: u32 = 1;
    // By operand size, from bytes to doublewords.
    const LOADS_RESERVED: [u32; 4] = [52, 116, 20, 84];
    const STORES_CONDITIONAL: [u32; 4] = [694, 726, 150, 214];
    let is_among =
        |index, opcodes: [u32; 4]| word(index) >> 26 == 31 && opcodes.contains(&(word(index) >> 1 & 0x3ff));
    if is_among(0, LOADS_RESERVED) || is_among(0, STORES_CONDITIONAL) {
        let before_store = (0..).take_while(|&index| !is_among(index, STORES_CONDITIONAL)).count();
        return (4 * before_store + 4, true);
    }
    (if word(0) >> 26 == PREFIX { 8 } else { 4 }, false)
}

#[cfg(test)]
mod tests {
    use super::{power_length, x64_length};

    #[test]
    fn a_reservation_loop_is_stepped_over_whole() {
        // lwarx; cmpw; bne; stwcx.; ld; pld
        let code =
            [0x7c00_1828, 0x7c00_2000, 0x4082_000c, 0x7ca0_192d, 0xe863_0000, 0x0400_0000, 0xe463_0000];
        let lengths = [0, 3, 4, 5].map(|start| power_length(|index| code[start + index]));
        assert_eq!(lengths, [(16, true), (4, true), (4, false), (8, false)]);
    }

    #[test]
    fn lengths_are_those_that_binutils_assembles() {
        let instructions: [(&str, &[u8]); _] = [
            ("mov eax, [rdi]", &[0x8b, 0x07]),
            ("mov r9, [r12+rax*8+16]", &[0x4d, 0x8b, 0x4c, 0xc4, 0x10]),
            ("movsx eax, byte ptr [r13]", &[0x41, 0x0f, 0xbe, 0x45, 0x00]),
            ("mov eax, [rax*4+0x1000]", &[0x8b, 0x04, 0x85, 0x00, 0x10, 0x00, 0x00]),
            ("mov word ptr [rsi+0x100], 7", &[0x66, 0xc7, 0x86, 0x00, 0x01, 0x00, 0x00, 0x07, 0x00]),
            ("mov qword ptr [rsi], 7", &[0x48, 0xc7, 0x06, 0x07, 0x00, 0x00, 0x00]),
            ("cmp byte ptr [rsi], 1", &[0x80, 0x3e, 0x01]),
            ("test dword ptr [rsi], 0x100", &[0xf7, 0x06, 0x00, 0x01, 0x00, 0x00]),
            ("lock cmpxchg [rsi], rdx", &[0xf0, 0x48, 0x0f, 0xb1, 0x16]),
            ("movsd xmm1, [rsi+8]", &[0xf2, 0x0f, 0x10, 0x4e, 0x08]),
            ("movbe eax, [rsi]", &[0x0f, 0x38, 0xf0, 0x06]),
            ("pinsrq xmm0, [rsi], 1", &[0x66, 0x48, 0x0f, 0x3a, 0x22, 0x06, 0x01]),
            ("vmovdqu ymm0, [rsi+rdx-32]", &[0xc5, 0xfe, 0x6f, 0x44, 0x16, 0xe0]),
            ("vpcmpeqb ymm0, ymm1, [r9]", &[0xc4, 0xc1, 0x75, 0x74, 0x01]),
            ("vmovdqu64 zmm16, [rsi+64]", &[0x62, 0xe1, 0xfe, 0x48, 0x6f, 0x46, 0x01]),
            ("rep movsb", &[0xf3, 0xa4]),
        ];
        for (text, bytes) in instructions {
            assert_eq!(x64_length(|at| bytes[at]), bytes.len(), "{text}");
        }
    }
}
