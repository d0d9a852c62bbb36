//! "Did you mean": the known name that is nearest to an unknown one.

/// Longer names are no slips of the hand, and would be slow to compare.
const LONGEST: usize = 100;

pub fn nearest<'a>(wanted: &str, known: impl IntoIterator<Item = &'a str>) -> Option<String> {
    let allowed = (wanted.len() / 3).min(3);
    let letters = |name: &str| name.bytes().fold(0u32, |set, byte| set | 1 << (byte % 32));
    let wanted_letters = letters(wanted);
    // Each edit changes the length by one at most, and the set of letters by two.
    let may_be_near = |name: &&str| {
        name.len().abs_diff(wanted.len()) <= allowed
            && (letters(name) ^ wanted_letters).count_ones() as usize <= 2 * allowed
    };
    let distance = |name: &str| if name.eq_ignore_ascii_case(wanted) { 0 } else { strsim::osa_distance(wanted, name) };
    let others = known.into_iter().filter(|&name| wanted.len() <= LONGEST && name != wanted).filter(may_be_near);
    let (distance, name) = others.map(|name| (distance(name), name)).min()?;
    (distance <= allowed).then(|| name.to_owned())
}
