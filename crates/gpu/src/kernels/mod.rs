//! The kernels, and the list of their variants.
//!
//! One thread codes one block, which stays in registers: every loop over its cells is unrolled, so
//! that each index is a constant. Whatever needs an index at run time is in shared memory.

// CubeCL's language lacks the methods and forms that these lints ask for, and a condition that is
// known at compile time removes its branch only if it stands alone.
#![allow(clippy::manual_div_ceil, clippy::manual_is_multiple_of)]
#![allow(clippy::assign_op_pattern, clippy::precedence)]
#![allow(clippy::collapsible_if, clippy::if_same_then_else)]

mod exceptions;
mod field;
mod grid;
mod lifting;
#[cfg(test)]
mod nvrtc;
mod offsets;
mod planes;
mod spec;
mod staging;
mod word;
mod zfp;

use cubecl::prelude::*;

pub use exceptions::PATCH_CELLS;
pub use field::Field;
pub use offsets::FIRST_RUN;
pub use spec::{MOST_THREADS, Spec};

use field::FieldExpand;
use word::Word;

/// A kernel, with all that is fixed when it is compiled. It takes its buffers, then its scalars, in
/// the order of the function that it names.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Kernel {
    /// [`zfp::encode`] or [`grid::encode`].
    Encode(Spec),
    /// [`zfp::decode`] or [`grid::decode`].
    Decode(Spec),
    /// [`offsets::find_starts`].
    FindStarts,
    /// [`offsets::join`].
    Join,
    /// [`exceptions::gather`].
    Gather(Spec),
    /// [`exceptions::restore`].
    Restore(Spec),
}

impl Kernel {
    pub fn settings(self) -> KernelSettings {
        let (name, threads) = match self {
            Self::Encode(spec) => ("encode", spec.threads()),
            Self::Decode(spec) => ("decode", spec.threads()),
            Self::FindStarts => ("find_starts", MOST_THREADS),
            // A tile is often no more than a few hundred words.
            Self::Join => ("join", 64),
            Self::Gather(_) => ("gather", MOST_THREADS),
            Self::Restore(_) => ("restore", MOST_THREADS),
        };
        KernelSettings::default()
            .cube_dim(CubeDim::new_1d(threads as u32))
            .address_type(AddressType::U32)
            .kernel_name(format!("zfarray_{name}"))
    }
}

impl Field {
    /// The scalars that pass it to a kernel, followed by `others`.
    pub fn followed_by(&self, others: &[u32]) -> Vec<u32> {
        let place = [self.first, self.row_stride, self.layer_stride];
        let size = [self.width, self.height, self.depth, self.blocks];
        [&place, &size[..], others].concat()
    }
}

impl KernelMetadata for Kernel {
    fn id(&self) -> KernelId {
        KernelId::new::<Self>()
            .address_type(AddressType::U32)
            .cube_dim(self.settings().cube_dim)
            .info(*self)
    }

    fn address_type(&self) -> StorageType {
        AddressType::U32.unsigned_type()
    }
}

/// Defined here instead of by `#[cube(launch)]`, which needs a device even to generate the source.
impl CubeKernel for Kernel {
    fn define(&self) -> KernelDefinition {
        let mut builder = KernelBuilder::default();
        AddressType::U32.register(&mut builder.scope);
        let mut arguments = Arguments(&mut builder);
        let types = match *self {
            Self::Encode(spec) | Self::Decode(spec) | Self::Gather(spec) | Self::Restore(spec) => {
                (spec.bits, spec.lanes)
            }
            Self::FindStarts | Self::Join => (32, 1),
        };
        match types {
            (32, 4) => arguments.define::<u32, Const<4>>(*self),
            (32, _) => arguments.define::<u32, Const<1>>(*self),
            (_, 4) => arguments.define::<u64, Const<4>>(*self),
            (_, _) => arguments.define::<u64, Const<1>>(*self),
        }
        builder.build(self.settings())
    }
}

/// Declares a kernel's arguments in turn.
struct Arguments<'a>(&'a mut KernelBuilder);

/// Expands a kernel, whose arguments are declared by the methods that are named.
macro_rules! expand {
    ($arguments:ident, $kernel:path, [$($method:ident),*] $(, $spec:expr)?) => {
        expand!(@ $arguments, $kernel, [$($method)*] [] $($spec)?)
    };
    (@ $arguments:ident, $kernel:path, [$method:ident $($rest:ident)*] [$($done:ident)*] $($spec:expr)?) => {{
        let argument = $arguments.$method();
        expand!(@ $arguments, $kernel, [$($rest)*] [$($done)* argument] $($spec)?)
    }};
    (@ $arguments:ident, $kernel:path, [] [$($done:ident)*] $($spec:expr)?) => {
        $kernel(&mut $arguments.0.scope, $($done,)* $($spec)?)
    };
}

impl Arguments<'_> {
    fn input<C: CubePrimitive>(&mut self) -> NativeExpand<Array<C>> {
        self.0.input_array(C::as_type(&self.0.scope)).into()
    }

    fn output<C: CubePrimitive>(&mut self) -> NativeExpand<Array<C>> {
        self.0.output_array(C::as_type(&self.0.scope)).into()
    }

    fn scalar(&mut self) -> NativeExpand<u32> {
        u32::expand_scalar(self.0)
    }

    fn field(&mut self) -> FieldExpand {
        FieldExpand {
            first: self.scalar(),
            row_stride: self.scalar(),
            layer_stride: self.scalar(),
            width: self.scalar(),
            height: self.scalar(),
            depth: self.scalar(),
            blocks: self.scalar(),
        }
    }

    #[rustfmt::skip]
    fn define<W: Word, N: Size>(&mut self, kernel: Kernel) {
        match kernel {
            Kernel::Encode(spec) if spec.rate_bound.is_none() => expand!(
                self, grid::encode::expand::<W, N>,
                [input, output, output, output, output, output, field, scalar, scalar], spec
            ),
            Kernel::Decode(spec) if spec.rate_bound.is_none() => expand!(
                self, grid::decode::expand::<W, N>,
                [input, input, input, input, output, field, scalar], spec
            ),
            Kernel::Gather(spec) => expand!(
                self, exceptions::gather::expand::<W>, [input, input, output, field, scalar], spec
            ),
            Kernel::Restore(spec) => expand!(
                self, exceptions::restore::expand::<W>, [input, input, output, field, scalar], spec
            ),
            Kernel::Encode(spec) | Kernel::Decode(spec) if spec.rank == 3 => {
                self.define_zfp::<W, N, u64>(kernel, spec);
            }
            Kernel::Encode(spec) | Kernel::Decode(spec) => self.define_zfp::<W, N, u32>(kernel, spec),
            Kernel::FindStarts => expand!(self, offsets::find_starts::expand, [input, input, output, scalar]),
            Kernel::Join => expand!(self, offsets::join::expand, [input, input, input, output, scalar, scalar]),
        }
    }

    #[rustfmt::skip]
    fn define_zfp<W: Word, N: Size, P: Word>(&mut self, kernel: Kernel, spec: Spec) {
        match kernel {
            Kernel::Encode(_) => expand!(
                self, zfp::encode::expand::<W, N, P>, [input, output, output, output, field, scalar], spec
            ),
            _ => expand!(self, zfp::decode::expand::<W, N, P>, [input, output, field, scalar], spec),
        }
    }
}
