//! The one thing that a reader knows of the machine: which paths lead into the user's checkout.

use std::fmt;
use std::rc::Rc;

use super::path::{self, TOP};

type Rewrite = dyn Fn(&str) -> String;

/// By default it knows of no checkout.
#[derive(Clone, Default)]
pub struct UserCheckout(Option<Rc<Rewrite>>);

impl UserCheckout {
    /// `portable` does what [`Self::portable`] says.
    pub fn new(portable: impl Fn(&str) -> String + 'static) -> Self {
        Self(Some(Rc::new(portable)))
    }

    /// `script` with [`TOP`] at the start of each path into the checkout, so that it means the same in any clone.
    pub fn portable(&self, script: &str) -> String {
        self.0.as_ref().map_or_else(|| script.to_owned(), |portable| portable(script))
    }

    /// A normalised path as one from the top, if it is absolute and leads into the checkout.
    pub fn relative(&self, found: &str) -> Option<String> {
        if !path::is_absolute(found) {
            return None;
        }
        // Inside quotes, a name with spaces in it gets none of its own.
        let portable = self.portable(&format!("'{found}"));
        let within = portable.strip_prefix('\'')?.strip_prefix(TOP)?;
        (within.is_empty() || within.starts_with('/')).then(|| within.trim_start_matches('/').to_owned())
    }
}

impl fmt::Debug for UserCheckout {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Checkout")
    }
}
