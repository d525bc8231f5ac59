//! The positions that a statement ranges over.

/// Its axes, outermost first.
#[derive(Clone, Debug, Default)]
pub struct Domain {
    pub axes: Vec<Axis>,
}

#[derive(Clone, Debug)]
pub struct Axis {
    pub id: usize,
    /// Empty for a dimension of a whole array.
    pub name: String,
    pub extent: u64,
}

impl Axis {
    pub const LANE: usize = 0;
}

impl Domain {
    pub fn size(&self) -> u64 {
        self.axes.iter().fold(1, |size, axis| size.saturating_mul(axis.extent))
    }

    /// Each axis, innermost first, with the distance between two of its steps.
    pub fn strides(&self) -> impl Iterator<Item = (&Axis, u64)> {
        self.axes.iter().rev().scan(1u64, |stride, axis| {
            Some((axis, std::mem::replace(stride, stride.saturating_mul(axis.extent.max(1)))))
        })
    }

    /// Such as `lane 3, k=2`. The dimensions of a whole array count together, as `i` does.
    pub fn describe(&self, position: u64) -> String {
        let mut parts = Vec::new();
        let mut flat = None;
        for (axis, stride) in self.strides() {
            let index = position / stride % axis.extent.max(1);
            match axis.name.as_str() {
                "" => flat = Some(flat.unwrap_or(0) + index * stride),
                "lane" | "wave" => parts.insert(0, format!("{} {index}", axis.name)),
                name => parts.insert(0, format!("{name}={index}")),
            }
        }
        parts.extend(flat.map(|index| format!("i={index}")));
        parts.join(", ")
    }
}
