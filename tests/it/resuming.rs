//! Work that was paid for survives a failure, a limit and a kill.
