use std::marker::PhantomData;
use std::ops::{Deref, DerefMut, Range};

use bytemuck::Pod;
use memmap2::MmapMut;

const CACHE_LINE: usize = 64;
const HUGE_PAGE: usize = 2 << 20;

/// Zeroed values that start on a cache line.
///
/// A large buffer asks for huge pages: faulting in 4 kB pages one by one would take as long as a short fit.
pub(super) struct Buffer<T> {
    memory: Memory,
    used: Range<usize>,
    values: PhantomData<T>,
}

enum Memory {
    Heap(Vec<u8>),
    Mapped(MmapMut),
}

impl<T: Pod> Buffer<T> {
    pub(super) fn zeroed(len: usize) -> Self {
        let bytes = len * size_of::<T>();
        let (start, memory) = match huge_pages(bytes) {
            Some(map) => (map.as_ptr().align_offset(HUGE_PAGE), Memory::Mapped(map)),
            None => {
                let heap = vec![0; bytes + CACHE_LINE];
                (heap.as_ptr().align_offset(CACHE_LINE), Memory::Heap(heap))
            }
        };
        Self { memory, used: start..start + bytes, values: PhantomData }
    }
}

fn huge_pages(bytes: usize) -> Option<MmapMut> {
    if bytes < HUGE_PAGE / 2 || cfg!(not(target_os = "linux")) {
        return None;
    }
    let map = MmapMut::map_anon(bytes.next_multiple_of(HUGE_PAGE) + HUGE_PAGE).ok()?;
    #[cfg(target_os = "linux")]
    map.advise(memmap2::Advice::HugePage).ok()?;
    Some(map)
}

impl<T: Pod> Deref for Buffer<T> {
    type Target = [T];

    fn deref(&self) -> &[T] {
        bytemuck::cast_slice(match &self.memory {
            Memory::Heap(bytes) => &bytes[self.used.clone()],
            Memory::Mapped(bytes) => &bytes[self.used.clone()],
        })
    }
}

impl<T: Pod> DerefMut for Buffer<T> {
    fn deref_mut(&mut self) -> &mut [T] {
        bytemuck::cast_slice_mut(match &mut self.memory {
            Memory::Heap(bytes) => &mut bytes[self.used.clone()],
            Memory::Mapped(bytes) => &mut bytes[self.used.clone()],
        })
    }
}
