//! `T.max`, `T.spirv` and the other fields of a type.

use super::access::no_field;
use super::{Compiled, Value};
use crate::formula::{Term, Ty, Type};
use crate::num::ScalarType::{self, *};
use crate::syntax::ast::Name;

pub const TYPE_FACTS: &[&str] = &[
    "min",
    "max",
    "bits",
    "bytes",
    "is_float",
    "is_signed",
    "unsigned",
    "inf",
    "nan",
    "denorm_min",
    "min_normal",
    "epsilon",
    "spirv",
    "glsl",
    "hlsl",
    "wgsl",
];

pub fn fact(ty: &Type, field: &Name) -> Compiled<Value> {
    let fact = |name: &str| match ty {
        _ if name == "bytes" => Some(Term::int(ty.bytes()).into()),
        Type::Scalar(scalar) => scalar_fact(*scalar, name),
        _ => None,
    };
    fact(&field.text).ok_or_else(|| {
        let known: Vec<_> = TYPE_FACTS.iter().copied().filter(|name| fact(name).is_some()).collect();
        no_field(&ty.to_string(), field, &known)
    })
}

fn scalar_fact(ty: ScalarType, name: &str) -> Option<Value> {
    let typed = |value: i128| Term::constant(Ty::Typed(ty), value).into();
    let text = |text: &str| Value::Text(text.into());
    Some(match (name, ty.float()) {
        ("bits", _) => Term::int(ty.bits()).into(),
        ("is_float", _) => Term::bool(ty.is_float()).into(),
        ("is_signed", _) => Term::bool(ty.is_float() || ty.is_signed_integer()).into(),
        ("unsigned", _) => Value::Type(Type::Scalar(ty.unsigned())),
        ("spirv", Some(_)) if ty == Bf16 => text("OpTypeFloat 16 BFloat16KHR"),
        ("spirv", _) if ty == F8e4m3 => text("OpTypeFloat 8 Float8E4M3EXT"),
        ("spirv", _) if ty == F8e5m2 => text("OpTypeFloat 8 Float8E5M2EXT"),
        ("spirv", Some(_)) => text(&format!("OpTypeFloat {}", ty.bits())),
        ("spirv", None) => text(&format!("OpTypeInt {} {}", ty.bits(), u8::from(ty.is_signed_integer()))),
        ("hlsl", _) if ty.bits() == 8 || ty == Bf16 => return None,
        ("glsl" | "hlsl", _) => text(&c_name(ty)),
        ("wgsl", _) if matches!(ty, U32 | I32 | U64 | I64 | F16 | F32 | F64) => text(ty.name()),
        ("min", None) => typed(ty.range().0),
        ("max", None) => typed(ty.range().1),
        (_, None) => return None,
        (_, Some(float)) => typed(i128::from(match name {
            "min" => float.max() | float.sign(),
            "max" => float.max(),
            "inf" if float.has_infinity() => float.infinity(),
            "nan" => float.nan(),
            "denorm_min" => 1,
            "min_normal" => float.min_normal(),
            "epsilon" => float.ulp(float.round(1.0)),
            _ => return None,
        })),
    })
}

fn c_name(ty: ScalarType) -> String {
    match ty {
        U32 => "uint".into(),
        I32 => "int".into(),
        F8e4m3 => "floate4m3_t".into(),
        F8e5m2 => "floate5m2_t".into(),
        F16 => "float16_t".into(),
        Bf16 => "bfloat16_t".into(),
        F32 => "float".into(),
        F64 => "double".into(),
        U8 | U16 | U64 => format!("uint{}_t", ty.bits()),
        I8 | I16 | I64 => format!("int{}_t", ty.bits()),
    }
}
