//! Room for a copy of the rows.

use memmap2::MmapMut;

use super::rows::Value;

/// From this size the allocator maps fresh memory each time, and faulting it in 4 kB at a time is a quarter of a fit.
const LEAST_MAPPED_BYTES: usize = 32 << 20;

pub(super) enum Buffer<T> {
    Allocated(Vec<T>),
    /// In huge pages, where the system grants them.
    Mapped(MmapMut),
}

impl<T: Value> Buffer<T> {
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
        Self::Allocated(vec![T::narrow(0.0); count])
    }

    pub(super) fn values(&mut self) -> &mut [T] {
        match self {
            Self::Allocated(values) => values,
            Self::Mapped(map) => bytemuck::cast_slice_mut(map),
        }
    }
}
