//! Each promise of docs/security.md.
