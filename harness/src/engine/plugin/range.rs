//! Ranges of versions, as npm writes them.

type Version = [u64; 3];

/// Says whether the range is `>=` and one full version, as `minHostVersion` must be.
pub fn is_floor(range: &str) -> bool {
    range.trim().strip_prefix(">=").and_then(read).is_some_and(|(_, given, _)| given == 3)
}

/// Says whether a version satisfies `compat.pluginApi`, read as the host does: comparisons
/// separated by spaces, which must all hold. `is_loose` allows a year alone, or with a wildcard. Returns
/// `None` if the host cannot read the range.
pub fn satisfies_plugin_api(range: &str, version: &str, is_loose: bool) -> Option<bool> {
    let (version, ..) = read(version)?;
    let words: Vec<&str> = range.split_whitespace().collect();
    let mut comparisons = words.iter().map(|word| {
        let bound = word.trim_start_matches(['<', '>', '=', '^', '~']);
        let operator = &word[..word.len() - bound.len()];
        match read(bound).filter(|_| !bound.is_empty())? {
            (_, 2, _) if bound.matches('.').count() == 1 && !operator.is_empty() => {
                compare(version, operator, &format!("{bound}.0"))
            }
            (_, given, _) if given < 2 && !is_loose && *word != "*" => None,
            _ => compare(version, operator, bound),
        }
    });
    comparisons.try_fold(true, |all, one| Some(all & one?)).filter(|_| !words.is_empty())
}

/// Says whether a version is in a range. Returns `None` if the range cannot be parsed, as with
/// `latest` or `workspace:*`.
pub fn satisfies(range: &str, version: &str) -> Option<bool> {
    let (version, ..) = read(version)?;
    let mut alternatives = range.split("||").map(|alternative| {
        let spaced = alternative.replace(" - ", " <=");
        let (mut operator, mut all) = (if spaced == alternative { "" } else { ">=" }, true);
        for word in spaced.split_whitespace() {
            let bound = word.trim_start_matches(['<', '>', '=', '^', '~']);
            if bound.len() < word.len() {
                operator = &word[..word.len() - bound.len()];
            }
            if !bound.is_empty() {
                all &= compare(version, std::mem::take(&mut operator), bound)?;
            }
        }
        Some(all)
    });
    alternatives.try_fold(false, |any, one| Some(any | one?))
}

fn compare(version: Version, operator: &str, bound: &str) -> Option<bool> {
    let (least, given, is_prerelease) = read(bound)?;
    let shares = |parts: usize| version[..parts.min(given)] == least[..parts.min(given)];
    // A release comes after its own prereleases.
    let order = version[..given].cmp(&least[..given]).then(is_prerelease.cmp(&false));
    Some(match operator {
        // The host reads a bare `2026.3` as a lower bound.
        "" if given == 2 => order.is_ge(),
        "" | "=" => order.is_eq(),
        ">=" => order.is_ge(),
        ">" => order.is_gt(),
        "<=" => order.is_le(),
        "<" => order.is_lt(),
        "^" => order.is_ge() && shares(1),
        "~" => order.is_ge() && shares(2),
        _ => return None,
    })
}

/// Parses a version. Returns its numbers, how many were given, and whether it is a prerelease.
fn read(text: &str) -> Option<(Version, usize, bool)> {
    let text = text.trim_start_matches('v').split('+').next()?;
    let (numbers, prerelease) = text.split_once('-').unwrap_or((text, ""));
    let (mut version, mut given) = ([0; 3], 0);
    for part in numbers.split('.').take_while(|part| !matches!(*part, "*" | "x" | "X")) {
        *version.get_mut(given)? = part.parse().ok()?;
        given += 1;
    }
    Some((version, given, !prerelease.is_empty()))
}

#[cfg(test)]
mod tests {
    use super::satisfies;

    #[test]
    fn a_range_with_a_gap_refuses_what_is_in_the_gap() {
        let versions = ["20.19.0", "24.9.0", "24.16.0", "25.2.0", "26.1.0"];
        let admitted = versions.map(|version| satisfies(">=24.16.0 <25 || >=26.1.0", version));
        assert_eq!(admitted, [false, false, true, false, true].map(Some));
    }

    #[test]
    fn ranges_are_read_as_npm_reads_them() {
        for (range, expected) in [
            ("*", Some(true)),
            (">=2026.3.7", Some(true)),
            (">= 2026.7.2", Some(false)),
            (">=2026.5.28 <2026.7.2-0", Some(true)),
            (">=2026.7.1-beta.2", Some(true)),
            ("<2026.7.1", Some(false)),
            ("<=2026.7", Some(true)),
            ("^2026.3.0", Some(true)),
            ("~2026.3.0", Some(false)),
            ("2026.3", Some(true)),
            ("2026.3.7 || 2026.7.1", Some(true)),
            ("2026.3.7 - 2026.6.1", Some(false)),
            (">=2026.3.7 <2026.5 || >=2026.8.1", Some(false)),
            ("workspace:*", None),
        ] {
            assert_eq!(satisfies(range, "2026.7.1"), expected, "{range}");
        }
    }
}
