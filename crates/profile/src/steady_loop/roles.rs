//! What the words of a label say about the frame's role in a loop. A role decides only what the order of the
//! calls leaves open, except that a region can name itself as the step.

use crate::cpp_type::short_name;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Role {
    Step,
    /// Work that programs do every few steps.
    Occasional,
    /// Part of an iterative solver.
    Solver,
    /// Part of an exchange or a boundary condition, which a step repeats for each side.
    Exchange,
}

/// A word that ends with `*` is a prefix. The first role that has a word of the label wins.
const WORDS: [(Role, &str); 4] = [
    (Role::Exchange, "halo* ghost* pack* unpack* exchange* boundar* send recv"),
    (
        Role::Occasional,
        "output* dump* write* print* checkpoint* restart plot* save io stats statistics thermo diagnos* \
         neigh* sort* balanc* rebalanc* regrid* remesh* rebuild*",
    ),
    (
        Role::Solver,
        "solve* sweep* smooth* jacobi cg gmres dot spmv matvec axpy axpby blas precond* iteration*",
    ),
    (Role::Step, "step timestep cycle"),
];

/// Splits `TimeIntegrator::Cycle` into `time`, `integrator` and `cycle`.
fn words(name: &str) -> Vec<String> {
    let (mut spaced, mut is_after_lowercase) = (String::new(), false);
    for letter in name.chars() {
        spaced.extend((letter.is_uppercase() && is_after_lowercase).then_some(' '));
        spaced.push(if letter.is_alphabetic() { letter.to_ascii_lowercase() } else { ' ' });
        is_after_lowercase = letter.is_lowercase();
    }
    spaced.split_whitespace().map(String::from).collect()
}

pub fn role_of(name: &str) -> Option<Role> {
    let words = words(&short_name(name));
    let has = |known: &str| match known.strip_suffix('*') {
        Some(start) => words.iter().any(|word| word.starts_with(start)),
        None => words.iter().any(|word| word == known),
    };
    WORDS.iter().find(|(_, list)| list.split(' ').any(has)).map(|(role, _)| *role)
}

#[test]
fn only_whole_words_count() {
    let names =
        ["TimeIntegrator::Cycle", "KokkosBlas::dot<1D>", "write_vtk", "Comm/TagHaloPack", "ratio dotted"];
    let roles = [Some(Role::Step), Some(Role::Solver), Some(Role::Occasional), Some(Role::Exchange), None];
    assert_eq!(names.map(role_of), roles);
}
