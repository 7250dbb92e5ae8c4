//! The window on Linux, built on `mremap` and a `SIGSEGV` handler.

mod fault;
mod mapping;
mod pages;
mod registry;
mod residency;

pub(super) use mapping::Mapping;

pub(crate) const SUPPORTED: bool = true;

/// The fewest lines that fill a whole number of pages. The window maps such *granules*.
pub(crate) fn granule_lines(line_bytes: usize) -> usize {
    lines_in_whole_pages(line_bytes, pages::page_size())
}

fn lines_in_whole_pages(line_bytes: usize, page_size: usize) -> usize {
    page_size >> line_bytes.trailing_zeros().min(page_size.trailing_zeros())
}

#[test]
fn granules_are_whole_pages_of_any_size() {
    for (line_bytes, page_size, lines) in [
        (4096, 4096, 1),
        (1024, 4096, 4),
        (3 * 2048, 4096, 2),
        (16384, 4096, 1),
        (4096, 16384, 4),
        (3 * 4096, 65536, 16),
    ] {
        assert_eq!(lines_in_whole_pages(line_bytes, page_size), lines);
    }
}
