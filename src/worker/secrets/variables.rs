//! Tells which environment variables hold secrets. Most variables are settings, so this asks for
//! more evidence than the rule for a `copy` file does. Either the variable's name has to say that
//! it is a secret, or its value has to contain a marked password, as a URL, a connection string or
//! a header does.

use std::path::Path;

use serde_json::Value;

use super::values::{self, FoundSecrets, looks_generated, looks_random};
use crate::plan::wording::is_listed_in;

/// A word that ends in one of these names a secret, as `PGPASSWORD` does.
const SECRET_ENDINGS: &str = "accesskey apikey authkey credential credentials masterkey \
                              passphrase passwd password privatekey secret secretkey sshpass token";

/// These name a secret only as whole words: `GIT_ASKPASS` is a program.
const SECRET_WORDS: &str = "authorization creds pass pw pwd";

/// These name a secret or a setting, so the value decides.
const DOUBTFUL_WORDS: &str =
    "auth bearer cookie jwt key keys passwords pat salt secrets tokens webhook";

/// After one of these words, `KEY` names a secret.
const SECRET_KEYS: &str =
    "access account admin api app auth deploy encryption license master private secret signing";

/// After one of these words, `KEY` does not name a secret.
const PLAIN_KEYS: &str = "cache config foreign gpg host idempotency partition routing sort";

/// A name that ends in one of these describes a secret without holding it, as `TOKEN_URL` does.
const DESCRIPTIONS: &str = "algorithm arn audience backend cmd command dir directory domain email \
                            endpoint file filename fingerprint format helper host id ids issuer \
                            length location method mode name path policy prefix provider region \
                            scope scopes sock socket source store ttl type uri url user username \
                            version";

/// These may follow a name without changing what it says, as in `DB_PASSWORD_STAGING`.
const STAGES: &str = "dev development live prod production stage staging test";

/// A value is a placeholder if all its words come from this list or from [`FILLERS`]. If it has
/// several words, at least one of them must come from this list.
const PLACEHOLDERS: &str = "change changeit changeme dummy empty example fake invalid mock no \
                            none not placeholder redacted replace sample test testing todo unset \
                            unused your";

const FILLERS: &str = "123 1234 12345 123456 12345678 a access admin api dev false here ignore \
                       key local me minioadmin mysql needed ollama pass password real required \
                       root secret set sk token true used";

/// A value with one of these extensions is the path of a file that holds a secret, and not the
/// secret itself.
const KEY_FILES: [&str; 12] = [
    ".asc", ".crt", ".env", ".gpg", ".jks", ".json", ".key", ".p12", ".pem", ".txt", ".yaml",
    ".yml",
];

/// What a variable's name says about its value.
#[derive(Clone, Copy, PartialEq)]
enum NameKind {
    Secret,
    /// The name may be that of a secret, so the look of the value decides.
    Doubtful,
    /// The name says that the value is not a secret.
    Setting,
    /// The name says nothing either way.
    Plain,
}

impl NameKind {
    fn of(name: &str) -> Self {
        let words = words(name);
        let mut words: Vec<&str> = words.iter().map(String::as_str).collect();
        while words.pop_if(|last| is_listed_in(last, STAGES)).is_some() {}
        let is_secret = |word: &str| {
            is_listed_in(word, SECRET_WORDS)
                || SECRET_ENDINGS
                    .split(' ')
                    .any(|ending| word.ends_with(ending))
        };
        let is_key_of = |kinds| {
            words
                .windows(2)
                .any(|pair| is_listed_in(pair[0], kinds) && pair[1].starts_with("key"))
        };
        let is_public = words
            .iter()
            .take_while(|word| !is_secret(word))
            .any(|word| is_listed_in(word, "public publishable"));
        match words[..] {
            // A webhook's URL and Vault's secret id are each enough to gain access, although they
            // end like descriptions.
            [.., "webhook", "url"] | [.., "secret", "id"] => Self::Doubtful,
            [.., last] if is_listed_in(last, DESCRIPTIONS) => Self::Setting,
            [.., last] if is_secret(last) => Self::Secret,
            _ if is_key_of(PLAIN_KEYS) || is_public => Self::Setting,
            [.., "key" | "keys"] if is_key_of(SECRET_KEYS) => Self::Secret,
            _ if words
                .iter()
                .any(|word| is_secret(word) || is_listed_in(word, DOUBTFUL_WORDS)) =>
            {
                Self::Doubtful
            }
            _ => Self::Plain,
        }
    }

    /// Classifies a field of a document or list that holds secrets. There, a name that says nothing
    /// leaves the decision to the value.
    fn among_secrets(name: &str) -> Self {
        match Self::of(name) {
            Self::Plain => Self::Doubtful,
            kind => kind,
        }
    }

    fn marks_as_secret(self, value: &str) -> bool {
        let is_possible = match self {
            Self::Setting | Self::Plain => false,
            _ if value.contains("://") => looks_random(value),
            Self::Secret => true,
            Self::Doubtful => looks_generated(value),
        };
        is_possible && !is_placeholder(value) && !is_path(value)
    }
}

/// Adds the secrets that the variable `name` holds.
pub fn find(name: &str, value: &str, found: &mut FoundSecrets) {
    let value = value.trim();
    for password in passwords_in_urls(value)
        .chain(passwords_in_fields(value))
        .filter(|it| !is_placeholder(it))
    {
        values::add_password(name, password, found);
        values::add_password(name, &percent_decoded(password), found);
    }
    for credential in credentials_in_headers(name, value) {
        values::add_secret(name, credential, found);
    }
    let kind = NameKind::of(name);
    match serde_json::from_str(value) {
        Ok(json @ (Value::Object(_) | Value::Array(_)))
            if matches!(kind, NameKind::Secret | NameKind::Doubtful) =>
        {
            // In a credentials document, such as a service account's, each field has a name of its
            // own.
            for (field, text) in values::json_strings(None, &json) {
                if field
                    .map_or(kind, NameKind::among_secrets)
                    .marks_as_secret(text)
                {
                    values::add_secret(name, text, found);
                }
            }
        }
        _ if kind.marks_as_secret(value) => values::add_secret(name, value, found),
        _ => {}
    }
}

/// The secret `name=value` fields of a connection string, a query or a list of options.
fn passwords_in_fields(value: &str) -> impl Iterator<Item = &str> {
    value
        .split([';', '&', '?', ',', ' ', '\n'])
        .filter_map(|field| {
            let (name, field) = field.split_once('=')?;
            let field = field.trim_matches(['"', '\'']);
            // The length is tested first because it is cheaper than the name, and `LS_COLORS` has
            // hundreds of fields. A value that starts with `$` is a reference to another variable,
            // as in an exported shell function.
            let is_secret = field.len() >= values::SHORTEST_UNDER_SECRET_KEY
                && !field.starts_with('$')
                && NameKind::of(name).marks_as_secret(field);
            is_secret.then_some(field)
        })
}

/// The credentials in a variable that lists HTTP headers, and in an `Authorization` header
/// anywhere.
fn credentials_in_headers<'a>(variable: &str, value: &'a str) -> impl Iterator<Item = &'a str> {
    let lists_headers = words(variable)
        .last()
        .is_some_and(|last| is_listed_in(last, "header headers"));
    let headers = value
        .split(['\n', ','])
        .filter_map(|header| header.split_once([':', '=']));
    headers.filter_map(move |(name, field)| {
        let kind = match NameKind::of(name) {
            _ if !lists_headers && !name.eq_ignore_ascii_case("authorization") => NameKind::Plain,
            NameKind::Doubtful => NameKind::Secret,
            _ => NameKind::among_secrets(name),
        };
        Some(field.trim()).filter(|field| kind.marks_as_secret(field))
    })
}

/// The passwords of the URLs in `value`.
fn passwords_in_urls(value: &str) -> impl Iterator<Item = &str> {
    let addresses = value
        .split("://")
        .skip(1)
        .filter_map(|rest| rest.split([' ', '\n', '"']).next());
    addresses.filter_map(|address| {
        let before_query = address.split('?').next().unwrap_or(address);
        let (login, _) = before_query.rsplit_once('@')?;
        match login.split_once(':') {
            // This is a port and a path, as in `host:4873/@scope`.
            Some((_, rest))
                if rest
                    .split_once('/')
                    .is_some_and(|(port, _)| port.parse::<u16>().is_ok()) =>
            {
                None
            }
            Some((user, _)) if user.contains('/') => None,
            // Git hosts accept a token in place of the user name.
            Some((token, "" | "x-oauth-basic")) => Some(token).filter(|token| looks_random(token)),
            Some((user, password)) => Some(password).filter(|password| *password != user),
            None => Some(login)
                .filter(|token| token.len() >= 20 && !token.contains('/') && looks_random(token)),
        }
    })
}

fn percent_decoded(text: &str) -> String {
    let mut pieces = text.split('%');
    let mut bytes = Vec::from(pieces.next().unwrap_or_default());
    for piece in pieces {
        match piece
            .get(..2)
            .and_then(|digits| u8::from_str_radix(digits, 16).ok())
        {
            Some(byte) => bytes.extend([byte].into_iter().chain(piece[2..].bytes())),
            None => bytes.extend([b'%'].into_iter().chain(piece.bytes())),
        }
    }
    String::from_utf8_lossy(&bytes).into_owned()
}

fn is_placeholder(value: &str) -> bool {
    let words = words(value);
    let is_marker = |word: &String| is_listed_in(word, PLACEHOLDERS) || word.starts_with("xxx");
    let is_reference = value.starts_with("${") && value.ends_with('}');
    is_reference
        || words
            .iter()
            .all(|word| is_marker(word) || is_listed_in(word, FILLERS))
            && (words.len() <= 1 || words.iter().any(is_marker))
}

fn is_path(value: &str) -> bool {
    let has_path_characters = value
        .chars()
        .all(|c| c.is_alphanumeric() || " ./_-~@:+".contains(c));
    let Some(below_root) = value.strip_prefix('/') else {
        let is_relative = ["~/", "./", "../"]
            .iter()
            .any(|start| value.starts_with(start));
        let is_file = KEY_FILES.iter().any(|extension| value.ends_with(extension));
        let has_extension = value
            .rsplit_once('.')
            .is_some_and(|(_, end)| (1..=4).contains(&end.len()));
        // Base64 has slashes too, but two in five of its characters are capitals.
        let is_worded =
            !looks_generated(value) && value.matches(char::is_uppercase).count() * 5 < value.len();
        let is_in_folder =
            value.contains('/') && !value.contains(['@', ':', ' ']) && (has_extension || is_worded);
        return has_path_characters && (is_relative || is_file || is_in_folder)
            || value.contains('/') && Path::new(value).exists();
    };
    // One base64 secret in 64 begins with a slash.
    let is_scrambled = |name: &str| {
        let capitals = name.bytes().filter(u8::is_ascii_uppercase).count();
        capitals >= 3 && capitals * 4 >= name.len()
    };
    let is_base64 = value.len() >= 16
        && value
            .chars()
            .all(|c| c.is_ascii_alphanumeric() || "/+=".contains(c))
        && below_root.split('/').any(is_scrambled);
    let first = below_root.split('/').next().unwrap_or_default();
    !first.is_empty() && Path::new("/").join(first).exists() || has_path_characters && !is_base64
}

/// Splits a name into lower-case words. `npm_config__authToken` has four.
fn words(name: &str) -> Vec<String> {
    let mut spaced = String::new();
    let mut previous = ' ';
    for c in name.chars() {
        if c.is_uppercase() && previous.is_lowercase() || c.is_numeric() != previous.is_numeric() {
            spaced.push(' ');
        }
        spaced.push(if c.is_alphanumeric() {
            c.to_ascii_lowercase()
        } else {
            ' '
        });
        previous = c;
    }
    spaced.split_whitespace().map(str::to_owned).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn secrets(assignment: &str) -> Vec<String> {
        let (name, value) = assignment.split_once('=').unwrap();
        let mut found = FoundSecrets::new();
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
            "OPENAI_PROJECT_KEY=sk-proj-Zx81kq0Ppa88",
            "AZURE_STORAGE_PRIMARY_KEY=Zx81kq0Ppa90==",
            "DB_PASSWORD_STAGING=swordfishes",
            "DB_PASSWORD_REPLICA=Tr!ckyHorse",
            "VAULT_SECRET_ID=00000abc-1111-4ccc-8eee-aaaaaa123456",
            "NPM_TOKEN_PUBLIC=npm_Zx81kq0Ppa87",
            "AWS_SECRET_ACCESS_KEY=wJalrXUtnFEMI/K7MDENG/bPxRfiCYzq81LmKEY0",
            "AWS_SECRET_ACCESS_KEY=wJalrXUtnFE/IKMDENGbPx/RfiCYzq/LmKEYabcd",
            "MAPS_KEY=qwhzkcnd7xkeplvmzrta",
            "SLACK_WEBHOOK_URL=https://hooks.example/T0A1B2C3/ZQ81xxyy77ab",
        ] {
            let value = assignment.split_once('=').unwrap().1;
            assert!(
                secrets(assignment).iter().any(|found| found == value),
                "{assignment}"
            );
        }
    }

    #[test]
    fn of_a_url_or_a_document_only_the_secret_part_is_one() {
        for (assignment, expected) in [
            (
                "DATABASE_URL=postgres://app:hunter22@db-8f3a9b21c7.example/app",
                &["hunter22"][..],
            ),
            (
                "REDIS_URL=redis://:p%40ssw0rd@cache:6379",
                &["p%40ssw0rd", "p@ssw0rd"],
            ),
            (
                "BROKERS=amqp://a:first-1@x,amqp://b:sec/ond2@y",
                &["first-1", "sec/ond2"],
            ),
            (
                "JDBC=jdbc:postgresql://db/app?user=me@x&password=hunter22",
                &["hunter22"],
            ),
            (
                "REMOTE=https://ghp_16C7e42F292c6912E7710c@forge.example/a",
                &["ghp_16C7e42F292c6912E7710c"],
            ),
            (
                r#"GOOGLE_CREDENTIALS={"project_id":"shop-production","private_key":"MIIEvQIBADAN"}"#,
                &["MIIEvQIBADAN"],
            ),
            (
                r#"SECRETS_JSON={"stripe":"sk_live_abcdefgh","shop":"acme-dev-01"}"#,
                &["sk_live_abcdefgh"],
            ),
            (
                r#"COMPOSER_AUTH={"github-oauth":{"github.com":"ghp_Zx81kq0Ppa81"}}"#,
                &["ghp_Zx81kq0Ppa81"],
            ),
            (
                "ConnectionStrings__Db=Server=db;User=shop-admin;Password=hunter22;",
                &["hunter22"],
            ),
            (
                "STORAGE=AccountName=shop;AccountKey=Zx81kq0Ppa78aB3==",
                &["Zx81kq0Ppa78aB3=="],
            ),
            (
                "CUSTOM_HEADERS=X-Team: platform-eng\nAuthorization: Bearer abc-123",
                &["Bearer abc-123", "abc-123"],
            ),
            (
                "DEPLOY_KEY=-----BEGIN KEY-----\nMIIEvQIBADANBgkq\n-----END KEY-----",
                &["MIIEvQIBADANBgkq"],
            ),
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
            "TOKEN_ENCODING=cl100k_base",
            "AUTH0_TENANT=acme-dev-01",
            "JWT_EXPIRES_IN=15minutes",
            "PASSWORD_HASHER=argon2id",
            "PASSWORD_HASHER=django.contrib.auth.hashers.Argon2PasswordHasher",
            "SECRETS_BUCKET=shop-secrets-01",
            "AUTH_MODEL=gpt-4o-mini",
            "S3_KEY=uploads/2024/a.csv",
            "S3_KEY=uploads/8f3a9b21c7/a.csv",
            "TLS_PRIVATE_KEY=certs/server",
            "STARSHIP_SESSION_KEY=1234567890123456",
            "CI_COMMIT_MESSAGE=token: refresh before it expires",
            "BASH_FUNC_login%%=() { token=$stored_token; }",
            "REMOTE=ssh://git@forge.example/a",
        ] {
            assert_eq!(secrets(assignment), [""; 0], "{assignment}");
        }
    }
}
