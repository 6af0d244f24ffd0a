//! Tells the secrets in a `copy` file from its ordinary settings, by the name of each key and the
//! look of its value.

use std::collections::BTreeMap;

use serde_json::Value;

/// Maps each secret to its key. The key is empty for a line that assigns nothing, such as a line of
/// a PEM file.
pub type FoundSecrets = BTreeMap<String, String>;

/// A key that contains one of these names a secret.
const SECRET_KEYS: [&str; 10] = [
    "key",
    "secret",
    "token",
    "pass",
    "pw",
    "credential",
    "auth",
    "private",
    "salt",
    "webhook",
];

/// A key that ends in one of these words names a setting, whatever else it contains.
const SETTING_KEYS: &str = "adapter addr address algorithm app audience author backend branch bucket color currency \
     database db description dir directory domain driver email enabled encoding endpoint engine \
     env environment file format from host hostname hosts interval issuer lang language length \
     level limit locale mode model module name namespace origin origins path port prefix project \
     provider queue region root schema size stage table theme timeout timezone title topic ttl \
     type tz uri url user username version zone";

/// The length of the shortest value that is masked when its key names a secret.
pub const SHORTEST_UNDER_SECRET_KEY: usize = 6;
/// The length of the shortest value that is masked under any other key.
const SHORTEST: usize = 10;

/// A line of a key file, such as PEM, is at least this long.
const SHORTEST_LINE: usize = 16;

/// Values that are never masked, because ordinary code and prose contain them too.
const COMMON: [&str; 14] = [
    "authorized_user",
    "changeme",
    "default",
    "development",
    "disabled",
    "enabled",
    "example",
    "localhost",
    "password",
    "postgres",
    "postgresql",
    "production",
    "secret",
    "service_account",
];

/// What a key's name says about its value.
#[derive(Clone, Copy, PartialEq)]
enum KeyKind {
    Secret,
    Unclear,
    Setting,
}

impl KeyKind {
    fn of(key: &str) -> Self {
        let lower = key.to_ascii_lowercase();
        let ends_in = |word: &str| {
            let Some(at) = lower.strip_suffix(word).map(str::len) else {
                return false;
            };
            let (before, word) = key.split_at(at);
            !before.ends_with(char::is_alphabetic)
                || before.ends_with(char::is_lowercase) && word.starts_with(char::is_uppercase)
        };
        // A webhook's URL is a secret, because anyone who has it can use the webhook.
        if SETTING_KEYS.split(' ').any(ends_in) && !lower.contains("webhook") {
            Self::Setting
        } else if SECRET_KEYS.iter().any(|word| lower.contains(word)) {
            Self::Secret
        } else {
            Self::Unclear
        }
    }

    fn marks_as_secret(self, value: &str) -> bool {
        let is_plain = COMMON.iter().any(|word| value.eq_ignore_ascii_case(word))
            || value.starts_with("-----")
            || value.contains('\0');
        let is_location = is_local(value) || value.starts_with("./") || value.contains("://");
        !is_plain
            && match self {
                Self::Secret => value.len() >= SHORTEST_UNDER_SECRET_KEY,
                Self::Unclear if !is_location => value.len() >= SHORTEST,
                Self::Unclear | Self::Setting => value.len() >= SHORTEST && looks_random(value),
            }
    }
}

/// The `KEY=value` and `key: value` lines of an env, INI, TOML or YAML file.
pub fn assignments(text: &str) -> impl Iterator<Item = (&str, &str)> {
    text.trim_start_matches('\u{feff}')
        .lines()
        .filter_map(assignment)
}

fn assignment(line: &str) -> Option<(&str, &str)> {
    let line = line
        .trim()
        .trim_start_matches("export ")
        .trim_start_matches("- ");
    let separator = [line.find('='), line.find(": ")]
        .into_iter()
        .flatten()
        .min()?;
    let key = line[..separator].trim().trim_matches(['"', '\'']);
    let value = line[separator + 1..].trim();
    let value = match value.chars().next() {
        Some(quote @ ('"' | '\'' | '`')) => up_to_closing(quote, &value[1..]),
        _ => value.split(" #").next().unwrap_or(value).trim_end(),
    };
    Some((key, value))
}

/// Returns `text` up to its closing quote. A comment after the value may contain quotes of its own.
fn up_to_closing(quote: char, text: &str) -> &str {
    let is_before_comment = |&at: &usize| {
        !text[..at].ends_with('\\') && text[at + 1..].trim_start().starts_with(['#', ';'])
    };
    let closing = text
        .match_indices(quote)
        .map(|(at, _)| at)
        .find(is_before_comment)
        .or(text.rfind(quote));
    closing.map_or(text, |at| &text[..at])
}

/// Adds the secrets in `text`, the content of a `copy` file.
pub fn find(text: &str, found: &mut FoundSecrets) {
    let text = text.trim_start_matches('\u{feff}');
    if let Ok(json @ (Value::Object(_) | Value::Array(_))) = serde_json::from_str(text) {
        for (key, text) in json_strings(None, &json) {
            let key = key.unwrap_or_default();
            add(key, KeyKind::of(key), text, found);
        }
        return;
    }
    for line in text.lines().map(str::trim) {
        match assignment(line) {
            // A line of base64 may end in `=` without being an assignment.
            Some((key, value)) if !value.trim_matches(['=', '"']).is_empty() => {
                add(key, KeyKind::of(key), value, found)
            }
            _ if is_key_material(line) => add(
                "",
                KeyKind::Secret,
                line.trim_matches(['"', '\'', ',']),
                found,
            ),
            _ => add("", KeyKind::Setting, line, found),
        }
    }
}

/// Each string in `json`, with the name of the nearest field around it, or else with `name`.
pub fn json_strings<'a>(name: Option<&'a str>, json: &'a Value) -> Vec<(Option<&'a str>, &'a str)> {
    match json {
        Value::String(text) => vec![(name, text)],
        Value::Array(items) => items
            .iter()
            .flat_map(|item| json_strings(name, item))
            .collect(),
        Value::Object(fields) => fields
            .iter()
            .flat_map(|(name, field)| json_strings(Some(name), field))
            .collect(),
        _ => Vec::new(),
    }
}

fn is_key_material(line: &str) -> bool {
    let is_name = line.ends_with('=') && line.bytes().all(|byte| !byte.is_ascii_lowercase())
        || line.ends_with(':');
    line.len() >= SHORTEST_LINE
        && !is_name
        && !line.contains(char::is_whitespace)
        && !line.starts_with(['#', '['])
}

fn add(key: &str, kind: KeyKind, value: &str, found: &mut FoundSecrets) {
    // Output is masked one line at a time, so each line of a value is a secret of its own. In an
    // env file, the line breaks of a private key are written as `\n`.
    for line in value
        .lines()
        .flat_map(|line| line.split("\\n"))
        .map(str::trim)
    {
        for (kind, part) in parts(kind, line) {
            if kind.marks_as_secret(part) {
                found
                    .entry(part.to_owned())
                    .or_insert_with(|| key.to_owned());
            }
        }
    }
}

/// Adds a value that is known to be a secret, with those of its parts that could be used alone.
pub fn add_secret(key: &str, value: &str, found: &mut FoundSecrets) {
    add(key, KeyKind::Secret, value, found);
}

/// Adds a password whole, unless it is too short or too common to be told from other text.
pub fn add_password(key: &str, password: &str, found: &mut FoundSecrets) {
    if KeyKind::Secret.marks_as_secret(password) && !password.contains('\n') {
        found
            .entry(password.to_owned())
            .or_insert_with(|| key.to_owned());
    }
}

/// `value` itself, and each part of it that could be used alone, such as the password in a URL.
fn parts(kind: KeyKind, value: &str) -> Vec<(KeyKind, &str)> {
    let mut parts = vec![(kind, value)];
    for item in value
        .split(',')
        .map(|item| item.trim_matches([' ', '"', '\'', '[', ']']))
    {
        parts.push((kind, item));
        let login = item
            .split_once("://")
            .and_then(|(_, address)| address.rsplit_once('@')?.0.split_once(':'));
        if let Some((_, password)) = login
            && !password.contains('/')
        {
            parts.push((KeyKind::Secret, password));
        }
        for word in item.split([' ', '\t', ';', '&', '?', '"', '\'', '{', '}']) {
            // A field of a query or a connection string has a name of its own.
            parts.extend(
                word.split_once('=')
                    .map(|(name, field)| (KeyKind::of(name), field)),
            );
            // One word of a passphrase is not a secret, but the token after `Bearer` is.
            let is_word = word.len() < SHORTEST_LINE && word.chars().all(char::is_alphabetic);
            if kind == KeyKind::Secret && !is_word && !item.starts_with("-----") {
                parts.push((kind, word));
            }
            parts.extend(
                word.split(['/', ':', '@', '='])
                    .map(|piece| (KeyKind::Setting, piece)),
            );
        }
    }
    parts
}

/// Whether `value` holds a run of letters and digits that no person would have made up.
pub fn looks_random(value: &str) -> bool {
    value
        .as_bytes()
        .split(|byte| !byte.is_ascii_alphanumeric())
        .any(|run| {
            let is_mixed = transitions(run, u8::is_ascii_uppercase) * 5 >= run.len() * 2
                || run.iter().all(u8::is_ascii_hexdigit);
            run.len() >= 8 && transitions(run, u8::is_ascii_digit) >= 3
                || run.len() >= 16 && is_mixed
                || run.len() >= 32
        })
}

/// Whether `value` looks like a generated key or a password, and not like a name made of words and
/// numbers, such as `gpt-4o-mini`.
pub fn looks_generated(value: &str) -> bool {
    let is_uuid = value.len() == 36 && value.chars().all(|c| c.is_ascii_hexdigit() || c == '-');
    let is_api_key = value.starts_with("sk-") || value.starts_with("sk_");
    let has_symbol =
        value.contains(['!', '#', '$', '%', '^', '&']) && !value.contains([' ', '/', '{']);
    // A short key has few digits, but changes case more often than a name does, or is longer than a
    // word.
    let is_short_key = value
        .split(|c: char| !c.is_ascii_alphanumeric())
        .any(|run| {
            let transitions = transitions(run.as_bytes(), u8::is_ascii_uppercase);
            run.contains(|c: char| c.is_ascii_digit())
                && (run.len() >= 12 && transitions * 3 >= run.len()
                    || run.len() >= 20 && transitions == 0)
        });
    let is_number = !value.contains(char::is_alphabetic);
    value.len() >= SHORTEST
        && !is_number
        && (looks_random(value) || is_uuid || is_api_key || has_symbol || is_short_key)
}

/// How often `is` differs between one byte of `run` and the next.
fn transitions(run: &[u8], is: fn(&u8) -> bool) -> usize {
    run.windows(2)
        .filter(|pair| is(&pair[0]) != is(&pair[1]))
        .count()
}

fn is_local(host: &str) -> bool {
    matches!(
        host.split(':').next(),
        Some("localhost" | "127.0.0.1" | "0.0.0.0")
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    fn secrets(text: &str) -> Vec<String> {
        let mut found = FoundSecrets::new();
        find(text, &mut found);
        found.into_keys().collect()
    }

    #[test]
    fn a_secret_is_found_however_it_is_written() {
        for (text, secret) in [
            ("\u{feff}export API_KEY=\"abc123\" # mine\r\n", "abc123"),
            ("PLAIN=0123456789ab # note\r\n", "0123456789ab"),
            ("UNCLEAR=correcthorse", "correcthorse"),
            (r#"API_KEY="abc123" # the "live" key"#, "abc123"),
            (r#"AUTH_HEADER="Bearer sk-live-1""#, "sk-live-1"),
            ("API_KEYS=firstone,secondone", "secondone"),
            (r#"tokens = ["first-1", "second-2"]"#, "first-1"),
            ("tokens:\n  - sk-ZQ81xxyy77ab\n", "sk-ZQ81xxyy77ab"),
            ("RPC_URL=https://x.example/v1?a=1&apikey=abcdef", "abcdef"),
            ("RPC_URL=https://x.example/v1/ZQ81xxyy77ab", "ZQ81xxyy77ab"),
            ("WEBHOOK_URL=https://x.example/abc", "https://x.example/abc"),
            ("DB=Server=db;Password=hunter22;", "hunter22"),
            ("DB_URL=postgres://app:hunter22@db/app", "hunter22"),
            ("APP_NAME=ZQ81xxyy77ab", "ZQ81xxyy77ab"),
            ("# OLD_TOKEN=sk-retired-1\n", "sk-retired-1"),
            ("TOKEN=YWJjZGVmZ2g=", "YWJjZGVmZ2g="),
            ("db:\n  password: 'p4ss: word'\n  pool: 5\n", "p4ss: word"),
            (
                r#"{"type":"service_account","nested":{"token":"t0ken-1"}}"#,
                "t0ken-1",
            ),
            (
                "-----BEGIN KEY-----\nc2Vjb25kIGxpbmUx==\n-----END KEY-----\n",
                "c2Vjb25kIGxpbmUx==",
            ),
            (
                r#"KEY="-----BEGIN KEY-----\nMIIEvQIBADANBgkqhkiG\n-----END KEY-----""#,
                "MIIEvQIBADANBgkqhkiG",
            ),
            (
                "0123456789abcdef0123456789abcdef\n",
                "0123456789abcdef0123456789abcdef",
            ),
            (
                "//registry.example.com/:_authToken=npm_abcdef\n",
                "npm_abcdef",
            ),
        ] {
            assert!(
                secrets(text).iter().any(|found| found == secret),
                "{text}: {:?}",
                secrets(text)
            );
        }
    }

    #[test]
    fn settings_and_the_words_around_a_secret_are_none() {
        for (text, expected) in [
            (
                "DEBUG=true\nPORT=3000\nHOST=localhost\nNODE_ENV=development\nURL=http://localhost:3000/api\n",
                &[][..],
            ),
            (
                "POSTGRES_PASSWORD=postgres\nSOME_LONG_UNSET_NAME=\n# Settings for development\n",
                &[],
            ),
            (
                "APP_NAME=MyShopApplication\nappTitle: My Shop Application\nAWS_REGION=eu-central-1",
                &[],
            ),
            (
                "API=https://api.example.com/v1\nAUTH_URL=https://auth.example.com\nTOKEN_TTL=3600000",
                &[],
            ),
            ("KEY=\"-----BEGIN PRIVATE KEY-----\"", &[]),
            (
                "PASSPHRASE=correct horse battery",
                &["correct horse battery"],
            ),
            ("AUTH=Bearer abc123", &["Bearer abc123", "abc123"]),
        ] {
            assert_eq!(secrets(text), expected, "{text}");
        }
    }
}
