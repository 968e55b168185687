//! Room for a copy of the rows, which starts on a cache line.

use std::ops::Range;

use bytemuck::Pod;
use memmap2::MmapMut;
use rayon::prelude::*;

use super::{CACHE_LINE, LANES, Lanes};

/// From this size the allocator maps fresh memory each time, and faulting it in 4 kB at a time is a quarter of a fit.
const LEAST_MAPPED_BYTES: usize = 32 << 20;
/// From this size, clearing it on one thread keeps the others waiting for a tenth of a fit.
const LEAST_SHARED_BYTES: usize = 2 << 20;

pub(super) enum Buffer<T> {
    /// With the part that is used.
    Allocated(Vec<Lanes<T>>, Range<usize>),
    /// In huge pages, where the system grants them.
    Mapped(MmapMut),
}

impl<T: Pod + Send> Buffer<T> {
    pub(super) fn zeroed(count: usize) -> Self {
        let bytes = count * size_of::<T>();
        if cfg!(target_os = "linux")
            && bytes >= LEAST_MAPPED_BYTES
            && let Ok(map) = MmapMut::map_anon(bytes)
        {
            // Refused advice costs only time.
            #[cfg(target_os = "linux")]
            let _ = map.advise(memmap2::Advice::HugePage);
            return Self::Mapped(map);
        }
        let in_a_line = CACHE_LINE / size_of::<T>();
        let (zeros, length) = ([T::zeroed(); LANES], (count + in_a_line).div_ceil(LANES));
        let values = if bytes < LEAST_SHARED_BYTES {
            vec![zeros; length]
        } else {
            rayon::iter::repeat_n(zeros, length).collect()
        };
        let start = values.as_flattened().as_ptr().align_offset(CACHE_LINE) % in_a_line;
        Self::Allocated(values, start..start + count)
    }

    pub(super) fn values(&mut self) -> &mut [T] {
        match self {
            Self::Allocated(values, used) => &mut values.as_flattened_mut()[used.clone()],
            Self::Mapped(map) => bytemuck::cast_slice_mut(map),
        }
    }
}
