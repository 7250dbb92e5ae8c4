//! zfp's lossy float coder, one bit and one block at a time, sharing no code with the real one
//! but the table of the coefficients' order.

use bitvec::prelude::*;
use zfarray_codec::Params;

use crate::common::Value;

#[path = "../../src/order.rs"]
mod order;

pub type Bits = BitVec<u8, Lsb0>;

pub struct Reference {
    rank: usize,
    params: Params,
    word_bits: u32,
    exponent_bits: usize,
}

impl Reference {
    pub fn new<T: Value>(rank: usize, params: Params) -> Self {
        Self {
            rank,
            params,
            word_bits: T::BITS,
            exponent_bits: if T::BITS == 32 { 8 } else { 11 },
        }
    }

    fn size(&self) -> usize {
        1 << (2 * self.rank)
    }

    fn bias(&self) -> i32 {
        (1 << (self.exponent_bits - 1)) - 1
    }

    fn position(&self, coefficient: usize) -> usize {
        let tables = [
            order::position::<4>,
            order::position::<16>,
            order::position::<64>,
            order::position::<256>,
        ];
        tables[self.rank - 1](coefficient)
    }

    fn planes(&self, exponent: i32) -> impl Iterator<Item = u32> {
        let wanted = (exponent - self.params.min_exponent + 2 * self.rank as i32 + 2).max(0) as u32;
        (0..self.word_bits)
            .rev()
            .take(wanted.min(self.params.max_precision) as usize)
    }

    fn wrap(&self, value: i64) -> i64 {
        value << (64 - self.word_bits) >> (64 - self.word_bits)
    }

    fn lift(&self, block: &mut [i64], axis: usize, forward: bool) {
        let stride = 1 << (2 * axis);
        let add = |a: i64, b: i64| self.wrap(a.wrapping_add(b));
        let sub = |a: i64, b: i64| self.wrap(a.wrapping_sub(b));
        for start in (0..block.len()).filter(|start| (start / stride).is_multiple_of(4)) {
            let mut v = [0, 1, 2, 3].map(|i| block[start + i * stride]);
            let pairs = [(0, 3), (2, 1), (0, 2), (3, 1)];
            if forward {
                for (a, b) in pairs {
                    v[a] = add(v[a], v[b]) >> 1;
                    v[b] = sub(v[b], v[a]);
                }
                v[3] = add(v[3], v[1] >> 1);
                v[1] = sub(v[1], v[3] >> 1);
            } else {
                v[1] = add(v[1], v[3] >> 1);
                v[3] = sub(v[3], v[1] >> 1);
                for (a, b) in pairs.into_iter().rev() {
                    v[b] = add(v[b], v[a]);
                    v[a] = sub(add(v[a], v[a]), v[b]);
                }
            }
            (0..4).for_each(|i| block[start + i * stride] = v[i]);
        }
    }

    pub fn encode<T: Value>(&self, values: &[T]) -> Bits {
        let largest = values
            .iter()
            .fold(0.0, |largest, value| value.to_f64().abs().max(largest));
        let exponent = ((largest.to_bits() >> 52) as i32 - 1022).max(1 - self.bias());
        let mut out = Bits::new();
        out.push(largest > 0.0 && self.planes(exponent).count() > 0);
        if out[0] {
            out.extend((0..self.exponent_bits).map(|bit| (exponent + self.bias()) >> bit & 1 == 1));
            let shift = self.word_bits as i32 - 2 - exponent;
            let mut block: Vec<i64> = values
                .iter()
                .map(|v| scale(v.to_f64(), shift) as i64)
                .collect();
            (0..self.rank).for_each(|axis| self.lift(&mut block, axis, true));
            let mut significant = 0;
            for plane in self.planes(exponent) {
                let bit =
                    |i: usize| (block[self.position(i)].wrapping_add(ODD) ^ ODD) >> plane & 1 == 1;
                let last_one = (0..self.size()).rfind(|&i| bit(i));
                out.extend((0..significant).map(bit));
                let mut test_next = true;
                while significant < self.size() && out.len() < self.params.max_bits as usize {
                    if test_next {
                        out.push(last_one >= Some(significant));
                        if last_one < Some(significant) {
                            break;
                        }
                    }
                    test_next = bit(significant);
                    significant += 1;
                    if significant < self.size() {
                        out.push(test_next);
                    }
                }
            }
        }
        out.resize(
            out.len()
                .clamp(self.params.min_bits as usize, self.params.max_bits as usize),
            false,
        );
        out
    }

    pub fn decode<T: Value>(&self, bits: &BitSlice<u8, Lsb0>) -> Vec<T> {
        let mut bits = bits.iter().by_vals().take(self.params.max_bits as usize);
        if bits.next() != Some(true) {
            return vec![T::default(); self.size()];
        }
        let field = (0..self.exponent_bits).map(|bit| i32::from(bits.next().unwrap()) << bit);
        let exponent = field.sum::<i32>() - self.bias();
        let (mut words, mut significant) = (vec![0i64; self.size()], 0);
        for plane in self.planes(exponent) {
            for word in &mut words[..significant] {
                *word |= i64::from(bits.next() == Some(true)) << plane;
            }
            while significant < self.size() && bits.next() == Some(true) {
                while significant < self.size() - 1 && bits.next() == Some(false) {
                    significant += 1;
                }
                words[significant] |= 1 << plane;
                significant += 1;
            }
        }
        let mut block = vec![0; self.size()];
        for (i, word) in words.into_iter().enumerate() {
            block[self.position(i)] = self.wrap((word ^ ODD).wrapping_sub(ODD));
        }
        (0..self.rank)
            .rev()
            .for_each(|axis| self.lift(&mut block, axis, false));
        let limit = if T::BITS == 32 {
            f32::MAX.into()
        } else {
            f64::MAX
        };
        let value = |integer: i64| {
            let rounded = T::from_f64(integer as f64).to_f64();
            T::from_f64(scale(rounded, exponent + 2 - self.word_bits as i32).clamp(-limit, limit))
        };
        block.into_iter().map(value).collect()
    }
}

const ODD: i64 = 0xaaaa_aaaa_aaaa_aaaa_u64 as i64;

fn scale(value: f64, exponent: i32) -> f64 {
    value * 2f64.powi(exponent / 2) * 2f64.powi(exponent - exponent / 2)
}
