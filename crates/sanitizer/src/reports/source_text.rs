//! Reads the source line of an access, where the accesses alone cannot tell a bug from an idiom.

use kokkoscope_findings::Location;

/// Whether the line accumulates, as `sum() += x` does, and so is no running maximum.
pub fn is_accumulation(location: &Location) -> bool {
    location
        .source_line()
        .is_some_and(|line| ["+=", "-=", "*=", "|=", "++", "--"].iter().any(|it| line.contains(it)))
}

pub fn follows_pointer(location: &Location) -> bool {
    location.source_line().is_some_and(|line| line.replace("this->", "").contains("->"))
}

/// Whether the line only assigns one operand to a part of another object, as in `to.x = from(i).x;`.
pub fn is_copy(location: &Location) -> bool {
    location.source_line().is_some_and(|line| is_plain_assignment(&line))
}

fn is_plain_assignment(line: &str) -> bool {
    let (mut outside, mut depth) = (String::new(), 0_usize);
    for letter in line.replace("->", ".").chars() {
        depth = depth.saturating_sub(usize::from(")]>".contains(letter)));
        outside.extend((depth == 0).then_some(letter));
        depth += usize::from("([<".contains(letter));
    }
    let Some((to, from)) = outside.split_once(';').and_then(|(it, _)| it.split_once('=')) else {
        return false;
    };
    let is_operand =
        |text: &str| text.trim().chars().all(|it| it.is_alphanumeric() || "_.:()[]<>".contains(it));
    is_operand(to) && to.contains(['(', '[', '.']) && is_operand(from)
}

#[test]
fn a_copy_has_no_arithmetic_and_goes_into_no_plain_variable() {
    for line in ["  get<M>( to, i + 1 ) = get<M>( from, j );", "buffer[m++] = p->x;  // packs", "a.x=b.x;"] {
        assert!(is_plain_assignment(line), "{line}");
    }
    for line in [
        "double x = p(i).x;",
        "x = p(i).x;",
        "a.x += b.x;",
        "a.x = 2 * b.x;",
        "if (c) a.x = b.x;",
        "a.x = b.x",
    ] {
        assert!(!is_plain_assignment(line), "{line}");
    }
}
