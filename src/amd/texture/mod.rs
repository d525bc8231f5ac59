//! RDNA2's image descriptors (T#) and samplers (S#): their fields, formats and tilings, as plain facts.
//!
//! The image instructions read descriptors by these, and formulas build them.

pub mod build;
pub mod fields;
pub mod formats;
pub mod tilings;

/// A descriptor's [`fields::KIND`]. Anything below the first is a null descriptor.
pub mod kind {
    pub const D1: u32 = 8;
    pub const D2: u32 = 9;
    pub const D3: u32 = 10;
    pub const CUBE: u32 = 11;
    pub const D1_ARRAY: u32 = 12;
    pub const D2_ARRAY: u32 = 13;
    pub const MULTISAMPLED: u32 = 14;

    pub const NAMED: [(&str, u32); 6] =
        [("1d", D1), ("2d", D2), ("3d", D3), ("cube", CUBE), ("1d_array", D1_ARRAY), ("2d_array", D2_ARRAY)];
}

/// What a descriptor can ask for that is not modelled.
///
/// A descriptor is data, so this shows only while a wave runs. The instruction then reads from the address
/// that stands for the reason, and that fault stops the wave on any back end.
#[derive(Clone, Copy)]
pub enum Unmodelled {
    Multisampled = 1,
    Format,
    Tiling,
    TilingOfShape,
    Metadata,
    CornerSamples,
    StoredFormat,
    AtomicSize,
    Anisotropy,
    BorderTable,
}

impl Unmodelled {
    /// The high word of the addresses. The low word is the variant.
    pub const ADDRESS_HIGH: u32 = 0x4_0000;

    /// In the order of the variants.
    const REASONS: [&str; 10] = [
        "multisampled images are not modelled",
        "the image's format is compressed, or another that is not modelled",
        "the image's tiling depends on the chip's pipes, as the `_X` and `_T` modes do, and is not modelled",
        "that tiling does not exist for a 3D image, or for texels of 12 bytes",
        "the image has colour or depth compression on, which is not modelled",
        "corner sampling is not modelled",
        "stores in an sRGB or shared-exponent format are not modelled",
        "an atomic needs texels of its own size",
        "anisotropic filtering is not modelled",
        "the table of border colours is not modelled",
    ];

    pub fn reason_at(address: u64) -> Option<&'static str> {
        let index = address.checked_sub((u64::from(Unmodelled::ADDRESS_HIGH) << 32) + 1)?;
        Unmodelled::REASONS.get(usize::try_from(index).ok()?).copied()
    }
}
