//! "Did you mean": the known name that is nearest to an unknown one.

/// Longer names are no slips of the hand, and would be slow to compare.
const LONGEST: usize = 100;

pub fn nearest<'a>(wanted: &str, known: impl IntoIterator<Item = &'a str>) -> Option<String> {
    let allowed = (wanted.len() / 3).min(3);
    let folded = wanted.to_ascii_lowercase();
    let near = |name: &&str| wanted.len() <= LONGEST && *name != wanted && name.len().abs_diff(wanted.len()) <= allowed;
    let distances =
        known.into_iter().filter(near).map(|name| (strsim::osa_distance(&folded, &name.to_ascii_lowercase()), name));
    distances.filter(|&(distance, _)| distance <= allowed).min().map(|(_, name)| name.to_owned())
}
