//! The fields of `draw` that say what it draws into.

use super::Buffers;
use super::fields::Fields;
use crate::base::diag::Diagnostic;
use crate::exec::{Bound, Framebuffer, Numeric, RenderTarget};
use crate::formula::compile::Compiled;

/// `declared` are the targets unless the draw names others.
pub fn read(fields: &mut Fields, buffers: &Buffers, declared: &[Bound]) -> Compiled<Framebuffer> {
    let bounds = match fields.take("targets") {
        Some(field) => field
            .items()?
            .iter()
            .map(|item| Ok(buffers.bound(fields.compiler, item)?.0))
            .collect::<Compiled<_>>()?,
        None => declared.to_vec(),
    };
    let samples = fields.count("samples")?.unwrap_or(1);
    if !samples.is_power_of_two() || samples > 32 {
        return Err(Diagnostic::new("`samples` is a power of two up to 32"));
    }
    let mut framebuffer =
        Framebuffer { size: [0; 2], samples, colours: Vec::new(), depth: None, stencil: None };
    for bound in bounds {
        let refuse = |why: &str| Diagnostic::new(format!("the target `{}` {why}", buffers.name(&bound)));
        let texels = bound
            .texels
            .as_ref()
            .ok_or_else(|| refuse("has no format").with_help("declare it with `target` or `image`"))?;
        let (format, size) = match texels.shape[..] {
            [height, width] => (texels.format, [width as u32, height as u32]),
            [height, width, 1] if texels.format.channels == 1 => {
                (texels.format, [width as u32, height as u32])
            }
            _ => return Err(refuse("needs the shape [height][width], before its channels")),
        };
        if framebuffer.targets().next().is_some() && framebuffer.size != size {
            let [width, height] = framebuffer.size;
            return Err(refuse(&format!(
                "differs in size from the first, which has {width} x {height} pixels"
            )));
        }
        if framebuffer.targets().any(|other| other.bound.overlaps(&bound)) {
            return Err(refuse("is named twice"));
        }
        framebuffer.size = size;
        let target = RenderTarget { bound: bound.clone(), format, clear: None };
        let earlier = match (format.is_depth(), format.is_stencil()) {
            (true, _) => framebuffer.depth.replace(target),
            (_, true) => framebuffer.stencil.replace(target),
            _ => {
                framebuffer.colours.push(target);
                None
            }
        };
        if earlier.is_some() {
            return Err(refuse("is the second of its kind")
                .with_help("choose among them with `draw {targets: [...]}`"));
        }
    }
    if framebuffer.targets().next().is_none() {
        let help = "declare one, as in `target pixels: u8[4][4][4] format rgba8_unorm`";
        return Err(Diagnostic::new("a draw needs a target").with_help(help));
    }
    clears(fields, &mut framebuffer)?;
    Ok(framebuffer)
}

fn clears(fields: &mut Fields, framebuffer: &mut Framebuffer) -> Compiled<()> {
    let kinds = [
        ("clear", fields.reals("clear")?, &mut framebuffer.colours[..]),
        (
            "clear_depth",
            fields.real("clear_depth")?.map(|depth| [depth; 4]),
            framebuffer.depth.as_mut_slice(),
        ),
        (
            "clear_stencil",
            fields.whole("clear_stencil", 0..=255)?.map(|value| [value as f64; 4]),
            framebuffer.stencil.as_mut_slice(),
        ),
    ];
    for (name, clear, targets) in kinds {
        if clear.is_some() && targets.is_empty() {
            return Err(Diagnostic::new(format!("the draw has no target for `{name}`")));
        }
        for target in targets {
            let is_whole = matches!(target.format.numeric, Numeric::Uint | Numeric::Sint);
            let fits = |&value: &f64| {
                let (least, most) = target.format.scalar().range();
                value.fract() == 0.0 && (least..=most).contains(&(value as i128))
            };
            let channels = if target.format.is_packed() { 4 } else { target.format.channels };
            if is_whole && !clear.iter().flatten().take(channels).all(fits) {
                return Err(Diagnostic::new(format!(
                    "`{name}` needs integers that {} can take",
                    target.format.name
                )));
            }
            if clear.is_none() && framebuffer.samples > 1 {
                return Err(Diagnostic::new(format!("a draw with `samples` needs `{name}`"))
                    .with_help("its samples cannot start from a buffer"));
            }
            target.clear = clear;
        }
    }
    Ok(())
}
