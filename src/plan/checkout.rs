//! Tells which absolute paths lead into the user's checkout. This is all that a plan's reader knows
//! of the machine.

use std::rc::Rc;

use super::path::{self, TOP};

type Rewrite = dyn Fn(&str) -> String;

/// Rewrites paths into the user's checkout. The default value knows of no checkout, and rewrites
/// nothing.
#[derive(Clone, Default)]
pub struct UserCheckout(Option<Rc<Rewrite>>);

impl UserCheckout {
    /// `portable` implements [`Self::portable`]. The caller supplies it because it has to look at
    /// the file system.
    pub fn new(portable: impl Fn(&str) -> String + 'static) -> Self {
        Self(Some(Rc::new(portable)))
    }

    /// Replaces the path of the checkout in `script` with [`TOP`], so that the script means the
    /// same in any clone.
    pub fn portable(&self, script: &str) -> String {
        self.0
            .as_ref()
            .map_or_else(|| script.to_owned(), |portable| portable(script))
    }

    /// The path from the top of the repository, if the normalised path `written` is absolute and
    /// leads into the checkout.
    pub fn relative(&self, written: &str) -> Option<String> {
        if !path::is_absolute(written) {
            return None;
        }
        // The rewrite adds shell quoting where it is needed. After an opening quote it adds none.
        let portable = self.portable(&format!("'{written}"));
        let within = portable.strip_prefix('\'')?.strip_prefix(TOP)?;
        (within.is_empty() || within.starts_with('/'))
            .then(|| within.trim_start_matches('/').to_owned())
    }
}
