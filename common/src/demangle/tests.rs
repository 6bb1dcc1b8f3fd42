use super::*;
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};

/// Mangled names, each with what `c++filt -t` 2.40 prints for it.
#[rustfmt::skip]
const NAMES: &[(&str, &str)] = &[
    ("7Functor", "Functor"),
    ("4Axpy", "Axpy"),
    ("4axpy", "axpy"),
    ("3Dot", "Dot"),
    ("3dot", "dot"),
    ("6thermo", "thermo"),
    ("4GridILi3ELj4ELln5ELm6ELx7ELy8ELb1ELs9EL4Side1EE",
     "Grid<3, 4u, -5l, 6ul, 7ll, 8ull, true, (short)9, (Side)1>"),
    ("4GridILd4000000000000000ELDnEE", "Grid<(double)[4000000000000000], decltype(nullptr)>"),
    ("4ListIJEE", "List<>"),
    ("4ListIS_IiEJEE", "List<List<int>>"),
    ("4ListIJEiE", "List<, int>"),
    ("4ListIPFvidEPA3_A4_KiM1AKFivEM1BdE",
     "List<void (*)(int, double), int const (*) [3][4], int (A::*)() const, double B::*>"),
    ("4ListIA2_PFPFvvEiEE", "List<void (*(* [2])(int))()>"),
    ("4ListIXadL_ZN1A1fEvEEXadL_Z1giEEE", "List<&A::f, &(g(int))>"),
    ("St4pairISsSoE",
     "std::pair<std::basic_string<char, std::char_traits<char>, std::allocator<char> >, std::basic_ostream<char, std::char_traits<char> > >"),
    ("N12_GLOBAL__N_14StepE", "(anonymous namespace)::Step"),
    ("N1A4nameB5cxx11E", "A::name[abi:cxx11]"),
    ("Z4pushIJidEEvDpRKT_EUliE_", "push<int, double>(int const&, double const&)::{lambda(int)#1}"),
    ("Z4pushIRiEvOT_EUlS1_E0_", "push<int&>(int&)::{lambda(auto:1)#2}"),
    ("Z4pushIJEEviDpT_EUlvE_", "push<>(int)::{lambda()#1}"),
    ("ZN4CellIfEC4EiEUliE_", "Cell<float>::Cell(int)::{lambda(int)#1}"),
    ("ZNKR4Cell3getEvE5Local_0", "Cell::get() const &::Local"),
    ("Z4mainEUlDpOT_E_", "main::{lambda((auto:1&&)...)#1}"),
    ("Z4mainEUlTyTniT_RT1_E_",
     "main::{lambda<typename $T0, int $N1>($T0, auto:3&)#1}"),
    ("Z4mainEUlTtTyETpTyDpT0_E0_",
     "main::{lambda<template<typename> class $TT0, typename... $T1>(($T1)...)#2}"),
    ("_Z4pickIiEPFvvET_", "void (*pick<int>(int))()"),
    ("_ZN4CellcvT_IiEEv", "Cell::operator int<int>()"),
    ("_ZN4CellltIiEEbT_", "bool Cell::operator< <int>(int)"),
    ("_ZN4CellD2Ev", "Cell::~Cell()"),
    ("_Z4stepPd._omp_fn.0.cold", "step(double*) [clone ._omp_fn.0] [clone .cold]"),
    ("_ZThn8_N4Cell3runEv", "non-virtual thunk to Cell::run()"),
    ("_Z3sumIiEDTplfp_Li1EET_", "decltype ({parm#1}+(1)) sum<int>(int)"),
    ("_Z3getIiENSt9enable_ifIXsr5TraitIT_E2okEvE4typeEv",
     "std::enable_if<Trait<int>::ok, void>::type get<int>()"),
    ("_Z3getIiENSt9enable_ifIXsr5TraitIT_EE2okEvE4typeEv",
     "std::enable_if<Trait<int>::ok, void>::type get<int>()"),
    ("_Z6launchI17__nv_dl_wrapper_tI11__nv_dl_tagIPFviEXadL_Z4stepiEELj1EEJPdEEEvT_",
     "void launch<__nv_dl_wrapper_t<__nv_dl_tag<void (*)(int), &(step(int)), 1u>, double*> >(__nv_dl_wrapper_t<__nv_dl_tag<void (*)(int), &(step(int)), 1u>, double*>)"),
    ("18__nv_hdl_wrapper_tILb0ELb1ELb0E11__nv_dl_tagIPFivEXadL_Z4mainEELj2EEFviEJEE",
     "__nv_hdl_wrapper_t<false, true, false, __nv_dl_tag<int (*)(), &main, 2u>, void (int)>"),
];

fn is_kept(label: &str) -> bool {
    matches!(demangle(label), Cow::Borrowed(same) if same == label)
}

#[test]
fn names_are_spelled_as_gnu_spells_them() {
    for (mangled, name) in NAMES {
        assert_eq!(demangle(mangled), *name);
        assert!(is_kept(name), "{name}");
    }
}

#[test]
fn a_parameter_used_in_a_later_one_is_demangled_though_gnu_refuses_it() {
    assert_eq!(demangle("Z1fIiEvT_DtfL0p_EEUlvE_"), "f<int>(int, decltype ({parm#1}))::{lambda()#1}");
}

#[test]
fn both_halves_of_a_pair_are_demangled_or_neither() {
    assert_eq!(demangle("4Heat/N4Heat4EdgeE"), "Heat/Heat::Edge");
    assert_eq!(demangle("4Heat/1X"), "Heat/X");
    assert_eq!(demangle("*N12_GLOBAL__N_11AE/*Z4mainE3Tag"), "(anonymous namespace)::A/main::Tag");
    for label in ["4Heat/", "/4Heat", "4Heat/edge", "4Heat/i", "4Heat/3Tag/3Tag", "**4Heat"] {
        assert!(is_kept(label), "{label}");
    }
}

#[test]
fn what_people_type_stays() {
    let labels = "x f/d Pi Sa St Ss So i/o N Z NE _Z * 3D 2D 1D 1d 2nd 1st 3rd 4th 1x 2dx/dt 2dx/2dy 1x/1y 3µs \
                  5point 7Point 4step 5stage 3way 7thorder 7thOrder 4thRK 3Dim 3d_x 3x3y 3x3 3a.b 0 00 04Heat \
                  4Heat2 5Heat Stage Step1 Sinc Fill Final Main Id Pack Relax NaCl Zone1 99999999999999999999x";
    for label in labels.split_whitespace().chain(["", "3foo bar", "7foo bar", "5a-b+c", "4Heat\n"]) {
        assert!(is_kept(label), "{label}");
    }
}

#[test]
fn a_name_that_reads_as_mangled_is_not_made() {
    assert!(is_kept("6N1a1bE") && is_kept("7_Z3foov"));
}

/// `S_`, `S0_`, ... `SA_`
fn back_reference(position: u32) -> String {
    let digit = |value| char::from_digit(value, 36).unwrap().to_ascii_uppercase();
    match position {
        0 => "S_".to_owned(),
        1..=36 => format!("S{}_", digit(position - 1)),
        _ => format!("S{}{}_", digit((position - 1) / 36), digit((position - 1) % 36)),
    }
}

#[test]
fn a_name_that_doubles_at_each_step_is_refused_past_the_limit() {
    let doubling = |steps| {
        let pairs = (1..=steps).map(|position| format!("S_I{0}{0}E", back_reference(position)));
        format!("1AIS_IiiE{}E", pairs.collect::<String>())
    };
    assert_eq!(demangle(&doubling(1)), "A<A<int, int>, A<A<int, int>, A<int, int> > >");
    assert!(demangle(&doubling(10)).len() > 30_000);
    assert!(is_kept(&doubling(20)) && is_kept(&doubling(100)));
}

#[test]
fn work_that_prints_nothing_is_bounded_too() {
    // Each expansion is empty, but the search for its pack has 2^60 nodes ahead.
    let doubled =
        (0..60).fold("1BIiE".to_owned(), |inner, level| format!("S0_I{inner}{}E", back_reference(level + 3)));
    assert!(is_kept(&format!("_Z1fIJEEvDp1AI{doubled}T_E")));
}

#[test]
fn depth_and_length_have_limits() {
    let nested = |levels| format!("{}i{}", "3BoxI".repeat(levels), "E".repeat(levels));
    assert_eq!(demangle(&nested(120)).matches("Box<").count(), 120);
    assert!(is_kept(&nested(130)));
    let wide = |bytes: usize| format!("3BoxI{}E", "i".repeat(bytes - 6));
    assert!(!is_kept(&wide(MAX_LABEL_BYTES)) && is_kept(&wide(MAX_LABEL_BYTES + 1)));
}

/// Names with neither packs nor values, which `cpp_demangle` spells as GNU does.
fn plain_class() -> impl Strategy<Value = String> {
    let identifier = || "[A-C][a-c]{4}".prop_map(|name| format!("5{name}"));
    identifier().prop_recursive(5, 40, 4, move |class| {
        let argument = ("(PK|P)?", prop_oneof![class, "[ijlmfdb]"]).prop_map(|(pointer, to)| pointer + &to);
        (identifier(), identifier(), prop::collection::vec(argument, 1..4))
            .prop_map(|(scope, name, arguments)| format!("N{scope}{name}I{}EE", arguments.concat()))
    })
}

proptest! {
    #![proptest_config(Config { cases: 2000, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

    #[test]
    fn another_demangler_agrees(mangled in plain_class()) {
        let other = cpp_demangle::Symbol::new(&mangled).unwrap().demangle().unwrap();
        prop_assert_eq!(demangle(&mangled), other);
    }

    #[test]
    fn spliced_names_never_panic_and_never_change_twice(
        (head, tail) in (prop::sample::select(NAMES), prop::sample::select(NAMES)),
        (cut, resume) in any::<(prop::sample::Index, prop::sample::Index)>(),
        middle in "([A-Za-z0-9_/é]|S[0-9]?_|T_|Dp|JE){0,3}",
    ) {
        let label = [&head.0[..cut.index(head.0.len())], &middle, &tail.0[resume.index(tail.0.len())..]].concat();
        let name = demangle(&label);
        prop_assert!(name.len() <= label.len() * MAX_GROWTH && is_kept(&name));
    }
}
