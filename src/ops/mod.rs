//! One operation for each thing that a user can ask for.

pub mod live;
pub mod scaffold;
pub mod toolbox;
