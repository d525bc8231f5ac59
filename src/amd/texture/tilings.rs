//! The tilings that are the same on every chip, as AMD's addrlib computes them for gfx10.
//!
//! A tiled image is rows of tiles of 256 bytes, 4 KB or 64 KB. Each bit of a texel's offset in its tile is
//! one bit of a coordinate. A pattern names that coordinate for each bit from the lowest: in `..xxyyyx`,
//! for texels of four bytes, bits 2, 3 and 7 are those of x, and bits 4 to 6 those of y. The smaller tiles
//! use the start of the pattern.

pub const LINEAR: u32 = 0;

/// An image's address is a multiple of this, and so is a row of a linear one.
pub const ROW_BYTES: u64 = 256;

/// The low two bits of a tiling's number are this, or 1 for standard. Those above are 0 for 256 bytes, 1 for 4 KB
/// and 2 for 64 KB.
pub const DISPLAY: u32 = 2;

/// Each with its name in addrlib.
pub const TILINGS: [(&str, u32); 7] = [
    ("linear", LINEAR),
    ("256b_s", 1),
    ("256b_d", 2),
    ("4kb_s", 5),
    ("4kb_d", 6),
    ("64kb_s", 9),
    ("64kb_d", 10),
];

/// Standard, display, and standard in 3D; each for texels of 1, 2, 4, 8 and 16 bytes. The display pattern
/// for one byte has the lowest two bits of y the other way round.
pub const PATTERNS: [[&str; 5]; 3] = [
    ["xxxxyyyyyxyxyxyx", ".xxxyyyxyxyxyxyx", "..xxyyyxyxyxyxyx", "...xyyxxyxyxyxyx", "....yyxxyxyxyxyx"],
    ["xxxyyyxyyxyxyxyx", ".xxxyyyxyxyxyxyx", "..xxyyxyyxyxyxyx", "...xyxxyyxyxyxyx", "....xyxyyxyxyxyx"],
    ["xxzyzyxzyxzyxzyx", ".xzyzyxzyxzyxzyx", "..xyzyxzyxzyxzyx", "...xzyxzyxzyxzyx", "....zyxzyxzyxzyx"],
];
