//! Numbers in English words.

const UNITS: [(&str, &str); 19] = [
    ("one", "first"),
    ("two", "second"),
    ("three", "third"),
    ("four", "fourth"),
    ("five", "fifth"),
    ("six", "sixth"),
    ("seven", "seventh"),
    ("eight", "eighth"),
    ("nine", "ninth"),
    ("ten", "tenth"),
    ("eleven", "eleventh"),
    ("twelve", "twelfth"),
    ("thirteen", "thirteenth"),
    ("fourteen", "fourteenth"),
    ("fifteen", "fifteenth"),
    ("sixteen", "sixteenth"),
    ("seventeen", "seventeenth"),
    ("eighteen", "eighteenth"),
    ("nineteen", "nineteenth"),
];

/// From twenty on, without the `y` or `ieth`.
const TENS: [&str; 8] = ["twent", "thirt", "fort", "fift", "sixt", "sevent", "eight", "ninet"];

/// From `one` to `ninetynine`. Ordinals are negative.
pub fn spelt(word: &str) -> Option<i64> {
    let small = |word| {
        let ((cardinal, _), n) =
            UNITS.iter().zip(1..).find(|((cardinal, ordinal), _)| [*cardinal, *ordinal].contains(&word))?;
        Some(if *cardinal == word { n } else { -n })
    };
    small(word).or_else(|| {
        let (rest, tens) = TENS.iter().zip(2..).find_map(|(stem, n)| Some((word.strip_prefix(stem)?, n * 10)))?;
        match rest {
            "y" => Some(tens),
            "ieth" => Some(-tens),
            _ => small(rest.strip_prefix('y')?).filter(|n: &i64| n.abs() < 10).map(|n| n + n.signum() * tens),
        }
    })
}

/// `first` to `ninth`, and such as `12th`, but not `2th`.
pub fn ordinal(word: &str) -> Option<u32> {
    let (digits, suffix) = word.split_at(word.find(|c: char| !c.is_ascii_digit())?);
    let Ok(n) = digits.parse::<u32>() else {
        return UNITS.iter().zip(1..10).find_map(|((_, ordinal), n)| (*ordinal == word).then_some(n));
    };
    let expected = match (n / 10 % 10, n % 10) {
        (1, _) => "th",
        (_, 1) => "st",
        (_, 2) => "nd",
        (_, 3) => "rd",
        _ => "th",
    };
    (suffix == expected).then_some(n)
}
