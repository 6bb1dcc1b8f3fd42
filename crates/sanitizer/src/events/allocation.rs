//! An allocation as Kokkos describes it.

use std::sync::Arc;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Space {
    Host,
    Device,
    /// Managed or pinned memory.
    Shared,
    Scratch,
}

/// How a view's elements lie in its allocation.
#[derive(Clone, Default, PartialEq)]
pub struct Shape {
    /// The size is 0 for memory that is not a view's.
    pub element_bytes: usize,
    /// The extent and the stride of each dimension.
    pub dimensions: Vec<(usize, usize)>,
}

pub struct Allocation {
    pub space: Space,
    pub label: Arc<str>,
    /// The size leaves out Kokkos's header.
    pub bytes: usize,
    pub header_bytes: usize,
    pub shape: Shape,
}

#[derive(Debug, PartialEq, Eq)]
pub enum OutOfMemory {
    ForView,
    ForShadow,
}

impl Shape {
    /// Returns the index of the element at this offset in bytes, such as `(3, 2)`.
    pub(crate) fn index_at(&self, offset: isize) -> Option<String> {
        let Self { element_bytes, dimensions } = self;
        let mut rest = offset.checked_div_euclid(*element_bytes as isize)?;
        let mut order = Vec::from_iter(0..dimensions.len());
        // A dimension of one element has the stride of its neighbour, which takes the index.
        order.sort_by_key(|&at| (dimensions[at].0 == 1, std::cmp::Reverse(dimensions[at].1)));
        let mut indices = vec![String::new(); dimensions.len()];
        for at in order {
            let stride = dimensions[at].1.max(1) as isize;
            indices[at] = (rest / stride).to_string();
            rest %= stride;
        }
        (!indices.is_empty()).then(|| format!("({})", indices.join(", ")))
    }
}

#[test]
fn an_offset_gives_the_index_in_either_layout() {
    let shape = |dimensions: &[_]| Shape { element_bytes: 8, dimensions: dimensions.into() };
    assert_eq!(shape(&[(4, 1), (3, 4)]).index_at(8 * 9 + 3).unwrap(), "(1, 2)");
    assert_eq!(shape(&[(4, 3), (1, 3), (3, 1)]).index_at(8 * 10).unwrap(), "(3, 0, 1)");
    assert_eq!(shape(&[(4, 1)]).index_at(-8).unwrap(), "(-1)");
    assert_eq!((shape(&[]).index_at(0), Shape::default().index_at(0)), (None, None));
}
