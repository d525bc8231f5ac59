//! Values as pixels of eight bits a channel, to look at.

use crate::num::ScalarType;

/// The values of a type that show as black and as white.
#[derive(Clone, Copy)]
pub struct Shades {
    scalar: ScalarType,
    black: f64,
    white: f64,
}

impl Shades {
    pub fn up_to(scalar: ScalarType, white: f64) -> Shades {
        Shades { scalar, black: 0.0, white }
    }

    /// Far enough apart to show this value too, if it is finite.
    pub fn including(self, value: i128) -> Shades {
        let number = Some(self.number(value)).filter(|number| number.is_finite()).unwrap_or(self.black);
        Shades { black: self.black.min(number), white: self.white.max(number), ..self }
    }

    /// RGBA, from values and their places in that order. The only channel of an element shows as grey.
    pub fn pixel(self, channels: usize, values: impl Iterator<Item = (usize, i128)>) -> [u8; 4] {
        let mut pixel = [0, 0, 0, u8::MAX];
        for (place, value) in values {
            let shade = (self.number(value) - self.black) / (self.white - self.black) * 255.0;
            pixel[if channels == 1 { 0..3 } else { place..place + 1 }].fill(shade.round() as u8);
        }
        pixel
    }

    fn number(self, value: i128) -> f64 {
        self.scalar.float().map_or(value as f64, |float| float.value(value as u64))
    }
}
