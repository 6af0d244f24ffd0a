//! Telling which environment variables are secrets. The rule is stricter than that of a `copy` file, since most
//! variables are settings: the name has to say so, or the value has to hold a URL's password.

use std::path::Path;

use serde_json::Value;

use super::values::{self, Found, looks_random};

/// A word that ends in one of these names a secret, as `PGPASSWORD` does.
const SECRET_ENDINGS: &str = "accesskey apikey authkey credential credentials masterkey passphrase passwd password \
    privatekey secret secretkey sshpass token";

/// These name a secret only as whole words: `GIT_ASKPASS` is a program.
const SECRET_WORDS: &str = "authorization creds pass pw pwd";

/// These name a secret or a setting, so the value decides.
const DOUBTFUL_WORDS: &str = "auth bearer cookie jwt key keys passwords pat salt secrets tokens webhook";

/// After one of these, `KEY` is a secret.
const SECRET_KEYS: &str = "access account admin api app auth deploy encryption license master private secret signing";

/// After one of these, `KEY` is none.
const PLAIN_KEYS: &str = "cache config foreign gpg host idempotency partition primary project routing sort";

/// A name that ends in one of these describes a secret and holds none, as `TOKEN_URL` does.
const DESCRIPTIONS: &str = "algorithm arn audience backend cmd command dir directory domain endpoint file filename \
    fingerprint format helper host id ids issuer length location method mode name path policy prefix provider region \
    scope scopes sock socket source store ttl type uri url user username version";

/// A placeholder is one of these words or of [`FILLERS`], or several of which one is from this list.
const PLACEHOLDERS: &str = "change changeit changeme dummy empty example fake invalid mock no none not placeholder \
    redacted replace sample test testing todo unset unused your";

const FILLERS: &str = "123 1234 12345 123456 12345678 a access admin api dev false here ignore key local me minioadmin \
    mysql needed ollama pass password real required root secret set sk token true used";

const KEY_FILES: [&str; 12] =
    [".asc", ".crt", ".env", ".gpg", ".jks", ".json", ".key", ".p12", ".pem", ".txt", ".yaml", ".yml"];

/// What a variable's name says of its value.
#[derive(Clone, Copy, PartialEq)]
enum Name {
    Secret,
    Doubtful,
    Plain,
}

impl Name {
    fn of(name: &str) -> Self {
        let words = words(name);
        let words: Vec<&str> = words.iter().map(String::as_str).collect();
        let is_secret =
            |word: &str| is_among(word, SECRET_WORDS) || SECRET_ENDINGS.split(' ').any(|ending| word.ends_with(ending));
        let is_key_of = |kinds| words.windows(2).any(|pair| is_among(pair[0], kinds) && pair[1].starts_with("key"));
        match words[..] {
            [] | ["pwd"] => Self::Plain,
            // A webhook's address is all that it takes to use it.
            [.., "webhook", "url"] => Self::Doubtful,
            [.., last] if is_among(last, DESCRIPTIONS) => Self::Plain,
            [.., last] if is_secret(last) => Self::Secret,
            _ if is_key_of(PLAIN_KEYS) || words.iter().any(|word| is_among(word, "public publishable")) => Self::Plain,
            [.., "key" | "keys"] if is_key_of(SECRET_KEYS) => Self::Secret,
            _ if words.iter().any(|word| is_secret(word) || is_among(word, DOUBTFUL_WORDS)) => Self::Doubtful,
            _ => Self::Plain,
        }
    }

    fn hides(self, value: &str) -> bool {
        let is_number = value.chars().all(|c| c.is_ascii_digit() || "._,".contains(c));
        let has_digits = value.len() >= 8 && value.contains(|c: char| c.is_ascii_digit());
        let is_possible = match self {
            Self::Plain => false,
            _ if value.contains("://") => looks_random(value),
            Self::Secret => true,
            Self::Doubtful => !is_number && (has_digits || looks_random(value)),
        };
        is_possible && !is_placeholder(value) && !is_path(value)
    }
}

/// Adds the secrets that the variable `name` holds.
pub fn find(name: &str, value: &str, found: &mut Found) {
    let value = value.trim();
    for password in passwords_in_urls(value).filter(|password| !is_placeholder(password)) {
        values::add_word(name, password, found);
        values::add_word(name, &percent_decoded(password), found);
    }
    let said = Name::of(name);
    match serde_json::from_str(value) {
        Ok(json @ (Value::Object(_) | Value::Array(_))) if said != Name::Plain => {
            find_in_json(name, said, &json, found)
        }
        _ if said.hides(value) => values::add_secret(name, value, found),
        _ => {}
    }
}

/// In a credentials document, such as a service account's, each field has a name of its own.
fn find_in_json(variable: &str, said: Name, json: &Value, found: &mut Found) {
    match json {
        Value::String(text) if said.hides(text) => values::add_secret(variable, text, found),
        Value::Array(items) => items.iter().for_each(|item| find_in_json(variable, said, item, found)),
        Value::Object(fields) => {
            fields.iter().for_each(|(name, field)| find_in_json(variable, Name::of(name), field, found));
        }
        _ => {}
    }
}

/// The passwords of the URLs in `value`: before an `@`, or in a query as JDBC has them.
fn passwords_in_urls(value: &str) -> impl Iterator<Item = &str> {
    let addresses = value.split("://").skip(1).filter_map(|rest| rest.split([' ', '\n', '"']).next());
    addresses.flat_map(|address| {
        let before_query = address.split('?').next().unwrap_or(address);
        let login = before_query.rsplit_once('@').map(|(login, _)| login);
        let password = login.and_then(|login| match login.split_once(':') {
            // This is a port and a path, as in `host:4873/@scope`.
            Some((_, rest)) if rest.split_once('/').is_some_and(|(port, _)| port.parse::<u16>().is_ok()) => None,
            Some((user, _)) if user.contains('/') => None,
            // Forges take a token in the place of the user.
            Some((token, "" | "x-oauth-basic")) => Some(token).filter(|token| looks_random(token)),
            Some((user, password)) => Some(password).filter(|password| *password != user),
            None => Some(login).filter(|token| token.len() >= 20 && !token.contains('/') && looks_random(token)),
        });
        let fields = address.split(['?', '&', ';']).skip(1).filter_map(|field| field.split_once('='));
        password.into_iter().chain(fields.filter(|(name, _)| Name::of(name) == Name::Secret).map(|(_, field)| field))
    })
}

fn percent_decoded(text: &str) -> String {
    let mut pieces = text.split('%');
    let mut bytes = Vec::from(pieces.next().unwrap_or_default());
    for piece in pieces {
        match piece.get(..2).and_then(|digits| u8::from_str_radix(digits, 16).ok()) {
            Some(byte) => bytes.extend([byte].into_iter().chain(piece[2..].bytes())),
            None => bytes.extend([b'%'].into_iter().chain(piece.bytes())),
        }
    }
    String::from_utf8_lossy(&bytes).into_owned()
}

fn is_placeholder(value: &str) -> bool {
    let words = words(value);
    let is_marker = |word: &String| is_among(word, PLACEHOLDERS) || word.starts_with("xxx");
    let is_reference = value.starts_with("${") && value.ends_with('}');
    is_reference
        || words.iter().all(|word| is_marker(word) || is_among(word, FILLERS))
            && (words.len() <= 1 || words.iter().any(is_marker))
}

fn is_path(value: &str) -> bool {
    let is_spelled_so = value.chars().all(|c| c.is_alphanumeric() || " ./_-~@:+".contains(c));
    let Some(below_root) = value.strip_prefix('/') else {
        let is_relative = ["~/", "./", "../"].iter().any(|start| value.starts_with(start));
        let is_file = KEY_FILES.iter().any(|extension| value.ends_with(extension));
        return is_spelled_so && (is_relative || is_file) || value.contains('/') && Path::new(value).exists();
    };
    // One base64 secret in 64 begins with a slash.
    let is_scrambled = |name: &str| {
        let count = |is: fn(&u8) -> bool| name.bytes().filter(is).count();
        count(u8::is_ascii_uppercase) >= 3 && count(u8::is_ascii_uppercase) * 4 >= name.len()
    };
    let is_base64 = value.len() >= 16
        && value.chars().all(|c| c.is_ascii_alphanumeric() || "/+=".contains(c))
        && below_root.split('/').any(is_scrambled);
    let first = below_root.split('/').next().unwrap_or_default();
    !first.is_empty() && Path::new("/").join(first).exists() || is_spelled_so && !is_base64
}

/// In lower case. `npm_config__authToken` has four.
fn words(name: &str) -> Vec<String> {
    let mut spaced = String::new();
    let mut previous = ' ';
    for c in name.chars() {
        if c.is_uppercase() && previous.is_lowercase() || c.is_numeric() != previous.is_numeric() {
            spaced.push(' ');
        }
        spaced.push(if c.is_alphanumeric() { c.to_ascii_lowercase() } else { ' ' });
        previous = c;
    }
    spaced.split_whitespace().map(str::to_owned).collect()
}

fn is_among(word: &str, list: &str) -> bool {
    list.split(' ').any(|listed| listed == word)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn secrets(assignment: &str) -> Vec<String> {
        let (name, value) = assignment.split_once('=').unwrap();
        let mut found = Found::new();
        find(name, value, &mut found);
        found.into_keys().collect()
    }

    #[test]
    fn a_variable_whose_name_says_so_is_a_secret() {
        for assignment in [
            "GITHUB_TOKEN=ghp_16C7e42F292c6912E7710c838347Ae178B4a",
            "AWS_SECRET_ACCESS_KEY=/JalrXUtnFEMI/K7MDENG/bPxRfiCYzq81LmKEY0",
            "SESSION_SECRET=/9j4AAQSkZJRgABAQ+A==",
            "PGPASSWORD=swordfish",
            "DB_PASSWORD=83749261",
            "DB_PASS=/x9!kQ#2",
            "MYSQL_PWD=hunter2",
            "SSHPASS=hunter2",
            "npm_config__authToken=npm_abcdefgh",
            "npm_config__auth=dXNlcjpodW50ZXIy",
            "STRIPE_API_KEY=sk_live_abcdefgh",
            "OPENAI_KEY=sk-proj-81xq",
            "SECRET_KEY_BASE=0123456789abcdef0123",
            "GITHUB_TOKEN_2=ghp_16C7e42F292c",
            "AZURE_DEVOPS_EXT_PAT=q7w8e9r0t1y2",
            "TF_VAR_db_password=my-secret-password",
            "SLACK_WEBHOOK_URL=https://hooks.example/T0A1B2C3/ZQ81xxyy77ab",
        ] {
            let value = assignment.split_once('=').unwrap().1;
            assert!(secrets(assignment).iter().any(|found| found == value), "{assignment}");
        }
    }

    #[test]
    fn of_a_url_or_a_document_only_the_secret_part_is_one() {
        for (assignment, expected) in [
            ("DATABASE_URL=postgres://app:hunter22@db-8f3a9b21c7.example/app", &["hunter22"][..]),
            ("REDIS_URL=redis://:p%40ssw0rd@cache:6379", &["p%40ssw0rd", "p@ssw0rd"]),
            ("BROKERS=amqp://a:first-1@x,amqp://b:sec/ond2@y", &["first-1", "sec/ond2"]),
            ("JDBC=jdbc:postgresql://db/app?user=me@x&password=hunter22", &["hunter22"]),
            ("REMOTE=https://ghp_16C7e42F292c6912E7710c@forge.example/a", &["ghp_16C7e42F292c6912E7710c"]),
            (r#"GOOGLE_CREDENTIALS={"project_id":"shop-production","private_key":"MIIEvQIBADAN"}"#, &["MIIEvQIBADAN"]),
            ("DEPLOY_KEY=-----BEGIN KEY-----\nMIIEvQIBADANBgkq\n-----END KEY-----", &["MIIEvQIBADANBgkq"]),
        ] {
            assert_eq!(secrets(assignment), expected, "{assignment}");
        }
    }

    #[test]
    fn settings_paths_and_placeholders_are_none() {
        for assignment in [
            "PWD=/home/me/shop",
            "OLDPWD=/home/me",
            "SSH_AUTH_SOCK=/tmp/ssh-XXb81Qz7/agent.4242",
            "GIT_AUTHOR_NAME=Ada Lovelace",
            "XAUTHORITY=/run/user/1000/.mutter-Xwaylandauth.A1B2C3",
            "KEYBOARD_LAYOUT=dvorak-intl2",
            "TOKENIZERS_PARALLELISM=false",
            "MAX_TOKENS=100000000",
            "GOOGLE_APPLICATION_CREDENTIALS=/Users/Ada/Keys/shop",
            "GOOGLE_APPLICATION_CREDENTIALS=keys/shop-8f3a9b21.json",
            "SSH_KEY=~/.ssh/id_ed25519",
            "API_TOKEN=/nowhere/secrets/token",
            "GIT_ASKPASS=ksshaskpass2",
            "GIT_CONFIG_KEY_0=url.https://h0st1a2b3.example/.insteadof",
            "DB_PASSWORD=password",
            "DB_PASSWORD=password_test",
            "POSTGRES_PASSWORD=postgres",
            "API_KEY=your-api-key-here",
            "API_KEY=sk-xxxxxxxx",
            "API_KEY=${OTHER_KEY}",
            "API_KEY=op://vault/item/field",
            "TOKEN_STORAGE=keychain",
            "SECRET_NAME=shop-8f3a9b21",
            "CACHE_KEY=deps-8f3a9b21",
            "NEXT_PUBLIC_MAPS_KEY=AIzaSyA1b2C3d4",
            "GITHUB_SHA=0123456789abcdef0123456789abcdef01234567",
            "DATABASE_URL=postgres://shop_dev:shop_dev@localhost/shop",
            "REGISTRY=http://localhost:4873/packages/@scope",
            "REMOTE=ssh://git@forge.example/a",
        ] {
            assert_eq!(secrets(assignment), [""; 0], "{assignment}");
        }
    }
}
