//! A fuzzer cannot guess checksums, so they are made right for it, as a forger would.

const PREAMBLE_BYTES: usize = 12;
const HEAD_BYTES: usize = 16;

/// The same file with right checksums in all its whole chunks, if it is one of ours.
pub fn sealed(bytes: &[u8]) -> Vec<u8> {
    let (mut bytes, mut at) = (bytes.to_vec(), PREAMBLE_BYTES);
    while bytes.starts_with(b"\x89ZF") && at + HEAD_BYTES <= bytes.len() {
        let (head, rest) = bytes[at..].split_at_mut(HEAD_BYTES);
        let length = u32::from_le_bytes(head[4..8].try_into().unwrap()) as usize;
        let body = crc32fast::hash(&rest[..length.min(rest.len())]);
        head[8..12].copy_from_slice(&body.to_le_bytes());
        let own = crc32fast::hash(&[&(at as u64).to_le_bytes(), &head[..12]].concat());
        head[12..].copy_from_slice(&own.to_le_bytes());
        at += HEAD_BYTES + length;
    }
    bytes
}
