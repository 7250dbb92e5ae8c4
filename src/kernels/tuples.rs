//! Tuples of operands are operands.

use super::halo::{HaloCursor, LendsHalo, Plan};
use super::operand::{Cursor, Operands, Sizes, Span};
use super::stencil::StencilInputs;
use crate::error::Result;
use crate::shape::{Geometry, Tile};

/// Zips iterators as `(a, (b, (c, ..)))`, which the compiler turns into one counted loop.
macro_rules! zip_nested {
    ($last:expr) => { $last };
    ($first:expr, $($rest:expr),+) => { $first.zip(zip_nested!($($rest),+)) };
}

macro_rules! nested_pattern {
    ($last:ident) => { $last };
    ($first:ident, $($rest:ident),+) => { ($first, nested_pattern!($($rest),+)) };
}

macro_rules! impl_tuple {
    ($($member:ident $item:ident $place:tt),+) => {
        impl<const RANK: usize, $($member: Operands<RANK>),+> Operands<RANK> for ($($member,)+) {
            type Cursor = ($($member::Cursor,)+);

            fn sizes(&self, sizes: &mut Sizes<RANK>) {
                $(self.$place.sizes(sizes);)+
            }

            fn open(self, geometry: &Geometry<RANK>, region: &Tile<RANK>) -> Self::Cursor {
                ($(self.$place.open(geometry, region),)+)
            }
        }

        impl<const RANK: usize, $($member: Cursor<RANK>),+> Cursor<RANK> for ($($member,)+) {
            type Row<'r> = ($($member::Row<'r>,)+);
            type Item<'r> = ($($member::Item<'r>,)+);

            const BUFFERED: bool = $($member::BUFFERED)&+;
            const ENCODED: usize = 0 $(+ $member::ENCODED)+;

            fn load(&mut self, piece: &Tile<RANK>, part: &Tile<RANK>) {
                $(self.$place.load(piece, part);)+
            }

            #[inline(always)]
            fn row(&mut self, span: Span) -> Self::Row<'_> {
                ($(self.$place.row(span),)+)
            }

            #[inline(always)]
            fn items<'r>(row: Self::Row<'r>) -> impl Iterator<Item = Self::Item<'r>> {
                zip_nested!($($member::items(row.$place)),+)
                    .map(|nested_pattern!($($item),+)| ($($item,)+))
            }

            fn store(&mut self, piece: &Tile<RANK>, part: &Tile<RANK>) -> Result<()> {
                [$(self.$place.store(piece, part)),+].into_iter().collect()
            }
        }

        impl<const RANK: usize, $($member: StencilInputs<RANK>),+> StencilInputs<RANK>
            for ($($member,)+)
        {
            type Cursor = ($($member::Cursor,)+);

            fn shapes(&self, sizes: &mut Sizes<RANK>) {
                $(self.$place.shapes(sizes);)+
            }

            fn agree(&self, call: &dyn Fn() -> String, outcome: &Result<()>) -> Result<()> {
                $(self.$place.agree(call, outcome)?;)+
                Ok(())
            }

            fn open_halo(&self, plan: &Plan<RANK>) -> Result<Self::Cursor> {
                // Other processes wait for every exchange, even after one has failed here.
                let cursors = ($(self.$place.open_halo(plan),)+);
                Ok(($(cursors.$place?,)+))
            }
        }

        impl<$($member: LendsHalo),+> LendsHalo for ($($member,)+) {
            type Halo<'r> = ($($member::Halo<'r>,)+);
        }

        impl<const RANK: usize, $($member: HaloCursor<RANK>),+> HaloCursor<RANK>
            for ($($member,)+)
        {
            fn advance(&mut self, step: &Tile<RANK>) {
                $(self.$place.advance(step);)+
            }

            #[inline(always)]
            fn halo(&self, row: [usize; RANK], len: usize) -> Self::Halo<'_> {
                ($(self.$place.halo(row, len),)+)
            }
        }
    };
}

impl_tuple!(A a 0);
impl_tuple!(A a 0, B b 1);
impl_tuple!(A a 0, B b 1, C c 2);
impl_tuple!(A a 0, B b 1, C c 2, D d 3);
impl_tuple!(A a 0, B b 1, C c 2, D d 3, E e 4);
impl_tuple!(A a 0, B b 1, C c 2, D d 3, E e 4, F f 5);
impl_tuple!(A a 0, B b 1, C c 2, D d 3, E e 4, F f 5, G g 6);
impl_tuple!(A a 0, B b 1, C c 2, D d 3, E e 4, F f 5, G g 6, H h 7);
