//! A radix sort that needs no second copy of its values.
//!
//! A long slice is split in place by the highest bits that differ, until its parts fit the cache. Each
//! part is then sorted from its lowest bits up, through a small spare buffer.

const DIGIT_BITS: u32 = 8;
const DIGITS: usize = 1 << DIGIT_BITS;
/// Fewer values are sorted sooner by comparing them.
const FEW: usize = 512;
const IN_CACHE: usize = 1 << 16;

/// Values with one key may end in any order.
pub fn sort_by_key<T: Copy>(values: &mut [T], key: impl Fn(T) -> u64 + Copy) {
    sort(values, key, &mut Vec::new());
}

fn sort<T: Copy>(values: &mut [T], key: impl Fn(T) -> u64 + Copy, spare: &mut Vec<T>) {
    if values.len() < FEW {
        return values.sort_unstable_by_key(|&value| key(value));
    }
    if values.is_sorted_by_key(|&value| key(value)) {
        return;
    }
    let first = key(values[0]);
    let differing = values.iter().fold(0, |bits, &value| bits | key(value) ^ first);
    let (lowest, end) = (differing.trailing_zeros(), u64::BITS - differing.leading_zeros());
    let digit_at = |shift: u32| move |value: T| (key(value) >> shift) as usize % DIGITS;
    if values.len() > IN_CACHE {
        let mut start = 0;
        for end in split_in_place(values, digit_at(end.saturating_sub(DIGIT_BITS))) {
            sort(&mut values[std::mem::replace(&mut start, end)..end], key, spare);
        }
        return;
    }
    spare.resize(values.len(), values[0]);
    for digit in (lowest..end).step_by(DIGIT_BITS as usize).map(digit_at) {
        let (mut next, _) = places(values, digit);
        for &value in &*values {
            let place = &mut next[digit(value)];
            spare[*place] = value;
            *place += 1;
        }
        values.copy_from_slice(spare);
    }
}

/// Where the values with each digit start and end, once they are in order.
fn places<T: Copy>(values: &[T], digit: impl Fn(T) -> usize) -> ([usize; DIGITS], [usize; DIGITS]) {
    let (mut starts, mut ends, mut total) = ([0; DIGITS], [0; DIGITS], 0);
    values.iter().for_each(|&value| ends[digit(value)] += 1);
    for (start, end) in starts.iter_mut().zip(&mut ends) {
        *start = total;
        total += *end;
        *end = total;
    }
    (starts, ends)
}

/// Orders the values by one digit, and gives where those with each end.
///
/// Each swap puts one value in its place. The one that it brings back waits for the next round, so that
/// no swap depends on the one before it (as in Skarupke's ska_sort).
fn split_in_place<T: Copy>(values: &mut [T], digit: impl Fn(T) -> usize + Copy) -> [usize; DIGITS] {
    let (mut next, ends) = places(values, digit);
    while next != ends {
        for own in 0..DIGITS {
            for unplaced in next[own]..ends[own] {
                let place = &mut next[digit(values[unplaced])];
                values.swap(unplaced, *place);
                *place += 1;
            }
        }
    }
    ends
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::base::mix::mix;

    #[test]
    fn it_sorts_as_comparing_does() {
        let spreads: [fn(u64) -> u64; 5] = [
            |n| n,
            |n| n % 3,
            |n| n >> 40 << 13,
            |n| n >> (n % 64),
            |n| u64::from(n % 1000 == 0) << 63 | n >> 45,
        ];
        for (len, spread) in [0, FEW, IN_CACHE + 5000].into_iter().flat_map(|len| spreads.map(|it| (len, it)))
        {
            let mut values = Vec::from_iter((0..len as u64).map(|n| spread(mix(7, n))));
            let mut expected = values.clone();
            expected.sort_by(|a, b| b.cmp(a));
            sort_by_key(&mut values, |value| !value);
            assert!(values == expected, "{len} values");
        }
    }
}
