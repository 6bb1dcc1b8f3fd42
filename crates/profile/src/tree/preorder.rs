//! Walks any tree without recursion, so that a deep one cannot overflow the stack.

/// Each item of a tree, with its depth and whether it is the last child, before those that `below` gives for it.
pub fn preorder<T>(
    roots: Vec<T>,
    mut below: impl FnMut(&T) -> Vec<T>,
) -> impl Iterator<Item = (T, usize, bool)> {
    let level =
        |items: Vec<T>, depth| (0..).zip(items.into_iter().rev()).map(move |(at, it)| (it, depth, at == 0));
    let mut pending: Vec<_> = level(roots, 0).collect();
    std::iter::from_fn(move || {
        let (item, depth, is_last) = pending.pop()?;
        pending.extend(level(below(&item), depth + 1));
        Some((item, depth, is_last))
    })
}
