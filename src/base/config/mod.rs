//! The user's settings and folders, and the reading and writing of skilldeck's own files.
//!
//! The user's settings and permissions never come from a project, so a stranger's repository cannot grant
//! itself anything.

mod environment;
mod files;
mod home;
mod permissions;
mod settings;
mod sources;
mod workbench;

pub use environment::Environment;
pub use files::{
    FORMAT_VERSION, parse_toml, read_json, read_text, refuse_newer, state_folder, versioned_json,
    write_json, write_state,
};
pub use home::{Home, abbreviate, expand_home};
pub use permissions::Permissions;
pub use settings::{Config, Price, ProviderSettings, is_amount};
pub use sources::{Source, Trust};
pub use workbench::WorkbenchState;
