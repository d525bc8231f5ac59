//! The shader that fills a multisampled image, or reads one back. No command of Vulkan copies samples.

use rspirv::binary::Assemble;
use rspirv::dr::{Builder, Error, Operand};
use rspirv::spirv::{
    AddressingModel, BuiltIn, Capability, Decoration, Dim, ExecutionMode, ExecutionModel, FunctionControl,
    ImageFormat, ImageOperands, MemoryModel, StorageClass,
};

/// Binding 0 is an array of plain images, which have each texel's samples side by side. Binding 1 is
/// the multisampled array. Both hold unsigned texels of this size, and one group copies one sample.
pub fn sample_copy(texel_bytes: usize, samples: u32, fills: bool) -> Vec<u32> {
    let format = match texel_bytes {
        1 => ImageFormat::R8ui,
        2 => ImageFormat::R16ui,
        4 => ImageFormat::R32ui,
        8 => ImageFormat::Rg32ui,
        _ => ImageFormat::Rgba32ui,
    };
    build(format, samples, fills).expect("every instruction is in a block")
}

fn build(format: ImageFormat, samples: u32, fills: bool) -> Result<Vec<u32>, Error> {
    use Capability::{ImageMSArray, Shader, StorageImageExtendedFormats, StorageImageMultisample};
    let mut spirv = Builder::new();
    spirv.set_version(1, 0);
    for capability in [Shader, StorageImageMultisample, ImageMSArray, StorageImageExtendedFormats] {
        spirv.capability(capability);
    }
    spirv.memory_model(AddressingModel::Logical, MemoryModel::GLSL450);
    let (void, word) = (spirv.type_void(), spirv.type_int(32, 0));
    let (position, texel) = (spirv.type_vector(word, 3), spirv.type_vector(word, 4));
    let samples = spirv.constant_bit32(word, samples);
    let to_position = spirv.type_pointer(None, StorageClass::Input, position);
    let group = spirv.variable(to_position, None, StorageClass::Input, None);
    spirv.decorate(group, Decoration::BuiltIn, [Operand::BuiltIn(BuiltIn::WorkgroupId)]);
    let [plain, multisampled] = [0, 1].map(|binding| {
        let ty = spirv.type_image(word, Dim::Dim2D, 0, 1, binding, 2, format, None);
        let pointer = spirv.type_pointer(None, StorageClass::UniformConstant, ty);
        let variable = spirv.variable(pointer, None, StorageClass::UniformConstant, None);
        spirv.decorate(variable, Decoration::DescriptorSet, [Operand::LiteralBit32(0)]);
        spirv.decorate(variable, Decoration::Binding, [Operand::LiteralBit32(binding)]);
        (ty, variable)
    });

    let signature = spirv.type_function(void, []);
    let main = spirv.begin_function(void, None, FunctionControl::NONE, signature)?;
    spirv.begin_block(None)?;
    let in_plain = spirv.load(position, None, group, None, [])?;
    let column = spirv.composite_extract(word, None, in_plain, [0])?;
    let (x, sample) = (spirv.u_div(word, None, column, samples)?, spirv.u_mod(word, None, column, samples)?);
    let in_multisampled = spirv.composite_insert(position, None, x, in_plain, [0])?;
    let mut side = |(ty, variable), at, sample: Option<u32>| {
        let image = spirv.load(ty, None, variable, None, [])?;
        Ok::<_, Error>((image, at, sample.map(|_| ImageOperands::SAMPLE), sample.map(Operand::IdRef)))
    };
    let (plain, multisampled) =
        (side(plain, in_plain, None)?, side(multisampled, in_multisampled, Some(sample))?);
    let (from, to) = if fills { (plain, multisampled) } else { (multisampled, plain) };
    let value = spirv.image_read(texel, None, from.0, from.1, from.2, from.3)?;
    spirv.image_write(to.0, to.1, value, to.2, to.3)?;
    spirv.ret()?;
    spirv.end_function()?;
    spirv.entry_point(ExecutionModel::GLCompute, main, "main", [group]);
    spirv.execution_mode(main, ExecutionMode::LocalSize, [1, 1, 1]);
    Ok(spirv.module().assemble())
}
