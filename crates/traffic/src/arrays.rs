//! Kokkos's allocations. Their shadow only marks them as views, and marks what a copy has left unread.

use kokkoscope_sanitizer::shadow::cells::{Bytes, Cells, fill};
use kokkoscope_sanitizer::shadow::pages::{self, OVERHANG, PAGE};
use kokkoscope_sanitizer::{Allocation, Shape, Space};
use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::Arc;

pub struct Array {
    pub label: Arc<str>,
    pub space: Space,
    pub shape: Shape,
    /// The addresses of the elements.
    pub range: Range<usize>,
    memory: Cells<u8>,
    states: Cells<u8>,
}

impl Array {
    /// A page lies before the elements, which gives them the alignment that they have on a GPU.
    fn new(Allocation { space, label, bytes, shape, .. }: &Allocation) -> Option<Self> {
        let total = bytes.next_multiple_of(PAGE) + PAGE;
        let memory = Cells::aligned(total, PAGE, |all| fill(all, 0))?;
        let states = Cells::aligned(total + OVERHANG, 16, |all| fill(all, 0))?;
        let range = memory.address() + PAGE..memory.address() + PAGE + bytes;
        let array = Self { label: label.clone(), space: *space, shape: shape.clone(), range, memory, states };
        if array.is_in_main_memory() {
            fill(array.states(array.range.clone()), space.state());
        }
        pages::map(array.pages(), array.states.address()).then_some(array)
    }

    /// The accesses to scratch are not counted.
    pub fn is_in_main_memory(&self) -> bool {
        self.space != Space::Scratch
    }

    fn pages(&self) -> Range<usize> {
        self.memory.address()..self.memory.address() + self.memory.len()
    }

    fn offsets(&self, bytes: Range<usize>) -> Range<usize> {
        bytes.start - self.memory.address()..bytes.end - self.memory.address()
    }

    pub fn data(&self, bytes: Range<usize>) -> &Bytes {
        &self.memory[self.offsets(bytes)]
    }

    pub fn states(&self, bytes: Range<usize>) -> &Bytes {
        &self.states[self.offsets(bytes)]
    }

    /// Returns the part of these bytes that is among the elements. The bytes must start among them.
    pub fn clip(&self, bytes: &Range<usize>) -> Range<usize> {
        bytes.start..bytes.end.min(self.range.end)
    }
}

impl Drop for Array {
    fn drop(&mut self) {
        pages::unmap(self.pages());
    }
}

/// All arrays by the address of their first page.
#[derive(Default)]
pub struct Arrays(BTreeMap<usize, Array>);

impl Arrays {
    /// Returns the address of the header.
    pub fn allocate(&mut self, allocation: &Allocation) -> Option<usize> {
        let array = Array::new(allocation)?;
        let header = array.range.start - allocation.header_bytes;
        self.0.insert(array.pages().start, array);
        Some(header)
    }

    /// Returns `None` for memory that was allocated before the meter started.
    pub fn remove(&mut self, header: usize) -> Option<Array> {
        let (&start, _) = self.0.range(..header).next_back().filter(|(_, it)| header <= it.range.start)?;
        self.0.remove(&start)
    }

    /// The array that has this address among its elements.
    pub fn at(&self, address: usize) -> Option<&Array> {
        self.0.range(..address).next_back().map(|(_, it)| it).filter(|it| it.range.contains(&address))
    }

    pub fn is_header(&self, address: usize) -> bool {
        self.0.range(..=address).next_back().is_some_and(|(_, it)| address < it.range.start)
    }
}
