//! Looks values up in a manifest in TOML.

/// A TOML document whose values are looked up by dotted keys, such as `tool.uv.package`.
#[derive(Default)]
pub struct TomlDocument(pub toml::Table);

impl TomlDocument {
    pub fn get(&self, key: &str) -> Option<&toml::Value> {
        let mut keys = key.split('.');
        let first = self.0.get(keys.next()?)?;
        keys.try_fold(first, |value, key| value.get(key))
    }

    /// The keys and values of the table at `key`.
    pub fn table(&self, key: &str) -> impl Iterator<Item = (&String, &toml::Value)> + use<'_> {
        self.get(key)
            .and_then(toml::Value::as_table)
            .into_iter()
            .flatten()
    }

    pub fn has(&self, key: &str) -> bool {
        self.get(key).is_some()
    }

    pub fn text(&self, key: &str) -> Option<&str> {
        self.get(key)?.as_str()
    }

    pub fn list(&self, key: &str) -> &[toml::Value] {
        self.get(key)
            .and_then(toml::Value::as_array)
            .map_or(&[], Vec::as_slice)
    }

    pub fn strings(&self, key: &str) -> Vec<String> {
        self.list(key)
            .iter()
            .filter_map(|item| item.as_str().map(String::from))
            .collect()
    }
}
