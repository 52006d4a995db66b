//! Nothing is spent unasked, and a limit binds.
