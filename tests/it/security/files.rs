//! What a save keeps.

use std::fs;
use std::os::unix::fs::{MetadataExt, PermissionsExt, chown};

use serde_json::json;

use super::{caller_of, run};
use crate::support::Scratch;

#[test]
fn a_save_keeps_hard_links_owner_mode_and_attributes() {
    let scratch = Scratch::new();
    scratch.write("write.skill.js", caller_of("file-write"));
    scratch.write("alone", "old text");
    scratch.write("linked", "old text");
    fs::hard_link(scratch.project.join("linked"), scratch.project.join("twin")).unwrap();
    for name in ["alone", "linked"] {
        let path = scratch.project.join(name);
        // Only root can give a file away. For anyone else, the owner that must stay is their own.
        let _ = chown(&path, Some(1234), Some(1234));
        fs::set_permissions(&path, PermissionsExt::from_mode(0o640)).unwrap();
        #[cfg(target_os = "linux")]
        let is_marked = attribute::set(&path);
        let identity = || {
            let metadata = fs::metadata(&path).unwrap();
            [
                metadata.uid(),
                metadata.gid(),
                metadata.mode(),
                metadata.nlink() as u32,
            ]
        };
        let before = identity();
        for content in ["a longer text than before", "short"] {
            run(&scratch, "write", json!({"path": name, "content": content}));
            assert_eq!(scratch.read(name), content);
            assert_eq!(identity(), before, "{name}");
        }
        #[cfg(target_os = "linux")]
        assert_eq!(attribute::is_set(&path), is_marked, "{name}");
    }
    assert_eq!(scratch.read("twin"), "short");
    let mut entries = fs::read_dir(&scratch.project).unwrap().flatten();
    assert!(!entries.any(|entry| {
        entry
            .file_name()
            .to_string_lossy()
            .starts_with(".skilldeck-tmp")
    }));
}

/// The extended attribute `user.mark`.
#[cfg(target_os = "linux")]
pub mod attribute {
    use std::fs::File;
    use std::os::fd::AsRawFd;
    use std::path::Path;

    /// False on a file system with no such attributes.
    pub fn set(path: &Path) -> bool {
        let file = File::open(path).unwrap();
        // SAFETY: both strings are static, and the value has one byte.
        unsafe {
            libc::fsetxattr(
                file.as_raw_fd(),
                c"user.mark".as_ptr(),
                c"1".as_ptr().cast(),
                1,
                0,
            ) == 0
        }
    }

    pub fn is_set(path: &Path) -> bool {
        let file = File::open(path).unwrap();
        // SAFETY: with a size of zero, the call only asks for the value's length.
        unsafe {
            libc::fgetxattr(
                file.as_raw_fd(),
                c"user.mark".as_ptr(),
                std::ptr::null_mut(),
                0,
            ) == 1
        }
    }
}
