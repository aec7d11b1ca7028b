//! Compares two versions of a file by their tokens, so that comments and layout change nothing.

use std::borrow::Cow;
use std::collections::HashMap;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::ops::Range;
use std::path::Path;
use std::time::{Duration, Instant};

use oxc::allocator::Allocator;
use similar::{Algorithm, DiffTag, capture_diff_slices_deadline};

use crate::engine::probes::parse;

/// After this long, the rest of a file's edits are taken as larger than they are.
const TIME_LIMIT: Duration = Duration::from_secs(10);
/// These tokens do nothing by themselves. A closing one belongs to the code around its block.
const PUNCTUATION: [&str; 8] = ["{", "}", "(", ")", "[", "]", ";", ","];

pub struct Edit {
    pub old: Range<usize>,
    pub new: Range<usize>,
    /// Where each new token starts, and the token beside each deletion, in ascending order.
    pub offsets: Vec<u32>,
    /// Where the variables that the new code declares are used.
    pub uses: Vec<u32>,
}

struct Tokens<'a> {
    texts: Vec<Cow<'a, str>>,
    starts: Vec<u32>,
    /// The index of the token that opens each line or statement, and then the number of tokens.
    cuts: Vec<usize>,
    length: usize,
}

/// Returns no edit if the new text does not parse. It then cannot be loaded either.
pub fn between(path: &Path, old: &str, new: &str) -> Vec<Edit> {
    if old == new {
        return Vec::new();
    }
    let (old, new) = (Tokens::of(path, old), Tokens::of(path, new));
    let until = Some(Instant::now() + TIME_LIMIT);
    // Whole statements are matched first. Single tokens match by chance all over a file.
    let runs =
        capture_diff_slices_deadline(Algorithm::Patience, &old.pieces(), &new.pieces(), until);
    let runs = runs.iter().map(|run| run.as_tag_tuple()).filter(|run| run.0 != DiffTag::Equal);
    let uses = new.uses();
    let edit = |(_, before, after): (DiffTag, Range<usize>, Range<usize>)| {
        let (before, after) = (old.tokens_of(before), new.tokens_of(after));
        let (old_texts, new_texts) = (&old.texts[before.clone()], &new.texts[after.clone()]);
        let mut changed = Vec::new();
        for run in capture_diff_slices_deadline(Algorithm::Myers, old_texts, new_texts, until) {
            let (tag, removed, added) = run.as_tag_tuple();
            let added = after.start + added.start..after.start + added.end;
            let is_layout = |texts: &[Cow<'_, str>]| texts.iter().all(|it| it == ";" || it == ",");
            if tag != DiffTag::Equal
                && !(is_layout(&old_texts[removed]) && is_layout(&new.texts[added.clone()]))
            {
                changed.extend(new.indicator_tokens(added));
            }
        }
        let offsets = Vec::from_iter(changed.into_iter().map(|token| new.starts[token]));
        (!offsets.is_empty()).then(|| Edit {
            old: old.bytes(before),
            new: new.bytes(after.clone()),
            offsets,
            uses: new
                .declared(after)
                .filter_map(|name| uses.get(name))
                .flatten()
                .copied()
                .collect(),
        })
    };
    let mut edits: Vec<Edit> = runs.filter_map(edit).collect();
    // The token beside a deletion may stand before an earlier edit's.
    let mut latest = 0;
    for offset in edits.iter_mut().flat_map(|edit| &mut edit.offsets) {
        latest = latest.max(*offset);
        *offset = latest;
    }
    edits
}

/// Returns a hash of each run of `length` statements or lines in a file, with its bytes.
pub fn passages(path: &Path, text: &str, length: usize) -> Vec<(u64, Range<usize>)> {
    let (tokens, hasher) = (Tokens::of(path, text), BuildHasherDefault::<DefaultHasher>::new());
    let pieces =
        Vec::from_iter(tokens.pieces().into_iter().map(|it| hasher.hash_one(it.join(" "))));
    let passage = |(first, run): (usize, &[u64])| {
        (hasher.hash_one(run), tokens.bytes(tokens.tokens_of(first..first + length)))
    };
    pieces.windows(length).enumerate().map(passage).collect()
}

impl<'a> Tokens<'a> {
    fn of(path: &Path, text: &'a str) -> Self {
        let allocator = Allocator::default();
        let parsed = parse(&allocator, path, text);
        let (mut texts, mut starts, mut cuts) =
            (Vec::<Cow<'_, str>>::new(), Vec::new(), Vec::new());
        for token in parsed.iter().flat_map(|parsed| &parsed.tokens) {
            let follows_end = texts.last().is_none_or(|last| ["{", "}", ";"].contains(&&**last));
            cuts.extend((follows_end || token.is_on_new_line()).then_some(texts.len()));
            let written = token.span().source_text(text);
            texts.push(match written.contains('\r') {
                true => written.replace("\r\n", "\n").into(),
                false => written.into(),
            });
            starts.push(token.start());
        }
        cuts.push(texts.len());
        Self { texts, starts, cuts, length: text.len() }
    }

    fn pieces(&self) -> Vec<&[Cow<'a, str>]> {
        self.cuts.windows(2).map(|cut| &self.texts[cut[0]..cut[1]]).collect()
    }

    fn tokens_of(&self, pieces: Range<usize>) -> Range<usize> {
        self.cuts[pieces.start]..self.cuts[pieces.end]
    }

    /// Returns the bytes of some tokens, up to the start of the next.
    fn bytes(&self, tokens: Range<usize>) -> Range<usize> {
        let start = |token| self.starts.get(token).map_or(self.length, |it: &u32| *it as usize);
        start(tokens.start)..start(tokens.end)
    }

    /// Returns the names of the variables that some tokens declare.
    fn declared(&self, tokens: Range<usize>) -> impl Iterator<Item = &str> {
        let pairs = self.texts[tokens].windows(2);
        pairs.filter(|pair| ["const", "let", "var"].contains(&&*pair[0])).map(|pair| &*pair[1])
    }

    /// Returns where each variable is named. A name that is declared twice is left out, since its
    /// uses may belong to either.
    fn uses(&self) -> HashMap<&str, Vec<u32>> {
        let mut declarations = HashMap::<&str, usize>::new();
        self.declared(0..self.texts.len()).for_each(|it| *declarations.entry(it).or_default() += 1);
        let mut uses = HashMap::<&str, Vec<u32>>::new();
        for (text, start) in self.texts.iter().zip(&self.starts) {
            if declarations.get(&**text) == Some(&1) && !PUNCTUATION.contains(&&**text) {
                uses.entry(text).or_default().push(*start);
            }
        }
        uses
    }

    /// Returns the tokens that show whether an edit ran: its own, apart from punctuation, or else
    /// a neighbour in the same block.
    fn indicator_tokens(&self, tokens: Range<usize>) -> Vec<usize> {
        let is_telling = |token: &usize| !PUNCTUATION.contains(&&*self.texts[*token]);
        let own = Vec::from_iter(tokens.clone().filter(is_telling));
        let next = (tokens.start..self.texts.len()).find(|it| self.texts[*it] != ";");
        let neighbour = next.filter(is_telling).or(tokens.start.checked_sub(1)).or(next);
        if own.is_empty() { Vec::from_iter(neighbour) } else { own }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn changed<'a>(old: &str, new: &'a str) -> Vec<&'a str> {
        let edits = between(Path::new("a.ts"), old, new);
        let offsets = edits.iter().flat_map(|edit| &edit.offsets);
        offsets.map(|at| new[*at as usize..].split([' ', ';', '(', ')']).next().unwrap()).collect()
    }

    #[test]
    fn comments_layout_and_line_ends_are_no_edit() {
        let new = "// Note.\r\nf(\r\n  a,\r\n  `x\r\ny`,\r\n)\r\ng()";
        assert_eq!(changed("f(a, `x\ny`); g();", new), [""; 0]);
    }

    #[test]
    fn an_edit_is_narrowed_to_its_tokens() {
        assert_eq!(changed("if (a) f('x y');", "if (a) f('x_y');"), ["'x_y'"]);
        assert_eq!(changed("a(); b(); c();", "a(); c();"), ["c"]);
        assert_eq!(changed("if (a) return; b(); c();", "if (a) return; ; c();"), ["c"]);
    }

    #[test]
    fn an_edited_declaration_names_its_uses_unless_the_name_has_another() {
        let code =
            |limit| format!("const MAX = {limit}, x = 0;\nf(MAX);\n{{ let n = {limit}; }}\nlet n;");
        let (old, new) = (code(1), code(2));
        let uses = between(Path::new("a.js"), &old, &new).into_iter().flat_map(|it| it.uses);
        assert!(uses.map(|at| at as usize).eq(new.match_indices("MAX").map(|(at, _)| at)));
    }

    #[test]
    fn undoing_every_edit_gives_the_old_code() {
        let (old, new) = ("a(1);\nb();\nc(2);\nd();\n", "a(9);\nb();\nd();\ne();\n");
        let mut text = new.to_owned();
        for edit in between(Path::new("a.js"), old, new).into_iter().rev() {
            text.replace_range(edit.new, &old[edit.old]);
        }
        assert_eq!(text, old);
    }
}
