//! How often a case or a query is run.

/// What is planned for, and what an estimate counts.
pub const USUAL_RUNS: usize = 3;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Runs {
    /// Fewer than usual if that settles the question, and in a comparison more if it is close.
    #[default]
    UntilSettled,
    Exactly(usize),
}

impl Runs {
    pub fn planned(self) -> usize {
        match self {
            Self::UntilSettled => USUAL_RUNS,
            Self::Exactly(runs) => runs,
        }
    }
}
