//! The exactly rounded operations, in every rounding mode, with denormals kept and flushed.

use rustc_apfloat::ieee::{Double, Half, Quad, Single};
use rustc_apfloat::{Float as Oracle, FloatConvert, Round};

use super::{FORMATS, assert_same, evaluate, hard_rows, singles, to_host, with_oracle};
use crate::amd::launch::{self, Mode};
use crate::ir::float::{Float, Floats, Format, Rounding};

const COUNT: usize = 20_000;

const ROUNDINGS: [(launch::Rounding, Rounding, Round); 4] = [
    (launch::Rounding::NearestEven, Rounding::NEAREST_EVEN, Round::NearestTiesToEven),
    (launch::Rounding::Up, Rounding::UP, Round::TowardPositive),
    (launch::Rounding::Down, Rounding::DOWN, Round::TowardNegative),
    (launch::Rounding::TowardZero, Rounding::TOWARD_ZERO, Round::TowardZero),
];

/// Every rounding, with denormals kept and flushed.
fn modes() -> impl Iterator<Item = (Mode, Round)> {
    ROUNDINGS.into_iter().flat_map(|(rounding, _, round)| {
        [3, 0].map(|kept| {
            (
                Mode {
                    round32: rounding,
                    round64: rounding,
                    denorm32: kept,
                    denorm64: kept,
                    ..Mode::default()
                },
                round,
            )
        })
    })
}

fn source<T: Oracle>(bits: u64, mode: Mode) -> T {
    let x = T::from_bits(bits.into());
    if mode.denorm32 == 0 && x.is_denormal() { T::ZERO.copy_sign(x) } else { x }
}

/// Flushes a result that, rounded with no bound on the exponent, is below the least normal.
/// `doubled` is twice the exact result, rounded: at that edge it is normal.
fn result<T: Oracle>(rounded: T, doubled: impl Fn() -> T, mode: Mode) -> u64 {
    let least = T::smallest_normalized();
    let is_tiny = rounded.is_denormal() || (rounded.abs() == least && doubled().abs() < least.scalbn(1));
    (if mode.denorm32 == 0 && is_tiny { T::ZERO.copy_sign(rounded) } else { rounded }).to_bits() as u64
}

fn check<const N: usize>(
    format: Format,
    rows: &[[u64; N]],
    ours: impl Fn(Floats, [Float; N]) -> Float,
    expected: impl Fn([u64; N], Mode, Round) -> u64,
) {
    let result_format = std::cell::Cell::new(format);
    for (mode, round) in modes() {
        let results = evaluate(format, mode, rows, |f, sources| {
            let result = ours(f, sources);
            result_format.set(result.format);
            result.words()
        });
        for (row, actual) in rows.iter().zip(results) {
            assert_same(result_format.get(), actual, expected(*row, mode, round), (row, mode));
        }
    }
}

#[test]
fn sums_are_rounded_once() {
    fn sum<T: Oracle>(row: [u64; 2], mode: Mode, round: Round) -> u64 {
        let [x, y] = row.map(|bits| source::<T>(bits, mode));
        let sum = x.add_r(y, round).value;
        result(sum, || sum.scalbn(1), mode)
    }
    for format in FORMATS {
        let expected = |row, mode, round| with_oracle!(format, sum(row, mode, round));
        check(format, &hard_rows(format, COUNT), |f, [x, y]| f.add(x, y), expected);
    }
}

/// Doubles whichever factor that cannot overflow.
fn doubled_factors<T: Oracle>(x: T, y: T) -> (T, T) {
    if x.abs() < y.abs() { (x.scalbn(1), y) } else { (x, y.scalbn(1)) }
}

#[test]
fn products_are_rounded_once() {
    fn product<T: Oracle>(row: [u64; 2], mode: Mode, round: Round) -> u64 {
        let [x, y] = row.map(|bits| source::<T>(bits, mode));
        let doubled = doubled_factors(x, y);
        result(x.mul_r(y, round).value, || doubled.0.mul_r(doubled.1, round).value, mode)
    }
    for format in FORMATS {
        let expected = |row, mode, round| with_oracle!(format, product(row, mode, round));
        check(format, &hard_rows(format, COUNT), |f, [x, y]| f.mul(x, y), expected);
    }
}

#[test]
fn fused_products_are_rounded_once() {
    fn fused<T: Oracle>(row: [u64; 3], mode: Mode, round: Round) -> u64 {
        let [x, y, z] = row.map(|bits| source::<T>(bits, mode));
        let doubled = doubled_factors(x, y);
        result(
            x.mul_add_r(y, z, round).value,
            || doubled.0.mul_add_r(doubled.1, z.scalbn(1), round).value,
            mode,
        )
    }
    fn cancelling<T: Oracle>([x, y, z]: [u64; 3]) -> [u64; 3] {
        let product = (T::from_bits(x.into()) * T::from_bits(y.into())).value;
        [x, y, (-product).to_bits() as u64 ^ (z & 3)]
    }
    for format in FORMATS {
        let mut rows = hard_rows(format, COUNT);
        rows.iter_mut().step_by(4).for_each(|row| *row = with_oracle!(format, cancelling(*row)));
        let expected = |row, mode, round| with_oracle!(format, fused(row, mode, round));
        check(format, &rows, |f, [x, y, z]| f.fma(x, y, z), expected);
    }
}

fn converted<From: Oracle + FloatConvert<To>, To: Oracle>([x]: [u64; 1], mode: Mode, round: Round) -> u64 {
    let x = source::<From>(x, mode);
    result(x.convert_r(round, &mut false).value, || x.scalbn(1).convert_r(round, &mut false).value, mode)
}

#[test]
fn conversions_between_formats_are_rounded_once() {
    use Format::{F16, F32, F64};
    check(F16, &singles(F16, COUNT), |f, [x]| f.convert(F32, x), converted::<Half, Single>);
    check(F32, &singles(F32, COUNT), |f, [x]| f.convert(F16, x), converted::<Single, Half>);
    check(F32, &singles(F32, COUNT), |f, [x]| f.convert(F64, x), converted::<Single, Double>);
    check(F64, &singles(F64, 4 * COUNT), |f, [x]| f.convert(F32, x), converted::<Double, Single>);
}

#[test]
fn integers_are_rounded_once() {
    fn integer<T: Oracle>(x: i128, round: Round) -> u64 {
        T::from_i128_r(x, round).value.to_bits() as u64
    }
    let rows: Vec<[u64; 1]> =
        hard_rows(Format::F32, COUNT).into_iter().map(|[x, y]| [x >> (y % 32)]).collect();
    for format in FORMATS {
        let unsigned = |[x]: [u64; 1], _, round| with_oracle!(format, integer(x.into(), round));
        check(Format::F32, &rows, |f, [x]| f.convert_unsigned(format, x.top), unsigned);
        let signed = |[x]: [u64; 1], _, round| with_oracle!(format, integer((x as i32).into(), round));
        check(Format::F32, &rows, |f, [x]| f.convert_signed(format, x.top), signed);
    }
}

#[test]
fn scaling_is_rounded_once() {
    fn scaled<T: Oracle>(x: u64, scale: i32, mode: Mode, round: Round) -> u64 {
        let x = source::<T>(x, mode);
        result(x.scalbn_r(scale, round), || x.scalbn_r(scale.saturating_add(1), round), mode)
    }
    for format in FORMATS {
        for scale in [i32::MIN, -2 * format.bias() as i32, -11, -1, 1, format.bias() as i32, i32::MAX] {
            let expected = |[x]: [u64; 1], mode, round| with_oracle!(format, scaled(x, scale, mode, round));
            check(format, &hard_rows(format, COUNT / 10), |f, [x]| f.ldexp(x, scale as u32), expected);
        }
    }
}

#[test]
fn a_dot_product_is_rounded_once() {
    let sums = hard_rows::<1>(Format::F32, COUNT);
    let rows: Vec<[u64; 5]> = hard_rows(Format::F16, COUNT)
        .into_iter()
        .zip(sums)
        .map(|([a, b, c, d], [z])| [a, b, c, d, z])
        .collect();
    let results = evaluate(Format::F32, Mode::default(), &rows, |f, [a, b, c, d, z]| {
        let [a, b, c, d] = [a, b, c, d].map(|x| Float::from_top(Format::F16, x.top));
        f.dot2([a, c], [b, d], z).words()
    });
    let flushing = Mode { denorm32: 0, ..Mode::default() };
    for (row, actual) in rows.iter().zip(results) {
        let [a, b, c, d]: [Quad; 4] =
            [0, 1, 2, 3].map(|k| Half::from_bits(row[k].into()).convert(&mut false).value);
        let products = a.mul_add(b, (c * d).value).value;
        let z: Quad = source::<Single>(row[4], flushing).convert(&mut false).value;
        // Rounded to odd, the sum can be rounded again without harm.
        let sum = products.add_r(z, Round::TowardZero);
        let odd = u128::from(sum.status.contains(rustc_apfloat::Status::INEXACT));
        let expected: Single = Quad::from_bits(sum.value.to_bits() | odd).convert(&mut false).value;
        assert_same(Format::F32, actual, expected.to_bits() as u64, row);
    }
}

/// Checks a function of one float against the same function of the host's f64.
fn check_with_host(ours: impl Fn(Floats, Float) -> Float, host: impl Fn(f64) -> f64) {
    for format in FORMATS {
        let rows = singles(format, COUNT);
        for ([x], actual) in
            rows.iter().zip(evaluate(format, Mode::default(), &rows, |f, [x]| ours(f, x).words()))
        {
            let expected = host(to_host(format, *x));
            assert_same(Format::F64, to_host(format, actual).to_bits(), expected.to_bits(), (format, x));
        }
    }
}

const TO_WHOLE: [fn(f64) -> f64; 4] = [f64::round_ties_even, f64::ceil, f64::floor, f64::trunc];

#[test]
fn rounding_to_whole_numbers_is_the_hosts() {
    for ((_, rounding, _), host) in ROUNDINGS.into_iter().zip(TO_WHOLE) {
        check_with_host(|f, x| f.round_to_whole(x, rounding), host);
    }
}

#[test]
fn frexp_is_the_hosts() {
    check_with_host(|f, x| f.frexp(x).0, |x| libm::frexp(x).0);
    let exponent = |x: f64| if x.is_finite() { libm::frexp(x).1.into() } else { 0.0 };
    check_with_host(|f, x| f.convert_signed(x.format, f.frexp(x).1), exponent);
}

#[test]
fn a_fraction_stays_below_one() {
    fn fraction<T: Oracle>([x]: [u64; 1], mode: Mode, round: Round) -> u64 {
        let x = source::<T>(x, mode);
        let difference = x.sub_r(x.round_to_integral(Round::TowardNegative).value, round).value.abs();
        let one = T::from_u128(1).value;
        (if difference == one { one.next_down().value } else { difference }).to_bits() as u64
    }
    for format in FORMATS {
        let expected = |row, mode, round| with_oracle!(format, fraction(row, mode, round));
        check(format, &singles(format, COUNT), |f, [x]| f.fract(x), expected);
    }
}

#[test]
fn conversions_to_integers_saturate() {
    let half_up: fn(f64) -> f64 = |x| if x - x.floor() >= 0.5 { x.ceil() } else { x.floor() };
    let roundings = ROUNDINGS.map(|(_, rounding, _)| rounding).into_iter().zip(TO_WHOLE);
    for (rounding, host) in roundings.chain([(Rounding::HALF_UP, half_up)]) {
        for (least, greatest) in [(0, 255), (0, u32::MAX.into()), (i32::MIN.into(), i32::MAX.into())] {
            for format in FORMATS {
                let rows = hard_rows(format, COUNT / 4);
                let ours = |f: Floats, [x]: [Float; 1]| vec![f.to_integer(x, rounding, least..=greatest)];
                for ([x], actual) in rows.iter().zip(evaluate(format, Mode::default(), &rows, ours)) {
                    let expected = (host(to_host(format, *x)) as i64).clamp(least, greatest);
                    assert_eq!(actual as u32, expected as u32, "{format:?} {x:#x} {rounding:?}");
                }
            }
        }
    }
}

#[test]
fn normalized_integers_round_the_exact_product() {
    for format in [Format::F16, Format::F32] {
        for (least, greatest) in [(0, 65_535), (-32_767, 32_767)] {
            let rows = singles(format, COUNT);
            let ours = |f: Floats, [x]: [Float; 1]| {
                vec![f.to_normalized(x, Rounding::NEAREST_EVEN, least..=greatest)]
            };
            for ([x], actual) in rows.iter().zip(evaluate(format, Mode::default(), &rows, ours)) {
                let expected = (to_host(format, *x) * greatest as f64).round_ties_even() as i64;
                assert_eq!(actual as u32, expected.clamp(least, greatest) as u32, "{format:?} {x:#x}");
            }
        }
    }
}

#[test]
fn comparisons_and_extremes_are_the_hosts() {
    for format in FORMATS {
        let rows = hard_rows(format, COUNT);
        let mode = Mode { ieee: false, ..Mode::default() };
        let relations = evaluate(format, mode, &rows, |f, [x, y]| {
            let relation = f.compare(x, y);
            let bits = [relation.less, relation.equal, relation.greater, relation.unordered];
            vec![(0..4).fold(0.into(), |word, index| f.b.insert(word, bits[index as usize], index, 1))]
        });
        let least = evaluate(format, mode, &rows, |f, [x, y]| f.min(x, y).words());
        let greatest = evaluate(format, mode, &rows, |f, [x, y]| f.max(x, y).words());
        for (index, row) in rows.iter().enumerate() {
            let [x, y] = row.map(|bits| to_host(format, bits));
            assert_eq!(
                relations[index],
                x.partial_cmp(&y).map_or(8, |order| 1 << (order as i32 + 1)),
                "{row:x?}"
            );
            let mut numbers: Vec<u64> =
                row.iter().copied().filter(|&x| !to_host(format, x).is_nan()).collect();
            numbers.sort_by(|&x, &y| to_host(format, x).total_cmp(&to_host(format, y)));
            assert_eq!(least[index], *numbers.first().unwrap_or(&row[0]), "{row:x?}");
            assert_eq!(greatest[index], *numbers.last().unwrap_or(&row[0]), "{row:x?}");
        }
    }
}
