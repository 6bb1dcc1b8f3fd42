//! Gives each frame a short name, which no other frame of its kind has.
//!
//! Kokkos names a kernel without a label after its C++ type. The short name keeps the user's class, tag or
//! enclosing function. A label stays as it is, unless it is too long.

use hashbrown::{HashMap, HashSet};
use kokkoscope_common::FrameType;
use kokkoscope_profile::Profile;
use kokkoscope_profile::cpp_type::{self, Detail, MOST_CHARACTERS, cut, short_name};
use std::borrow::Cow;

/// The map holds only the names that change.
pub(crate) struct ShortNames(HashMap<FrameType, HashMap<String, String>>);

/// A label may hold the number of its step, and is then a new one each time.
pub(crate) fn without_numbers(label: &str) -> String {
    label.replace(|it: char| it.is_ascii_digit(), "")
}

impl ShortNames {
    pub fn new<'a>(frames: impl Iterator<Item = (FrameType, Cow<'a, str>)>) -> Self {
        let mut by_kind = HashMap::<_, Vec<_>>::new();
        for (kind, name) in frames {
            by_kind.entry(kind).or_default().push(name);
        }
        Self(by_kind.into_iter().map(|(kind, names)| (kind, distinct_short_names(&names))).collect())
    }

    pub fn of_frames(profile: &Profile) -> Self {
        Self::new(profile.nodes.iter().map(|node| (node.kind, node.plain_name())))
    }

    pub fn of<'a>(&'a self, kind: FrameType, name: &'a str) -> &'a str {
        self.0.get(&kind).and_then(|shorts| shorts.get(name)).map_or(name, String::as_str)
    }
}

/// Shortens a name that stands alone, and so clashes with no other.
pub(crate) fn short_name_alone(kind: FrameType, name: &str) -> String {
    ShortNames::new([(kind, name.into())].into_iter()).of(kind, name).into()
}

fn shorten(name: &str, detail: Detail) -> Option<String> {
    let short = cpp_type::shorten(name, detail).unwrap_or_else(|| name.into());
    (short.chars().count() <= MOST_CHARACTERS).then_some(short)
}

/// Names that clash get more detail, and at last a number.
fn distinct_short_names(names: &[Cow<'_, str>]) -> HashMap<String, String> {
    let (mut taken, mut changing) = (HashSet::<&str>::new(), HashSet::new());
    for name in names.iter().map(Cow::as_ref) {
        if cpp_type::is_type(name) || name.chars().count() > MOST_CHARACTERS {
            changing.insert(name);
        } else {
            taken.insert(name);
        }
    }
    let mut groups = by_short_name(changing.into_iter().map(|name| (short_name(name), name)));
    let clashes = |short: &str, names: &[&str]| names.len() > 1 || taken.contains(short);
    for detail in [Detail::Values, Detail::AllTypes, Detail::Namespaces] {
        if !groups.iter().any(|(short, names)| clashes(short, names)) {
            break;
        }
        let more_detail = |(short, names): (String, Vec<_>)| {
            let is_clash = clashes(&short, &names);
            let longer: Option<Vec<_>> =
                names.iter().map(|name: &&str| is_clash.then(|| shorten(name, detail))?).collect();
            let helps = |longer: &Vec<String>| names.len() == 1 || longer.iter().any(|it| *it != longer[0]);
            longer.filter(helps).unwrap_or_else(|| vec![short; names.len()]).into_iter().zip(names)
        };
        groups = by_short_name(groups.into_iter().flat_map(more_detail));
    }
    let (mut given, mut shorts) = (HashSet::<String>::new(), HashMap::new());
    for (short, names) in &groups {
        let numbered = (1..).map(|number| format!("{} [{number}]", cut(short, MOST_CHARACTERS - 10)));
        let mut choices = (names.len() == 1).then(|| short.clone()).into_iter().chain(numbered);
        for &name in names {
            if let Some(free) = choices.find(|it| !taken.contains(it.as_str()) && !given.contains(it)) {
                given.insert(free.clone());
                shorts.insert(name.to_owned(), free);
            }
        }
    }
    shorts
}

fn by_short_name<'a>(pairs: impl Iterator<Item = (String, &'a str)>) -> Vec<(String, Vec<&'a str>)> {
    let mut pairs = Vec::from_iter(pairs);
    pairs.sort_unstable();
    let group = |same: &mut [(String, &'a str)]| {
        (std::mem::take(&mut same[0].0), same.iter().map(|it| it.1).collect())
    };
    pairs.chunk_by_mut(|a, b| a.0 == b.0).map(group).collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::prelude::*;
    use std::collections::BTreeSet;

    fn shorts(names: &[&str]) -> Vec<String> {
        let all = ShortNames::new(names.iter().map(|&name| (FrameType::For, name.into())));
        names.iter().map(|name| all.of(FrameType::For, name).into()).collect()
    }

    #[test]
    fn the_class_tag_or_function_remains() {
        let pair = "md::Compute<md::PairLj<Kokkos::Cuda>, 4, true, 0, void>";
        let reducer =
            format!("CombinedFunctorReducer<{pair}, Analysis<Kokkos::Cuda, {pair}>::Reducer, void>");
        for (name, short) in [
            (pair, "Compute<PairLj>"),
            (&reducer, "Compute<PairLj>"),
            ("md::Eam<Kokkos::OpenMP>/md::TagDensity<4, 1>", "Eam/TagDensity"),
            ("Force/Force::Tag", "Force/Tag"),
            ("fft::Pack<Kokkos::OpenMP>::unpack_functor", "Pack::unpack_functor"),
            ("Zero<Kokkos::View<double* [3], Kokkos::LayoutRight, void> >", "Zero"),
            ("(anonymous namespace)::Relax", "Relax"),
            ("main::{lambda(int)#2}", "main::lambda#2"),
            ("main::$_0", "main::lambda#0"),
            (
                "solve<Kokkos::View<double*> >(Kokkos::View<double*> const&, int)::{lambda(int)#1}",
                "solve::lambda#1",
            ),
            ("md::Shake<Kokkos::OpenMP>::update() const::<lambda(const int&)>", "Shake::update::lambda"),
            ("f()::{lambda()#1}::operator()() const::{lambda(int)#3}", "f::lambda#1::lambda#3"),
            ("md::Grid::fill(int)::(lambda at /src/grid.cpp:12:5)", "Grid::fill::lambda at grid.cpp:12:5"),
            (
                "__nv_hdl_wrapper_t<false, false, false, __nv_dl_tag<void (md::Grid::*)(int), &md::Grid::fill, 2u>, void (int), int>",
                "Grid::fill::lambda#2",
            ),
            (
                "__nv_dl_wrapper_t<__nv_dl_tag<void (*)(int), &(void solve<double>(int)), 1u>, int>",
                "solve::lambda#1",
            ),
        ] {
            assert_eq!(shorts(&[name]), [short]);
        }
    }

    #[test]
    fn a_label_stays() {
        let labels = [
            "halo/pack",
            "<velocity_of_the_inner_domain_in_x>",
            "mean<velocity_of_the_inner_domain>times<density>",
            "Solver::apply<3>",
            "KokkosBlas::dot<Kokkos::Cuda, double, Kokkos::LayoutLeft>",
            "Kokkos::View::initialization [x] via memset",
            "count all x < limit and y > 0 in the inner domain",
        ];
        assert_eq!(shorts(&labels), labels);
    }

    #[test]
    fn names_that_clash_keep_what_differs() {
        let names =
            ["Flux<Kokkos::Cuda, 0>", "Flux<Kokkos::Cuda, 1>", "Fill<Kokkos::Cuda>", "Fill<Kokkos::Serial>"];
        assert_eq!(shorts(&names), ["Flux<0>", "Flux<1>", "Fill<Cuda>", "Fill<Serial>"]);
        assert_eq!(
            shorts(&["f(int)::<lambda(int)>", "f(long)::<lambda(int)>"]),
            ["f::lambda [1]", "f::lambda [2]"]
        );
    }

    fn name() -> impl Strategy<Value = String> {
        let parts = "a|Kokkos::|::|<|>|(|)|, |/|1| |核|{lambda(int)#1}|$_0|__nv_dl_tag<|a<Kokkos::Cuda>|a [1]|CombinedFunctorReducer<";
        let parts = prop::collection::vec(prop::sample::select(Vec::from_iter(parts.split('|'))), 0..9);
        (parts, prop_oneof![Just(0), Just(90)])
            .prop_map(|(parts, pad)| format!("{0}{1}{0}", "x".repeat(pad), parts.concat()))
    }

    proptest! {
        #![proptest_config(ProptestConfig {
            rng_seed: prop::test_runner::RngSeed::Fixed(9),
            failure_persistence: None,
            ..Default::default()
        })]

        #[test]
        fn any_names_get_short_ones_that_differ(names in prop::collection::btree_set(name(), 0..40)) {
            let shorts = BTreeSet::from_iter(shorts(&Vec::from_iter(names.iter().map(String::as_str))));
            prop_assert_eq!(shorts.len(), names.len());
            prop_assert!(shorts.iter().all(|short| short.chars().count() <= 80));
        }
    }
}
