//! One reduction that tells every rank whether all make the same call, and whether any has failed.
//!
//! Every collective call starts with a vote, and all votes have one size. So ranks that disagree,
//! even on which call comes next, meet here and get an error.
//!
//! A ballot is three texts, and each word of a text has a key above four of its bytes. Taking the
//! maximum word by word thus yields the whole text of the rank with the highest key.

use std::io;

use mpi::topology::SimpleCommunicator;
use mpi::traits::Communicator;
use zfarray::{Error, ErrorKind, Result};

use super::request::InFlight;

/// Longer texts are cut, though a call's key covers all of it.
const TEXT_WORDS: usize = 96;

/// The kinds that survive the way to another rank. Others arrive as the first.
const KINDS: [ErrorKind; 11] = [
    ErrorKind::Io(io::ErrorKind::Other),
    ErrorKind::Io(io::ErrorKind::NotFound),
    ErrorKind::Io(io::ErrorKind::PermissionDenied),
    ErrorKind::Io(io::ErrorKind::StorageFull),
    ErrorKind::InvalidArgument,
    ErrorKind::UnsupportedValue,
    ErrorKind::Truncated,
    ErrorKind::Corrupt,
    ErrorKind::OutOfMemory,
    ErrorKind::TooLarge,
    ErrorKind::Device,
];

pub fn error_to_bytes(error: &Error) -> Vec<u8> {
    let kind = KINDS.iter().position(|&kind| kind == error.kind());
    [&[kind.unwrap_or(0) as u8], error.to_string().as_bytes()].concat()
}

pub fn error_from_bytes(bytes: &[u8]) -> Error {
    Error::new(KINDS[usize::from(bytes[0])], text(&bytes[1..]))
}

fn text(bytes: &[u8]) -> String {
    String::from_utf8_lossy(bytes).trim_end_matches('\0').into()
}

fn keyed(key: i32, bytes: &[u8]) -> [i64; TEXT_WORDS] {
    let mut padded = bytes.to_vec();
    padded.resize(4 * TEXT_WORDS, 0);
    let words = padded.as_chunks().0;
    std::array::from_fn(|word| i64::from(key) << 32 | i64::from(u32::from_le_bytes(words[word])))
}

fn unkeyed(words: [i64; TEXT_WORDS]) -> (i32, Vec<u8>) {
    let bytes = words.iter().flat_map(|&word| (word as u32).to_le_bytes());
    ((words[0] >> 32) as i32, bytes.collect())
}

pub struct Vote(InFlight<Vec<i64>>);

/// What all ranks learn from a vote.
pub struct Verdict {
    /// The lowest rank that failed, and why.
    pub failure: Option<(usize, Error)>,
    /// Two calls that differ.
    pub conflict: Option<[String; 2]>,
}

impl Vote {
    pub fn start(comm: &SimpleCommunicator, call: &str, failure: Option<&Error>) -> Self {
        let failure = match failure {
            Some(error) => keyed(i32::MAX - comm.rank(), &error_to_bytes(error)),
            None => keyed(0, &[]),
        };
        let call = keyed(crc32fast::hash(call.as_bytes()) as i32, call.as_bytes());
        // The maximum of the complements gives the minimum.
        let ballot = [failure, call, call.map(|word| !word)];
        Self(InFlight::all_max(comm, ballot.as_flattened()))
    }

    pub fn test(&mut self) -> Option<Verdict> {
        let texts = self.0.test()?.as_chunks::<TEXT_WORDS>().0;
        let (failure, calls) = (texts[0], [texts[1], texts[2].map(|word| !word)]);
        Some(Verdict {
            failure: (failure[0] != 0).then(|| {
                let (key, bytes) = unkeyed(failure);
                ((i32::MAX - key) as usize, error_from_bytes(&bytes))
            }),
            conflict: (calls[0] != calls[1]).then(|| calls.map(|call| text(&unkeyed(call).1))),
        })
    }
}

impl Verdict {
    pub fn into_result(self) -> Result<()> {
        match (self.failure, self.conflict) {
            (Some((rank, error)), _) => Err(error.prefixed(format_args!("rank {rank}"))),
            (None, Some([one, other])) => Err(Error::invalid(format!(
                "the ranks disagree: one is at {one}, and another at {other}"
            ))),
            (None, None) => Ok(()),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn errors_keep_their_kind_between_ranks() {
        let unlisted = ErrorKind::Io(io::ErrorKind::TimedOut);
        for (sent, received) in [
            (ErrorKind::Device, ErrorKind::Device),
            (ErrorKind::Corrupt, ErrorKind::Corrupt),
            (unlisted, ErrorKind::Io(io::ErrorKind::Other)),
        ] {
            let (_, bytes) = unkeyed(keyed(1, &error_to_bytes(&Error::new(sent, "why"))));
            let error = error_from_bytes(&bytes);
            assert_eq!((error.kind(), &error.to_string()[..]), (received, "why"));
        }
    }
}
