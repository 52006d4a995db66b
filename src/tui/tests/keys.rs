//! Names for the default keys that the tests press, in the notation of `Bench::keys`.

pub const ENTER: &str = "<enter>";
pub const BACK: &str = "<esc>";
pub const QUIT: &str = "q";
pub const PALETTE: &str = ":";

pub const AUTHOR_SCREEN: &str = "1";
pub const TESTS_SCREEN: &str = "2";
pub const DISCOVER_SCREEN: &str = "3";
pub const PLANS_SCREEN: &str = "4";

pub const CASCADE: &str = "c";
pub const MIDDLEWARE: &str = "m";
pub const TRANSCRIPT: &str = "v";
pub const GROUP_BY_TAG: &str = "ggg";
pub const JUMP_BACK: &str = "<ctrl-o>";
pub const NEW_SKILL: &str = "n";

pub const EDIT: &str = "e";
pub const PREVIEW: &str = "p";
pub const SAVE: &str = "<ctrl-s>";
pub const FIX: &str = "f";
pub const UNDO: &str = "u";
pub const SEARCH: &str = "<ctrl-f>";
pub const COMPLETE: &str = "<ctrl-n>";

pub const RUN: &str = "r";
pub const TEST: &str = "t";
pub const SAVE_AS_CASE: &str = "S";
pub const SHOW_PROMPT: &str = "P";
/// A saved run, or on the Plans screen a plan.
pub const OPEN_SAVED: &str = "o";
pub const DROP: &str = "x";
