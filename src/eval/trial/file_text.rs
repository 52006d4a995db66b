//! What a file holds, as text: the cells of a spreadsheet, or the words of a document or a PDF.

use std::io::{Cursor, Read};

use calamine::{Data, Reader, Sheet, SheetType, Xlsx};
use quick_xml::events::Event;
use zip::ZipArchive;

use crate::base::encoding::decode_lossy;

/// A small archive can unpack to any size.
const MAX_UNPACKED_BYTES: usize = 64 << 20;
const MAX_TEXT_BYTES: usize = 4 << 20;

/// The body of a document, which needs no label.
const MAIN_PARTS: [&str; 2] = ["word/document.xml", "content.xml"];

type AnyError = Box<dyn std::error::Error>;

/// Such as `image/png`. `None` for text.
pub fn binary_type(bytes: &[u8]) -> Option<&'static str> {
    let known = infer::get(bytes).map(|kind| kind.mime_type());
    // Text may start with the letters of some signature by chance.
    if known == Some("application/pdf") || decode_lossy(bytes).contains('\0') {
        return Some(known.unwrap_or("application/octet-stream"));
    }
    None
}

/// `None` for a binary file of a kind that holds no text. It fails for a damaged file.
pub fn text_of(bytes: &[u8]) -> Result<Option<String>, String> {
    let read = match binary_type(bytes) {
        None => Ok(decode_lossy(bytes)),
        Some("application/pdf") => pdf_text(bytes),
        Some(_) if bytes.starts_with(b"PK") => archive_text(bytes),
        Some(_) => return Ok(None),
    };
    read.map(Some)
        .map_err(|error| format!("the file cannot be opened: {error}"))
}

/// The same for a reader, who is told why there is no text.
pub fn shown_text(bytes: &[u8]) -> String {
    match text_of(bytes) {
        Ok(text) => text.unwrap_or_else(|| "(not text)".into()),
        Err(why) => format!("({why})"),
    }
}

fn pdf_text(bytes: &[u8]) -> Result<String, AnyError> {
    let options = lopdf::LoadOptions::with_max_decompressed_size(MAX_UNPACKED_BYTES);
    let document = lopdf::Document::load_mem_with_options(bytes, options)?;
    let mut text = String::new();
    for &page in document.get_pages().keys() {
        let words = document.extract_text_with_limit(&[page], MAX_UNPACKED_BYTES);
        let words = words.unwrap_or_else(|_| "(its text cannot be extracted)".into());
        text += &format!("Page {page}\n{}\n", words.trim());
        if text.len() > MAX_TEXT_BYTES {
            break;
        }
    }
    Ok(text)
}

/// Office's and OpenDocument's files are ZIP archives. Of any other, the names are listed.
fn archive_text(bytes: &[u8]) -> Result<String, AnyError> {
    let mut archive = ZipArchive::new(Cursor::new(bytes))?;
    if archive.decompressed_size() > Some(MAX_UNPACKED_BYTES as u128) {
        return Err("it is too large once unpacked".into());
    }
    let mut names = Vec::new();
    for index in 0..archive.len() {
        names.push(archive.by_index_raw(index)?.name()?.to_string());
    }
    if names.iter().any(|name| name == "xl/workbook.xml") {
        return cells(bytes);
    }
    let mut parts: Vec<_> = names.iter().filter(|name| holds_words(name)).collect();
    if parts.is_empty() {
        return Ok(names.join("\n"));
    }
    // So that slide 10 comes after slide 9.
    parts.sort_by_key(|name| {
        (
            !MAIN_PARTS.contains(&name.as_str()),
            name.replace(char::is_numeric, ""),
            name.len(),
            *name,
        )
    });
    let mut text = String::new();
    for name in parts {
        let mut xml = String::new();
        let part = archive.by_name(name)?;
        part.take(MAX_UNPACKED_BYTES as u64)
            .read_to_string(&mut xml)?;
        if !MAIN_PARTS.contains(&name.as_str()) {
            text += &format!("Part {name}\n");
        }
        text += &format!("{}\n", words_in(&xml)?.trim_end());
    }
    Ok(text)
}

fn holds_words(part: &str) -> bool {
    const STARTS: [&str; 8] = [
        "word/document",
        "word/header",
        "word/footer",
        "word/footnotes",
        "word/comments",
        "ppt/slides/slide",
        "ppt/notesSlides/notesSlide",
        "content",
    ];
    part.ends_with(".xml") && STARTS.iter().any(|start| part.starts_with(start))
}

/// A line for each paragraph, and for each row of a table.
fn words_in(xml: &str) -> Result<String, AnyError> {
    let mut reader = quick_xml::Reader::from_str(xml);
    let mut text = String::new();
    loop {
        match reader.read_event()? {
            Event::Eof => return Ok(text),
            // Text that was deleted with changes tracked, and the codes of fields.
            Event::Start(tag)
                if matches!(tag.local_name().into_inner(), "delText" | "instrText") =>
            {
                reader.read_to_end(tag.name())?;
            }
            Event::Text(words) => text += &words,
            Event::GeneralRef(name) => {
                text += &quick_xml::escape::unescape(&format!("&{};", &*name))?
            }
            Event::Empty(tag) if matches!(tag.local_name().into_inner(), "br" | "tab" | "s") => {
                text.push(' ');
            }
            Event::End(tag) => match tag.local_name().into_inner() {
                "p" | "h" | "tr" | "table-row" => text.push('\n'),
                "tc" | "table-cell" => {
                    text.truncate(text.trim_end_matches('\n').len());
                    text += " | ";
                }
                _ => {}
            },
            _ => {}
        }
    }
}

/// A line for each row: `A1: Total | B1: =SUM(B2:B9) → 12`.
fn cells(bytes: &[u8]) -> Result<String, AnyError> {
    let mut workbook = Xlsx::new(Cursor::new(bytes))?;
    let mut text = String::new();
    for Sheet {
        name: sheet, typ, ..
    } in workbook.sheets_metadata().to_vec()
    {
        text += &format!("Sheet {sheet}");
        if typ != SheetType::WorkSheet {
            text += ": a chart or a dialog, with no cells\n";
            continue;
        }
        // Cell by cell, since a sheet's far corners could span billions of empty ones.
        let mut reader = workbook.worksheet_cells_reader(&sheet)?;
        let mut last_row = None;
        while let Some(cell) = reader.next_cell_with_formula()? {
            let (row, column) = cell.pos;
            let shown = match (cell.formula, shown_value(cell.value.into())) {
                (None, value) if value.is_empty() => continue,
                (None, value) => value,
                (Some(formula), value) if value.is_empty() => format!("={formula}"),
                (Some(formula), value) => format!("={formula} → {value}"),
            };
            text += if last_row.replace(row) == Some(row) {
                " | "
            } else {
                "\n"
            };
            text += &format!("{}{}: {shown}", column_name(column), u64::from(row) + 1);
            if text.len() > MAX_TEXT_BYTES {
                return Ok(text);
            }
        }
        text.push('\n');
    }
    Ok(text)
}

fn shown_value(value: Data) -> String {
    match value {
        Data::DateTime(moment) if moment.is_datetime() => {
            let (year, month, day, hour, minute, ..) = moment.to_ymd_hms_milli();
            if moment.as_f64() < 1.0 {
                return format!("{hour:02}:{minute:02}");
            }
            let whole = format!("{year}-{month:02}-{day:02} {hour:02}:{minute:02}");
            whole.trim_end_matches(" 00:00").to_owned()
        }
        other => other.to_string(),
    }
}

/// Column 0 is A, and 26 is AA.
fn column_name(column: u32) -> String {
    let letter = char::from(b'A' + (column % 26) as u8);
    match column / 26 {
        0 => letter.into(),
        above => format!("{}{letter}", column_name(above - 1)),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const SHEET: &[u8] = include_bytes!("../../../tests/files/sales.xlsx");
    const LETTER: &[u8] = include_bytes!("../../../tests/files/letter.docx");
    const PDF: &[u8] = include_bytes!("../../../tests/files/note.pdf");

    #[test]
    fn office_files_and_pdfs_are_read() {
        let cells =
            "Sheet Sales\nA1: Month | B1: Total\nA2: 2026-03-01 | B2: 12\nAA3: =SUM(B2:B2)\n";
        assert!(
            shown_text(SHEET).starts_with(cells),
            "{}",
            shown_text(SHEET)
        );
        assert_eq!(shown_text(LETTER), "Tea & cake\na | b |\n");
        assert_eq!(shown_text(PDF), "Page 1\nSteep for a minute\n");
    }

    #[test]
    fn a_damaged_file_is_an_error_and_no_panic() {
        let mut random = fastrand::Rng::with_seed(18);
        for file in [SHEET, LETTER, PDF] {
            assert!(text_of(&file[..file.len() / 2]).is_err());
            for _ in 0..50 {
                let mut bytes = file.to_vec();
                bytes[random.usize(..file.len())] = random.u8(..);
                shown_text(&bytes);
            }
        }
    }
}
