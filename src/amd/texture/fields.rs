//! Where each field of a T# and of an S# lies, as in `gfx10_sq_ko_reg.h` of AMD's PAL.

#[derive(Clone, Copy)]
pub struct BitField {
    pub word: usize,
    pub shift: u32,
    pub width: u32,
}

const fn field(word: usize, shift: u32, width: u32) -> BitField {
    BitField { word, shift, width }
}

impl BitField {
    pub fn most(self) -> u32 {
        u32::MAX >> (32 - self.width)
    }

    /// Keeps the low bits of `value`.
    pub fn set(self, words: &mut [u32], value: u32) {
        words[self.word] =
            words[self.word] & !(self.most() << self.shift) | (value & self.most()) << self.shift;
    }
}

// A T#. Word 0 and the first field are the address, in units of 256 bytes. Sizes are stored less one.
pub const ADDRESS_HIGH: BitField = field(1, 0, 8);
/// In 256ths of a level, like every level of detail here.
pub const VIEW_MIN_LOD: BitField = field(1, 8, 12);
pub const FORMAT: BitField = field(1, 20, 9);
pub const WIDTH_LOW: BitField = field(1, 30, 2);
pub const WIDTH_HIGH: BitField = field(2, 0, 12);
pub const HEIGHT: BitField = field(2, 14, 14);
/// Always set.
pub const RESOURCE_LEVEL: BitField = field(2, 31, 1);
pub const SELECTORS: BitField = field(3, 0, 12);
pub const BASE_LEVEL: BitField = field(3, 12, 4);
pub const LAST_LEVEL: BitField = field(3, 16, 4);
pub const TILING: BitField = field(3, 20, 5);
pub const BORDER_SWIZZLE: BitField = field(3, 25, 3);
pub const KIND: BitField = field(3, 28, 4);
/// Or the last layer.
pub const DEPTH: BitField = field(4, 0, 13);
/// A 1D or 2D image has it in place of its depth.
pub const PITCH: BitField = field(4, 0, 14);
pub const BASE_LAYER: BitField = field(4, 16, 13);
/// The view shows some slices of one level of a 3D image, as an array's shows layers.
pub const IS_SLICED: BitField = field(5, 0, 1);
/// The last level of the image, where `LAST_LEVEL` is the view's.
pub const MAX_MIP: BitField = field(5, 4, 4);
pub const PERF_MOD: BitField = field(5, 20, 3);
pub const CORNER_SAMPLES: BitField = field(5, 23, 1);
pub const COMPRESSION: BitField = field(6, 21, 1);

// An S#.
pub const ADDRESS_MODES: [BitField; 3] = [field(0, 0, 3), field(0, 3, 3), field(0, 6, 3)];
pub const ANISOTROPY: BitField = field(0, 9, 3);
/// Its bits, from the lowest, pass a reference that is less than the texel, equal and greater.
pub const COMPARISON: BitField = field(0, 12, 3);
pub const UNNORMALIZED: BitField = field(0, 15, 1);
pub const FORCE_DEGAMMA: BitField = field(0, 20, 1);
pub const TRUNCATES: BitField = field(0, 27, 1);
pub const NO_CUBE_WRAP: BitField = field(0, 28, 1);
/// 0 blends the texels, 1 takes the least and 2 the greatest.
pub const REDUCTION: BitField = field(0, 29, 2);
pub const SKIP_DEGAMMA: BitField = field(0, 31, 1);
pub const MIN_LOD: BitField = field(1, 0, 12);
pub const MAX_LOD: BitField = field(1, 12, 12);
/// Signed.
pub const LOD_BIAS: BitField = field(2, 0, 14);
/// The low bit is set for linear, and the high one for anisotropic.
pub const MAG_FILTER: BitField = field(2, 20, 2);
pub const MIN_FILTER: BitField = field(2, 22, 2);
/// These two are 0 for none, 1 for point and 2 for linear.
pub const Z_FILTER: BitField = field(2, 24, 2);
pub const MIP_FILTER: BitField = field(2, 26, 2);
/// Transparent black, opaque black, white, or from a table.
pub const BORDER: BitField = field(3, 30, 2);
