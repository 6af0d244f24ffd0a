//! Finds the fields of a task in a table, such as the row `| Depends on | Task 1 |`.

use crate::plan::wording::ProseWords;

const LABELS: &str = "file files files-touched verify run status depends-on dependencies \
                      complexity commit parallel-group independent";

/// The label and the value of each field in the table that has these `rows`. Such a table has
/// either a row for each field, or a column for each and one row of values.
pub fn fields<'a>(rows: &[&'a str]) -> Vec<(&'a str, &'a str)> {
    let is_rule = |row: &str| row.chars().all(|c| matches!(c, '|' | '-' | ':' | ' '));
    let has_header = rows.get(1).is_some_and(|row| is_rule(row));
    let body: Vec<_> = rows[if has_header { 2 } else { 0 }..]
        .iter()
        .map(|row| cells(row))
        .collect();
    if let [values] = &body[..]
        && has_header
    {
        let columns = cells(rows[0]).into_iter().zip(values.iter().copied());
        let columns: Vec<_> = columns.filter(|(label, _)| is_label(label)).collect();
        // One such column may be there by chance, as in a table of files and their changes.
        if columns.len() > 1 {
            return columns;
        }
    }
    let field = |row: Vec<&'a str>| match row[..] {
        [label, value] if is_label(label) => Some((label, value)),
        _ => None,
    };
    body.into_iter().filter_map(field).collect()
}

/// A label in lower case is taken for the name of a column or a key in the task's data.
fn is_label(cell: &str) -> bool {
    cell.trim_start_matches('*').starts_with(char::is_uppercase)
        && ProseWords::of(cell).is_any(LABELS)
}

pub fn cells(row: &str) -> Vec<&str> {
    row.trim_matches('|').split('|').map(str::trim).collect()
}
