//! Tests of the public interface.

mod expr;
