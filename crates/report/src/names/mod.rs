//! A short name for each frame, which no other frame of the report has.

mod cpp_type;

pub(crate) use cpp_type::is_unlabelled;

use cpp_type::Detail;
use hashbrown::{HashMap, HashSet};
use std::collections::{BTreeMap, BTreeSet};

const MOST_CHARACTERS: usize = 80;

/// Holds only the names that change.
pub(crate) struct ShortNames(HashMap<String, String>);

fn cut(name: &str, most: usize) -> String {
    let letters: Vec<_> = name.chars().collect();
    if letters.len() <= most {
        return name.into();
    }
    let (head, tail) = (most / 2, (most - 1) - most / 2);
    letters[..head].iter().chain(&['…']).chain(&letters[letters.len() - tail..]).collect()
}

fn shorten(name: &str, detail: Detail) -> Option<String> {
    let short = cpp_type::shorten(name, detail).unwrap_or_else(|| name.into());
    (short.chars().count() <= MOST_CHARACTERS).then_some(short)
}

impl ShortNames {
    pub fn new<S: AsRef<str>>(names: &[S]) -> Self {
        let (mut taken, mut changing) = (HashSet::<&str>::new(), BTreeSet::new());
        for name in names.iter().map(S::as_ref) {
            let stays = !cpp_type::is_type(name) && name.chars().count() <= MOST_CHARACTERS;
            _ = if stays { taken.insert(name) } else { changing.insert(name) };
        }
        let briefest = |name: &str| {
            let bare = || cpp_type::shorten(name, Detail::Bare).unwrap_or_else(|| name.into());
            shorten(name, Detail::OwnTypes).unwrap_or_else(|| cut(&bare(), MOST_CHARACTERS))
        };
        let mut groups = by_short_name(changing.into_iter().map(|name| (briefest(name), name)));
        for detail in [Detail::Values, Detail::AllTypes, Detail::Namespaces] {
            let more_detail = |(short, names): (String, Vec<_>)| {
                let is_clash = names.len() > 1 || taken.contains(short.as_str());
                let longer: Option<Vec<_>> =
                    names.iter().map(|name: &&str| is_clash.then(|| shorten(name, detail))?).collect();
                let helps =
                    |longer: &Vec<String>| names.len() == 1 || longer.iter().any(|it| *it != longer[0]);
                longer.filter(helps).unwrap_or_else(|| vec![short; names.len()]).into_iter().zip(names)
            };
            groups = by_short_name(groups.into_iter().flat_map(more_detail));
        }
        let (mut given, mut shorts) = (HashSet::<String>::new(), HashMap::new());
        for (short, names) in &groups {
            let numbered = (1..).map(|number| format!("{} [{number}]", cut(short, MOST_CHARACTERS - 10)));
            let mut choices = (names.len() == 1).then(|| short.clone()).into_iter().chain(numbered);
            for &name in names {
                let free = choices.find(|it| !taken.contains(it.as_str()) && given.insert(it.clone()));
                shorts.extend(free.map(|short| (name.to_owned(), short)));
            }
        }
        Self(shorts)
    }

    pub fn of<'a>(&'a self, name: &'a str) -> &'a str {
        self.0.get(name).map_or(name, String::as_str)
    }
}

fn by_short_name<'a>(pairs: impl Iterator<Item = (String, &'a str)>) -> BTreeMap<String, Vec<&'a str>> {
    let mut groups = BTreeMap::<_, Vec<_>>::new();
    pairs.for_each(|(short, name)| groups.entry(short).or_default().push(name));
    groups
}
