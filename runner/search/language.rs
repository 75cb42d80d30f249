//! Which words of a query carry meaning, and which words of the index are forms of them.
//!
//! Most scripts tell their language. For the Latin one it is read off the vault, by its commonest words.

use std::borrow::Cow;

use frostem::{Algorithm, Stemmer};
use tantivy::tokenizer::{Language, RawTokenizer, StopWordFilter, TextAnalyzer};

use super::tokens::ideograph_pair;
use super::words::{is_ideograph, is_unpaired, is_unspaced};

/// What a word with the same stem counts, against the word as it was typed.
const SAME_STEM: f32 = 0.9;
/// What a word counts that only begins alike: an ending that no stemmer knows, or a compound.
const SAME_START: f32 = 0.4;
/// A language is in use when two of its telltale words each occur in this share of the notes.
const TELLTALE_SHARE: f32 = 0.03;

/// Tantivy's English list has 33 words and none of those that questions are made of.
const ENGLISH_STOP_WORDS: &str = "a about above after again against all also am an and any anyone anything are as at be \
    because been before being below between both but by can could did do does doing done during each else few for from \
    further had has have having he her here hers him his how however i if in into is it its itself just may me might more \
    most much must my no nor not of off on once only or other our ours out over own s same shall she should so some such \
    t than that the their theirs them then there these they this those through thus to too under until up upon us very \
    was we were what when where whether which while who whom whose why will with within without would you your yours";

const ARABIC_ENDINGS: &[&str] = &["ها", "ان", "ات", "ون", "ين", "يه", "ه", "ي"];

struct LatinLanguage {
    /// Frequent in this language and rare in English, spelled as in the index.
    telltales: &'static str,
    stemmer: Option<Algorithm>,
    stop_words: Option<Language>,
}

const fn latin(
    telltales: &'static str,
    stemmer: Option<Algorithm>,
    stop_words: Option<Language>,
) -> LatinLanguage {
    LatinLanguage {
        telltales,
        stemmer,
        stop_words,
    }
}

const ENGLISH: LatinLanguage = latin("the and of to is with", Some(Algorithm::English), None);

#[rustfmt::skip]
const OTHER_LANGUAGES: &[LatinLanguage] = &[
    latin("und der das ist nicht ein eine auf", Some(Algorithm::German), Some(Language::German)),
    latin("les des est dans une pour sur du", Some(Algorithm::French), Some(Language::French)),
    latin("los las del por una el con", Some(Algorithm::Spanish), Some(Language::Spanish)),
    latin("il di che della sono gli nel", Some(Algorithm::Italian), Some(Language::Italian)),
    latin("nao uma em dos ao sao", Some(Algorithm::Portuguese), Some(Language::Portuguese)),
    latin("het een niet voor zijn ook", Some(Algorithm::Dutch), Some(Language::Dutch)),
    latin("och att inte ett fran", Some(Algorithm::Swedish), Some(Language::Swedish)),
    latin("og af ikke til ved", Some(Algorithm::Danish), Some(Language::Danish)),
    latin("og av ikke til ved", Some(Algorithm::Norwegian), Some(Language::Norwegian)),
    latin("etta ovat oli myos kanssa tama", Some(Algorithm::Finnish), Some(Language::Finnish)),
    latin("egy hogy az vagy csak", Some(Algorithm::Hungarian), Some(Language::Hungarian)),
    latin("pentru sunt sau cu din", Some(Algorithm::Romanian), None),
    latin("bir icin ile bu olarak", Some(Algorithm::Turkish), None),
    // Polish, Czech and its neighbours, Indonesian: no stemmer, so endings are matched loosely.
    latin("sie jest nie dla oraz", None, None),
    latin("je na jako nebo za od", None, None),
    latin("yang dan untuk dengan tidak", None, None),
];

/// The languages of one vault.
#[derive(Clone)]
pub(super) struct Languages {
    latin_stemmers: Vec<Algorithm>,
    /// English inflects so little that words which begin alike are seldom related.
    only_english: bool,
    stop_words: TextAnalyzer,
}

impl Languages {
    /// `share` tells in what share of the notes a word occurs.
    pub(super) fn detect<E>(mut share: impl FnMut(&str) -> Result<f32, E>) -> Result<Self, E> {
        let mut strength = |language: &LatinLanguage| {
            let mut shares = language
                .telltales
                .split(' ')
                .map(&mut share)
                .collect::<Result<Vec<f32>, E>>()?;
            shares.sort_by(|a, b| b.total_cmp(a));
            Ok(shares[1])
        };
        let english = strength(&ENGLISH)?;
        let mut others = Vec::new();
        for language in OTHER_LANGUAGES {
            others.push((strength(language)?, language));
        }
        others.retain(|(strength, _)| *strength >= TELLTALE_SHARE);
        others.sort_by(|a, b| b.0.total_cmp(&a.0));
        // Related languages share telltales, but only the true one has several in most of its notes.
        let strongest = others.first().map_or(0.0, |(strength, _)| *strength);
        others.retain(|(strength, _)| *strength >= strongest / 2.0);

        let main = others
            .first()
            .filter(|(strength, _)| *strength > english)
            .and_then(|(_, language)| language.stop_words);
        let mut stop_words = TextAnalyzer::builder(RawTokenizer::default()).dynamic();
        let english_list = StopWordFilter::remove(ENGLISH_STOP_WORDS.split(' ').map(str::to_owned));
        for list in [main, Some(Language::Russian)]
            .into_iter()
            .flatten()
            .filter_map(StopWordFilter::new)
            .chain([english_list])
        {
            stop_words = stop_words.filter_dynamic(list);
        }
        Ok(Self {
            latin_stemmers: others
                .iter()
                .filter_map(|(_, language)| language.stemmer)
                .chain(ENGLISH.stemmer)
                .collect(),
            only_english: others.is_empty() && english >= TELLTALE_SHARE,
            stop_words: stop_words.build(),
        })
    }

    pub(super) fn is_stop_word(&mut self, word: &str) -> bool {
        !self.stop_words.token_stream(word).advance()
    }

    /// `word` and its other forms.
    pub(super) fn family(&self, word: &str) -> Family {
        let first = word.chars().next().unwrap_or_default();
        if is_unpaired(word) {
            return Family {
                word: word.to_owned(),
                kin: Kin::Pairs,
            };
        }
        if is_unspaced(first) || word.chars().count() < 3 || word.contains(char::is_numeric) {
            return Family::exactly(word);
        }
        let snowball = |algorithm| Stemming::Snowball(Stemmer::new(algorithm));
        let (stemmings, loose) = match first {
            ..='\u{024F}' => (
                self.latin_stemmers.iter().copied().map(snowball).collect(),
                !self.only_english,
            ),
            '\u{0370}'..='\u{03FF}' => (vec![snowball(Algorithm::Greek)], true),
            '\u{0400}'..='\u{04FF}' => (vec![snowball(Algorithm::Russian)], true),
            '\u{0600}'..='\u{06FF}' => (vec![Stemming::Arabic], true),
            '\u{0B80}'..='\u{0BFF}' => (vec![snowball(Algorithm::Tamil)], true),
            _ => (Vec::new(), true),
        };
        let stems: Vec<(String, Stemming)> = stemmings
            .into_iter()
            .map(|stemming| (stemming.stem(word).into_owned(), stemming))
            .collect();
        let length = word.chars().count();
        // Stemmers may change a stem's last letter: "studies" gives "studi", and "study" must be found.
        let kept = stems
            .iter()
            .map(|(stem, _)| common_start(word, stem))
            .map(|kept| if kept > 3 { kept - 1 } else { kept });
        let shared = kept
            .chain(loose.then(|| length.saturating_sub(3).max(4)))
            .min()
            .unwrap_or(length)
            .max(2);
        let start = word.chars().take(shared).collect();
        Family {
            word: word.to_owned(),
            kin: Kin::Forms {
                start,
                stems,
                loose,
            },
        }
    }
}

enum Stemming {
    Snowball(Stemmer),
    /// Snowball's Arabic stemmer also takes prefixes off, which a lookup by prefix cannot follow.
    Arabic,
}

impl Stemming {
    fn stem<'w>(&self, word: &'w str) -> Cow<'w, str> {
        match self {
            Stemming::Snowball(stemmer) => stemmer.stem(word),
            Stemming::Arabic => Cow::Borrowed(ARABIC_ENDINGS.iter().fold(word, |stem, ending| {
                stem.strip_suffix(ending)
                    .filter(|rest| rest.chars().count() >= 3)
                    .unwrap_or(stem)
            })),
        }
    }
}

/// The words of the index that count as one word of a query.
pub(super) struct Family {
    word: String,
    kin: Kin,
}

enum Kin {
    None,
    /// Every pair of characters that begins with this one.
    Pairs,
    Forms {
        start: String,
        stems: Vec<(String, Stemming)>,
        loose: bool,
    },
}

/// Where the index has a family's members.
pub(super) enum TermLookup<'a> {
    Term(&'a str),
    /// Among the terms that begin so.
    Start(&'a str),
    InRow(&'a str, &'a str),
}

impl Family {
    pub(super) fn exactly(word: &str) -> Self {
        Self {
            word: word.to_owned(),
            kin: Kin::None,
        }
    }

    pub(super) fn lookup(&self) -> TermLookup<'_> {
        match &self.kin {
            Kin::None => match ideograph_pair(&self.word) {
                Some((first, second)) => TermLookup::InRow(first, second),
                None => TermLookup::Term(&self.word),
            },
            Kin::Pairs if self.word.starts_with(is_ideograph) => TermLookup::Term(&self.word),
            Kin::Pairs => TermLookup::Start(&self.word),
            Kin::Forms { start, .. } => TermLookup::Start(start),
        }
    }

    /// How much `other` counts as this word, if at all.
    pub(super) fn weight(&self, other: &str) -> Option<f32> {
        match &self.kin {
            _ if other == self.word => Some(1.0),
            Kin::None => None,
            Kin::Pairs => other.starts_with(&self.word).then_some(1.0),
            Kin::Forms { start, .. } if !other.starts_with(start) => None,
            Kin::Forms { stems, .. }
                if stems
                    .iter()
                    .any(|(stem, stemming)| stemming.stem(other) == *stem) =>
            {
                Some(SAME_STEM)
            }
            Kin::Forms { loose, .. } => {
                (*loose && begins_alike(&self.word, other)).then_some(SAME_START)
            }
        }
    }
}

fn begins_alike(word: &str, other: &str) -> bool {
    let common = common_start(word, other);
    let (own_ending, other_ending) = (
        word.chars().count() - common,
        other.chars().count() - common,
    );
    let longer_ending = own_ending.max(other_ending);
    let inflects = common >= 4 && longer_ending <= 3 && common >= 2 * longer_ending;
    let compounds = common >= 5 && own_ending == 0;
    inflects || compounds
}

/// How many characters two words begin with in common.
fn common_start(left: &str, right: &str) -> usize {
    left.chars()
        .zip(right.chars())
        .take_while(|(l, r)| l == r)
        .count()
}
