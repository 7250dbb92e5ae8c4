//! The run-length path. Where all neighbours are zero, a group is most likely zero too, so such
//! *quiet* groups are skipped, and only the number skipped before the next busy one is stored.

use super::bits::{BitReader, BitWriter};

#[derive(Default)]
pub struct Runs {
    /// Groups skipped so far when writing. When reading, one more than those still to skip.
    count: usize,
    /// Four times the recent mean width of a run's length, which sets the order of its code.
    widths: u32,
}

impl Runs {
    fn order(&self) -> u32 {
        (self.widths / 4).saturating_sub(1)
    }

    fn learn(&mut self, length: usize) {
        self.widths = self.widths - self.widths.div_ceil(4) + usize::BITS - length.leading_zeros();
    }

    /// Notes a quiet group, and whether it is `zero`.
    #[inline(always)]
    pub fn write(&mut self, zero: bool, out: &mut BitWriter) {
        if zero {
            self.count += 1
        } else {
            self.end_run(out)
        }
    }

    #[inline(never)]
    fn end_run(&mut self, out: &mut BitWriter) {
        out.put_number(self.count as u64, self.order());
        self.learn(self.count);
        self.count = 0;
    }

    pub fn finish(mut self, out: &mut BitWriter) {
        if self.count > 0 {
            self.end_run(out);
        }
    }

    /// Whether the next quiet group is zero.
    #[inline(always)]
    pub fn read(&mut self, source: &mut BitReader<'_>) -> bool {
        if self.count == 0 {
            // A damaged length leaves the bits out of step, which is found at the end.
            let length = source.take_number(self.order(), 1 << 30).unwrap_or(0);
            self.learn(length);
            self.count = length + 1;
        }
        self.count -= 1;
        self.count > 0
    }
}
