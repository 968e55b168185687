//! The system under test.

use std::task::{Context, Poll, Waker};
use std::time::Duration;

use crate::Action;

/// Why a system could not be reached. Any error converts with `?`, and so does a string with `.into()`.
pub type SutError = Box<dyn std::error::Error + Send + Sync>;

/// What the methods of a [`Sut`] return.
pub type SutResult<T = ()> = Result<T, SutError>;

/// A system under test: something that can be reset, sent inputs and listened to.
///
/// The system does the waiting, so this crate needs no runtime. Await a tester under whichever runtime
/// the system needs, or use [`block_on`] if it needs none. Every method must end by itself: give each wait a deadline.
///
/// Models speak in [`Action`]s. Other users of the trait choose their own input and output types.
///
/// ```
/// use std::time::Duration;
/// use fieldtest_mbt::{Action, Sut, SutResult, block_on};
///
/// #[derive(Default)]
/// struct Echo(Option<Action>);
///
/// impl Sut for Echo {
///     async fn reset(&mut self) -> SutResult {
///         self.0 = None;
///         Ok(())
///     }
///
///     async fn send(&mut self, input: &Action) -> SutResult {
///         self.0 = Some(input.clone());
///         Ok(())
///     }
///
///     async fn observe(&mut self, _timeout: Duration) -> SutResult<Option<Action>> {
///         Ok(self.0.take())
///     }
/// }
///
/// let mut echo = Echo::default();
/// block_on(echo.send(&"ping".into()))?;
/// assert_eq!(block_on(echo.observe(Duration::ZERO))?, Some("ping".into()));
/// # Ok::<(), fieldtest_mbt::SutError>(())
/// ```
#[allow(async_fn_in_trait, reason = "a test awaits its system in place, so the futures need not be Send")]
pub trait Sut<Input = Action, Output = Action> {
    /// Returns to the initial state, and drops the outputs not yet observed. Called before every run.
    async fn reset(&mut self) -> SutResult;

    /// Hands over one input, without waiting for an answer.
    async fn send(&mut self, input: &Input) -> SutResult;

    /// The next output, or `None` if none came within `timeout`.
    /// With a zero timeout, it gives an output only if one has already arrived.
    async fn observe(&mut self, timeout: Duration) -> SutResult<Option<Output>>;

    /// Takes the output that [`observe`](Self::observe) would give with no wait, and lends it; or returns `None`, and
    /// is then observed. Only a system in this process that keeps its outputs in a table gains by it: it saves a copy.
    #[inline]
    fn lend_output(&mut self) -> Option<&Output> {
        None
    }

    /// The simulated time since the last reset, or `None` for a system that lives in real time.
    ///
    /// Simulated time passes only inside [`observe`](Self::observe): up to the first output, or by the whole timeout.
    fn clock(&self) -> Option<Duration> {
        None
    }

    /// Whether an input has taken effect when [`send`](Self::send) returns, so that no earlier output can still be
    /// on its way. Unless it has, a tester also accepts what the system would do had the two crossed.
    fn is_synchronous(&self) -> bool {
        self.clock().is_some()
    }
}

impl<Input, Output, S: Sut<Input, Output>> Sut<Input, Output> for &mut S {
    async fn reset(&mut self) -> SutResult {
        S::reset(self).await
    }

    async fn send(&mut self, input: &Input) -> SutResult {
        S::send(self, input).await
    }

    async fn observe(&mut self, timeout: Duration) -> SutResult<Option<Output>> {
        S::observe(self, timeout).await
    }

    #[inline]
    fn lend_output(&mut self) -> Option<&Output> {
        S::lend_output(self)
    }

    fn clock(&self) -> Option<Duration> {
        S::clock(self)
    }

    fn is_synchronous(&self) -> bool {
        S::is_synchronous(self)
    }
}

/// Runs any of this crate's async functions to its end on the calling thread.
///
/// Inside an async test, await the function instead: blocking there starves the tasks that talk to the
/// system, which then looks silent.
pub fn block_on<T>(future: impl Future<Output = T>) -> T {
    // A system in this process never waits, and starting the reactor would cost more than a short test does.
    let mut future = std::pin::pin!(future);
    match future.as_mut().poll(&mut Context::from_waker(Waker::noop())) {
        Poll::Ready(value) => value,
        Poll::Pending => async_io::block_on(future),
    }
}

/// A Rust value as a system under test: `react` takes each input and returns the outputs that it causes.
///
/// A reset replaces the value with a new one from `create`.
///
/// ```
/// use fieldtest_mbt::{Action, Reactive};
///
/// let counter = Reactive::new(|| 0, |count: &mut u32, input: &Action| {
///     *count += u32::from(*input == "press");
///     (*input == "ask").then(|| Action::with_data("count", [*count]))
/// });
/// ```
pub struct Reactive<T, Create, React, Output = Action> {
    value: T,
    create: Create,
    react: React,
    outputs: std::collections::VecDeque<Output>,
}

impl<T, Create: FnMut() -> T, React, Output> Reactive<T, Create, React, Output> {
    /// Wraps a value. `react` may return a `Vec`, an `Option` or an array.
    pub fn new<Input, Outputs>(mut create: Create, react: React) -> Self
    where
        React: FnMut(&mut T, &Input) -> Outputs,
        Outputs: IntoIterator<Item = Output>,
    {
        Self { value: create(), create, react, outputs: Default::default() }
    }
}

impl<T, Create, React, Input, Output, Outputs> Sut<Input, Output> for Reactive<T, Create, React, Output>
where
    Create: FnMut() -> T,
    React: FnMut(&mut T, &Input) -> Outputs,
    Outputs: IntoIterator<Item = Output>,
{
    async fn reset(&mut self) -> SutResult {
        self.value = (self.create)();
        self.outputs.clear();
        Ok(())
    }

    async fn send(&mut self, input: &Input) -> SutResult {
        self.outputs.extend((self.react)(&mut self.value, input));
        Ok(())
    }

    async fn observe(&mut self, _timeout: Duration) -> SutResult<Option<Output>> {
        Ok(self.outputs.pop_front())
    }

    fn is_synchronous(&self) -> bool {
        true
    }
}
