//! The parts of a test's id, and whether a task's text or a command names a test or its file.

use super::TestId;

impl TestId {
    /// The ids of the file, the package and the groups that the test lies in.
    pub fn containers(&self) -> impl Iterator<Item = TestId> {
        let id = self.as_str();
        let ends = id
            .match_indices(Self::SEPARATOR)
            .chain(id.match_indices('/'));
        ends.map(|(end, _)| id[..end].into())
    }

    /// The id without its file or package. A test that moves to another file keeps this.
    pub fn without_file(&self) -> Option<&str> {
        Some(self.as_str().split_once(Self::SEPARATOR)?.1)
    }

    /// Whether `text` has the test's own name. A name that is one plain word, such as `add`, counts
    /// only where it is set off as code, since prose may use that word for any reason.
    pub fn is_named_in(&self, text: &str) -> bool {
        let Some(name) = self.own_name() else {
            return false;
        };
        let is_plain_word = name.chars().skip(1).all(char::is_lowercase);
        let is_word_part = |c: char| c.is_alphanumeric() || c == '_';
        text.match_indices(name).any(|(start, _)| {
            let before = text[..start].chars().next_back();
            let mut rest = text[start + name.len()..].chars();
            let after = rest.next();
            // `test_cart.py` names a file, and not the test `test_cart`.
            let is_file = after == Some('.') && rest.next().is_some_and(char::is_alphabetic);
            !before.is_some_and(is_word_part)
                && !after.is_some_and(is_word_part)
                && !is_file
                && (!is_plain_word || before.is_some_and(|c| "`'\":".contains(c)))
        })
    }

    /// Whether a user who types `name` means this test: by its whole id, or by the last of its
    /// parts.
    pub fn answers_to(&self, name: &str) -> bool {
        let is_end_of = |id: &str| {
            let start = id.strip_suffix(name);
            start.is_some_and(|it| {
                it.is_empty() || it.ends_with(Self::SEPARATOR) || it.ends_with('/')
            })
        };
        is_end_of(self.as_str()) || is_end_of(self.without_parameters())
    }

    /// The first part of the id and the last, without parameters.
    pub fn file_and_name(&self) -> Option<(&str, &str)> {
        Some((
            self.as_str().split(Self::SEPARATOR).next()?,
            self.own_name()?,
        ))
    }

    fn own_name(&self) -> Option<&str> {
        let (_, name) = self.without_parameters().rsplit_once(Self::SEPARATOR)?;
        Some(name).filter(|name| !name.is_empty())
    }

    /// The id without pytest's `[parameters]`, and without the number of a duplicate.
    fn without_parameters(&self) -> &str {
        let id = self.as_str();
        let id = match id.rsplit_once(" #") {
            Some((start, number)) if number.parse::<u32>().is_ok() => start,
            _ => id,
        };
        let name_start = id.find(Self::SEPARATOR).unwrap_or(id.len());
        match id[name_start..].find('[') {
            Some(open) if id.ends_with(']') => &id[..name_start + open],
            _ => id,
        }
    }
}

/// The words of `text` that may be paths. A word that goes on with `::` names a test, and is left
/// out.
pub fn paths_in(text: &str) -> impl Iterator<Item = &str> {
    let words = text.split(|c: char| c.is_whitespace() || "`'\"(),;=<>*|".contains(c));
    let words = words.filter(|word| !word.contains(TestId::SEPARATOR));
    let paths = words.filter_map(|word| word.split(':').next());
    paths
        .map(|path| path.trim_start_matches("./").trim_end_matches('.'))
        .filter(|path| path.contains(['.', '/']))
}

/// Whether `written` can mean `file`, which is a path from the top. `written` may start from a
/// directory further down, or from the root of the file system.
pub fn is_path_of(written: &str, file: &str) -> bool {
    let ends_with = |whole: &str, end| {
        whole
            .strip_suffix(end)
            .is_some_and(|it| it.is_empty() || it.ends_with('/'))
    };
    ends_with(file, written) || written.starts_with('/') && ends_with(written, file)
}

pub fn names_file(text: &str, file: &str) -> bool {
    let name = file.rsplit('/').next().unwrap_or(file);
    text.contains(name) && paths_in(text).any(|written| is_path_of(written, file))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_text_names_a_test_by_its_own_name() {
        for (id, text, named) in [
            ("t.py::test_parcel", "Update `test_parcel` to match.", true),
            ("t.py::test_parcel", "Add test_parcel_weight.", false),
            (
                "test_parcel.py::test_parcel",
                "Modify: `test_parcel.py`",
                false,
            ),
            (
                "t.py::Post::test_stamp[a::b]",
                "pytest t.py::Post::test_stamp",
                true,
            ),
            ("[id]/a.test.js::add", "Then add a total.", false),
            ("[id]/a.test.js::add", "Remove the test 'add'.", true),
            (
                "a.test.js::cart::adds an item #2",
                "Mend the test that adds an item.",
                true,
            ),
            ("a.test.js", "Modify: `a.test.js`", false),
        ] {
            assert_eq!(TestId::from(id).is_named_in(text), named, "{id} in {text}");
        }
    }

    #[test]
    fn a_text_names_a_file_from_any_directory() {
        for (text, named) in [
            ("- Modify: `api/tests/test_a.py:10-20`", true),
            ("cd api && pytest ./tests/test_a.py -v", true),
            ("Mend test_a.py.", true),
            ("/slots/1/api/tests/test_a.py(3,1): error", true),
            ("pytest tests/test_a.py::test_new", false),
            ("pytest web/tests/test_a.py", false),
            ("pytest my_test_a.py", false),
        ] {
            assert_eq!(names_file(text, "api/tests/test_a.py"), named, "{text}");
        }
    }
}
