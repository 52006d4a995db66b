//! Packs an export as a ZIP, with the skill's folder at its top, as claude.ai takes it.

use std::io::{Cursor, Write};

use zip::write::SimpleFileOptions;
use zip::{CompressionMethod, DateTime, ZipWriter};

use super::Exported;
use crate::base::failure::{Kind, Result};

impl Exported {
    /// The same files always give the same bytes.
    pub fn zip(&self) -> Result<Vec<u8>> {
        let packed = || -> zip::result::ZipResult<Vec<u8>> {
            let mut archive = ZipWriter::new(Cursor::new(Vec::new()));
            for (name, file) in &self.bundle.files {
                let options = SimpleFileOptions::default()
                    .compression_method(CompressionMethod::Deflated)
                    .last_modified_time(DateTime::default())
                    .unix_permissions(if file.is_executable { 0o755 } else { 0o644 });
                archive.start_file(format!("{}/{name}", self.name), options)?;
                archive.write_all(&file.bytes)?;
            }
            Ok(archive.finish()?.into_inner())
        };
        packed().map_err(|why| Kind::Io.because(format!("cannot pack {}: {why}", self.name)))
    }
}
