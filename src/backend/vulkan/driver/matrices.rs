//! The products of cooperative matrices that a device computes. Any other shape is invalid on it.

use std::ffi::{CStr, c_void};

use ash::vk;

use super::Instance;
use crate::spirv::{CooperativeMatrix, MatrixNeed, Scalar};

/// `VkCooperativeMatrixPropertiesKHR`. NVIDIA's structure for flexible sizes adds the last field.
#[repr(C)]
#[derive(Clone, Copy)]
struct Listed {
    structure_type: vk::StructureType,
    next: *mut c_void,
    product: Product,
    invocations: u32,
}

#[repr(C)]
#[derive(Clone, Copy, Debug, Default)]
struct Product {
    /// M, N and K.
    sizes: [u32; 3],
    /// Of A, B, C and the result.
    components: [i32; 4],
    saturates: vk::Bool32,
    scope: u32,
}

#[derive(Clone, Debug, Default)]
pub struct Products {
    exact: Vec<Product>,
    /// Any multiples of their sizes will do.
    flexible: Vec<Product>,
}

impl Products {
    pub fn query(instance: &Instance, physical: vk::PhysicalDevice, has: impl Fn(&str) -> bool) -> Products {
        let list = |is_there: bool, function: &CStr, structure_type: i32| {
            if is_there { list(instance, physical, function, structure_type) } else { Vec::new() }
        };
        Products {
            exact: list(
                has("VK_KHR_cooperative_matrix"),
                c"vkGetPhysicalDeviceCooperativeMatrixPropertiesKHR",
                vk::StructureType::COOPERATIVE_MATRIX_PROPERTIES_KHR.as_raw(),
            ),
            flexible: list(
                has("cooperativeMatrixFlexibleDimensions"),
                c"vkGetPhysicalDeviceCooperativeMatrixFlexibleDimensionsPropertiesNV",
                1_000_593_001,
            ),
        }
    }

    pub fn has(&self, need: &MatrixNeed) -> bool {
        self.exact.iter().any(|product| product.fits(need, |size, own| size == own))
            || self.flexible.iter().any(|product| product.fits(need, u32::is_multiple_of))
    }
}

impl Product {
    fn fits(&self, need: &MatrixNeed, size_fits: fn(u32, u32) -> bool) -> bool {
        let [m, n, k] = self.sizes;
        let fits_as = |operand: usize, matrix: &CooperativeMatrix, component: Scalar| {
            let (rows, columns) = [(m, k), (k, n), (m, n), (m, n)][operand];
            (size_fits(matrix.rows, rows) && size_fits(matrix.columns, columns))
                && (matrix.scope, component_type(component)) == (self.scope, self.components[operand])
        };
        match need {
            MatrixNeed::Product { matrices, saturates } => {
                *saturates == (self.saturates != vk::FALSE)
                    && matrices.iter().enumerate().all(|(operand, it)| fits_as(operand, it, it.component))
            }
            MatrixNeed::Type(matrix) => {
                // An integer type serves for either sign.
                let components = match matrix.component {
                    Scalar::Int { bits, .. } => [true, false].map(|signed| Scalar::Int { bits, signed }),
                    other => [other; 2],
                };
                let mut operands = (0..4).filter(|&operand: &usize| operand.min(2) as u32 == matrix.role);
                operands
                    .any(|operand| components.iter().any(|&component| fits_as(operand, matrix, component)))
            }
        }
    }
}

/// Its `VkComponentTypeKHR`.
fn component_type(scalar: Scalar) -> i32 {
    match scalar {
        Scalar::Float { bits } => bits.ilog2() as i32 - 4,
        Scalar::Int { bits, signed } => bits.ilog2() as i32 + if signed { 0 } else { 4 },
        Scalar::Bfloat16 => 1_000_141_000,
        Scalar::Float8 { exponent_bits: 4 } => 1_000_491_002,
        Scalar::Float8 { .. } => 1_000_491_003,
        Scalar::Bool => -1,
    }
}

fn list(
    instance: &Instance,
    physical: vk::PhysicalDevice,
    function: &CStr,
    structure_type: i32,
) -> Vec<Product> {
    type Query = unsafe extern "system" fn(vk::PhysicalDevice, *mut u32, *mut Listed) -> vk::Result;
    let Some(function) = instance.function(function) else { return Vec::new() };
    let structure_type = vk::StructureType::from_raw(structure_type);
    let empty =
        Listed { structure_type, next: std::ptr::null_mut(), product: Product::default(), invocations: 0 };
    // SAFETY: the device has the function's extension, both functions have this signature, and both
    // of their structures have the size of `Listed`.
    unsafe {
        let (query, mut count) = (std::mem::transmute::<unsafe extern "system" fn(), Query>(function), 0);
        _ = query(physical, &mut count, std::ptr::null_mut());
        let mut listed = vec![empty; count as usize];
        _ = query(physical, &mut count, listed.as_mut_ptr());
        listed.iter().take(count as usize).map(|it| it.product).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_matrix_must_be_an_operand_of_a_listed_product() {
        assert_eq!(size_of::<Listed>(), size_of::<vk::CooperativeMatrixPropertiesKHR>());
        let (half, single) = (Scalar::Float { bits: 16 }, Scalar::Float { bits: 32 });
        let [narrow, wide] =
            [vk::ComponentTypeKHR::FLOAT16, vk::ComponentTypeKHR::FLOAT32].map(|it| it.as_raw());
        let listed = vec![Product {
            sizes: [16, 8, 32],
            components: [narrow, narrow, wide, wide],
            saturates: 0,
            scope: 3,
        }];
        let matrix =
            |component, rows, columns, role| CooperativeMatrix { component, rows, columns, scope: 3, role };
        let [a, b, c] = [matrix(half, 16, 32, 0), matrix(half, 32, 8, 1), matrix(single, 16, 8, 2)];
        let exact = Products { exact: listed.clone(), flexible: Vec::new() };
        assert!([a, b, c].iter().all(|&own| exact.has(&MatrixNeed::Type(own))));
        assert!(exact.has(&MatrixNeed::Product { matrices: [a, b, c, c], saturates: false }));
        assert!(!exact.has(&MatrixNeed::Product { matrices: [a, b, c, c], saturates: true }));
        assert!(!exact.has(&MatrixNeed::Type(matrix(half, 16, 8, 2))));
        let larger = MatrixNeed::Type(matrix(single, 32, 8, 2));
        assert!(!exact.has(&larger) && Products { exact: Vec::new(), flexible: listed }.has(&larger));
        assert_eq!(
            component_type(Scalar::Int { bits: 8, signed: false }),
            vk::ComponentTypeKHR::UINT8.as_raw()
        );
    }
}
