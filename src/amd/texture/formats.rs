//! The formats that images have beyond those of buffers, by their numbers in AMD's PAL.

use std::ops::RangeInclusive;

pub const SRGB: RangeInclusive<u32> = 128..=130;
/// Three significands of nine bits, and above them an exponent of five.
pub const SHARED_EXPONENT: u32 = 132;
/// A depth that a comparison's reference is clamped for, as for `UNORM`.
pub const FLOAT_CLAMP: u32 = 140;

/// Each with the widths of its components, highest first, and the kind of number that they are read as.
pub const IMAGE_FORMATS: [(u32, &str, &str); 10] = [
    (128, "8", "UNORM"),
    (129, "8_8", "UNORM"),
    (130, "8_8_8_8", "UNORM"),
    (SHARED_EXPONENT, "5_9_9_9", "USCALED"),
    (133, "5_6_5", "UNORM"),
    (134, "1_5_5_5", "UNORM"),
    (135, "5_5_5_1", "UNORM"),
    (136, "4_4_4_4", "UNORM"),
    (137, "4_4", "UNORM"),
    (FLOAT_CLAMP, "32", "FLOAT"),
];
