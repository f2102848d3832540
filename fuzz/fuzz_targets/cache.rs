//! No file makes the cache's reader panic or hand out other bytes than were written, and no entry makes its
//! decoders or the check of its evidence do so.

#![no_main]

use abi::ClassId;
use abi::question::{Answer, Question};
use arbitrary::Arbitrary;
use cache::inspect::Run;
use cache::pack::{Pack, PackWriter};
use cache::{CachedBody, ClassName, Digest, History, Key, Kind, SavedProfile, Witness, decode};

#[derive(Arbitrary, Debug)]
struct Input<'a> {
    entries: Vec<(u8, &'a [u8])>,
    /// Each flips bits of the byte that lies so far from the file's end, where the table is.
    flips: Vec<(u16, u8)>,
    cut: u8,
    answers: Vec<&'a [u8]>,
}

/// Gives whatever answers the fuzzer has for it.
struct Liar<'a>(std::slice::Iter<'a, &'a [u8]>);

impl Witness for Liar<'_> {
    fn answer(&mut self, _: &Question) -> Answer {
        let answer = self.0.next().and_then(|bytes| decode(bytes));
        let mut answer =
            answer.filter(|answer| !matches!(answer, Answer::Method(_))).unwrap_or(Answer::IsSubtype(true));
        // A VM counts its ids from 0.
        abi::ids::Ids::map_ids(&mut answer, &mut |_, id| id % 16);
        answer
    }

    fn digest(&mut self, _: ClassId) -> Digest {
        Digest::default()
    }

    fn name(&mut self, _: ClassId) -> ClassName {
        unreachable!("a check names no class")
    }

    fn class_named(&mut self, name: ClassName) -> Option<ClassId> {
        Some(ClassId(name.twin % 16))
    }
}

fn key(number: u8) -> Key {
    Key::new(Kind::Code, &[&[number]])
}

libfuzzer_sys::fuzz_target!(|input: Input<'_>| {
    let mut file = Vec::new();
    let mut writer = PackWriter::new(&mut file);
    input.entries.iter().for_each(|&(number, contents)| writer.add(key(number), contents).unwrap());
    writer.finish().unwrap();
    let mut aligned = vec![0u64; file.len() / 8];
    let bytes: &mut [u8] = bytemuck::cast_slice_mut(&mut aligned);
    bytes.copy_from_slice(&file);
    for &(distance, bits) in &input.flips {
        bytes[file.len() - 1 - usize::from(distance) % file.len()] ^= bits;
    }
    let bytes = &bytes[..file.len().saturating_sub(input.cut.into())];

    let pack = Pack::new(bytes);
    for &(number, _) in &input.entries {
        let written = input.entries.iter().rfind(|entry| entry.0 == number).map(|entry| entry.1);
        let found = pack.and_then(|pack| pack.get(key(number)));
        assert!(found == written || found.is_none() && bytes != file);
    }
    for contents in pack.into_iter().flat_map(Pack::entries).filter_map(|entry| entry.1) {
        _ = decode::<History<'_>>(contents).map(|history| decode::<SavedProfile>(history.profile));
        _ = decode::<Run>(contents);
        if let Some(cached) = CachedBody::decode(contents) {
            _ = (
                cached.body(|bytes| bytes.to_vec().into()).map(|(_, tables, _)| tables.unpack()),
                cached.cold_body(),
                cached.evidence.check(&mut Liar(input.answers.iter())),
            );
        }
    }
});
