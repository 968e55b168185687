use std::fmt;

use fearless_simd::Level;
#[cfg(target_arch = "x86_64")]
use fearless_simd::Simd;

/// A set of vector instructions that this machine can run. The kernel is compiled for each, and picks at run time.
#[derive(Debug, Clone, Copy)]
pub struct InstructionSet {
    name: &'static str,
    pub(super) level: Level,
}

impl InstructionSet {
    /// The widest, which is the default.
    pub fn widest() -> Self {
        Self::available().next().unwrap_or(Self { name: "portable", level: Level::new() })
    }

    /// Each one that this machine can run, widest first.
    pub fn available() -> impl Iterator<Item = Self> {
        let detected = Level::new();
        #[cfg(target_arch = "x86_64")]
        let levels = [
            ("AVX-512", detected.as_avx512().map(Simd::level)),
            ("AVX2", detected.as_avx2().map(Simd::level)),
            ("SSE2", detected.as_sse2().map(Simd::level)),
        ];
        #[cfg(not(target_arch = "x86_64"))]
        let levels = [(if cfg!(target_arch = "aarch64") { "NEON" } else { "portable" }, Some(detected))];
        levels.into_iter().filter_map(|(name, level)| Some(Self { name, level: level? }))
    }
}

impl PartialEq for InstructionSet {
    fn eq(&self, other: &Self) -> bool {
        self.name == other.name
    }
}

impl fmt::Display for InstructionSet {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name)
    }
}
