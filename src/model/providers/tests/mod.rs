//! What each protocol sends, and how it reads what comes back.

mod requests;
mod streams;
