//! Ends a program and all that it started, on Windows.
//!
//! Ending only the program would not do: for a `.cmd` file that is `cmd.exe`, and the agent is its
//! child. The system ends a job when its last handle closes, so also when skilldeck is killed.

use std::io;
use std::os::windows::io::{AsRawHandle, FromRawHandle, OwnedHandle};

use tokio::process::{Child, Command};
use windows_sys::Win32::System::JobObjects::{
    AssignProcessToJobObject, CreateJobObjectW, JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE,
    JOBOBJECT_EXTENDED_LIMIT_INFORMATION, JobObjectExtendedLimitInformation,
    SetInformationJobObject,
};

/// The job's only handle.
pub struct Lifeline(OwnedHandle);

impl Lifeline {
    pub fn attach(command: &mut Command) -> io::Result<Self> {
        command.kill_on_drop(true);
        // SAFETY: both arguments may be null.
        let handle = unsafe { CreateJobObjectW(std::ptr::null(), std::ptr::null()) };
        if handle.is_null() {
            return Err(io::Error::last_os_error());
        }
        // SAFETY: the handle is open, and nothing else owns it.
        let job = unsafe { OwnedHandle::from_raw_handle(handle) };

        let mut limits = JOBOBJECT_EXTENDED_LIMIT_INFORMATION::default();
        limits.BasicLimitInformation.LimitFlags = JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE;
        // SAFETY: the pointer is to a local of the class and the size that are given.
        let was_set = unsafe {
            SetInformationJobObject(
                job.as_raw_handle(),
                JobObjectExtendedLimitInformation,
                (&raw const limits).cast(),
                size_of_val(&limits) as u32,
            )
        };
        if was_set == 0 {
            return Err(io::Error::last_os_error());
        }
        Ok(Self(job))
    }

    /// What the child has started before this call is not in the job.
    pub fn adopt(&mut self, child: &Child) {
        if let Some(process) = child.raw_handle() {
            // It fails for a child that has already exited, which leaves nothing to end.
            // SAFETY: both handles are open.
            unsafe { AssignProcessToJobObject(self.0.as_raw_handle(), process) };
        }
    }
}
