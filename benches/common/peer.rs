//! zfp-rs, the peer for streams, set up to code one field, with its header, into a buffer that it reuses.

use zfarray::zfp::{Encoder, Mode, Value};
use zfp_rs::{ZfpBitStream, ZfpConfig, ZfpField, ZfpFieldMut, ZfpHeaderMask, ZfpScalar};

pub struct Peer<'a, T> {
    config: ZfpConfig,
    /// Fastest axis first, with zeros for the axes that the field lacks.
    sizes: [usize; 4],
    values: &'a [T],
    decoded: Vec<T>,
    stream: ZfpBitStream,
}

impl<'a, T: Value + ZfpScalar> Peer<'a, T> {
    pub fn new(values: &'a [T], shape: &[usize], mode: Mode) -> Self {
        let config = match mode {
            Mode::Rate(rate) => {
                let bits = (rate * f64::from(1 << (2 * shape.len()))).round() as u32;
                ZfpConfig::expert(bits, bits, 64, -1074).unwrap()
            }
            Mode::Precision(planes) => ZfpConfig::fixed_precision(planes),
            Mode::Accuracy(tolerance) => ZfpConfig::fixed_accuracy(tolerance),
            _ => ZfpConfig::reversible(),
        };
        let room = Encoder::new(mode).max_size::<T>(shape).unwrap();
        let mut peer = Self {
            config,
            sizes: std::array::from_fn(|axis| shape.iter().rev().nth(axis).map_or(0, |&n| n)),
            values,
            decoded: values.to_vec(),
            stream: ZfpBitStream::new(room).unwrap(),
        };
        peer.compress();
        peer
    }

    pub fn compress(&mut self) {
        self.stream.rewind();
        let source = ZfpField::new(self.values, self.sizes).unwrap();
        self.stream
            .write_header(&self.config, &source.metadata(), ZfpHeaderMask::FULL)
            .unwrap();
        self.stream.compress(&self.config, &source).unwrap();
    }

    pub fn decompress(&mut self) {
        self.stream.rewind();
        self.stream.read_header(ZfpHeaderMask::FULL).unwrap();
        let mut target = ZfpFieldMut::new(&mut self.decoded, self.sizes).unwrap();
        self.stream.decompress(&self.config, &mut target).unwrap();
    }
}
