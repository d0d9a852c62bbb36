//! The ranges of results. An int that is known to be small needs no test before it is tagged.

use hauki_interp::isa::Operator;

use crate::ssa::{ANY_INT, Range};

/// What `a op b` can be.
pub(super) fn range_of(operator: Operator, a: Range, b: Range) -> Range {
    let corners = |apply: fn(i64, i64) -> Option<i64>| {
        let all = [apply(a.0, b.0)?, apply(a.0, b.1)?, apply(a.1, b.0)?, apply(a.1, b.1)?];
        Some((all.into_iter().min()?, all.into_iter().max()?))
    };
    let magnitude = |range: Range| Some(range.0.checked_abs()?.max(range.1.checked_abs()?));
    let signed = |limit: i64| (if a.0 < 0 { -limit } else { 0 }, limit);
    let range = match operator {
        Operator::Add => corners(i64::checked_add),
        Operator::Sub => corners(i64::checked_sub),
        Operator::Mul => corners(i64::checked_mul),
        Operator::Div if b.0 > 0 => corners(i64::checked_div),
        Operator::Div => magnitude(a).map(|limit| (-limit, limit)),
        Operator::Mod => magnitude(b).map(|divisor| signed((divisor - 1).max(0))),
        Operator::And if a.0 >= 0 || b.0 >= 0 => {
            [a, b].into_iter().filter(|each| each.0 >= 0).map(|each| (0, each.1)).min()
        }
        Operator::And | Operator::Or | Operator::Xor => (magnitude(a).zip(magnitude(b)))
            .and_then(|(a, b)| i64::try_from((a.max(b) as u64 + 1).next_power_of_two()).ok())
            .map(|limit| (if a.0 < 0 || b.0 < 0 { -limit } else { 0 }, limit - 1)),
        Operator::Shl if b.0 >= 0 && b.1 < 63 => corners(|a, b| a.checked_mul(1 << b)),
        Operator::Shr if b.0 >= 0 && b.1 < 64 => corners(|a, b| Some(a >> b)),
        Operator::Shr => Some((a.0.min(0), a.1.max(0))),
        _ => None,
    };
    range.unwrap_or(ANY_INT)
}

#[cfg(test)]
mod tests {
    use hauki_interp::native::int_operation;

    use super::*;
    use crate::random::Random;

    /// Three ints near powers of two, ascending.
    fn three(random: &mut Random) -> [i64; 3] {
        let mut ints = [(); 3].map(|()| {
            let power = 1i64 << [0, 1, 3, 5, 6, 28, 31, 32, 62, 63][random.below(10) as usize];
            (if random.below(2) == 0 { power } else { power.wrapping_neg() }).wrapping_add(random.below(5) as i64 - 2)
        });
        ints.sort_unstable();
        ints
    }

    #[test]
    fn every_result_is_within_the_range() {
        let mut random = Random::new(1);
        for _ in 0..20_000 {
            let (left, right) = (three(&mut random), three(&mut random));
            for &operator in Operator::ALL {
                let (low, high) = range_of(operator, (left[0], left[2]), (right[0], right[2]));
                for (a, b) in left.into_iter().flat_map(|a| right.map(|b| (a, b))) {
                    let result = int_operation(operator, a, b);
                    assert!(
                        result.is_none_or(|n| low <= n && n <= high),
                        "{a} {operator:?} {b} in {left:?}, {right:?}"
                    );
                }
            }
        }
    }
}
