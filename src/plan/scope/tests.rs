use proptest::prelude::*;

use super::*;

fn scope(patterns: &str) -> Scope {
    Scope::new(
        &patterns
            .split_whitespace()
            .map(String::from)
            .collect::<Vec<_>>(),
        &[],
        "docs/plan.md",
    )
}

#[test]
fn a_pattern_owns_what_its_author_meant() {
    for (pattern, owned, foreign) in [
        ("src/a.rs", "src/a.rs", "src/a.rsx x/src/a.rs src"),
        ("./src", "src/a src/b/c", "srcs/a"),
        ("src/", "src/a src/b/c", "a"),
        (".", "a b/c", ""),
        ("src/*", "src/a src/.b", "src/a/b"),
        ("src/**", "src/a src/a/b", "srcs"),
        ("**/*.rs", "a.rs a/b/c.rs", "a.rsx"),
        ("pkg/*/", "pkg/a/b/c", "lib/a/b"),
        ("*.{js,ts}", "a.js a.ts", "a.rs b/a.js"),
        ("{a/b,c{1,2}}.txt", "a/b.txt c2.txt", "c.txt"),
        (
            "app/(shop)/[id]/page.tsx",
            "app/(shop)/[id]/page.tsx",
            "app/(shop)/i/page.tsx",
        ),
        (
            "app/[[...slug]]/*.tsx",
            "app/[[...slug]]/page.tsx",
            "app/s/page.tsx",
        ),
        ("pages/[user-id].*", "pages/[user-id].vue", "pages/u.vue"),
        ("src/*.[ch]", "src/a.c src/a.h", "src/a.o"),
        ("part[0-9].txt", "part1.txt", "partx.txt"),
        (
            "db/TIMESTAMP_x.rb",
            "db/20260101_x.rb db/TIMESTAMP_x.rb",
            "db/1_y.rb db/a/1_x.rb",
        ),
        ("YYYY-MM-DD-x.md", "2026-01-02-x.md", "x.md"),
        (
            "m/XXXX_x.py m/00NN_y.py",
            "m/0007_x.py m/0012_y.py",
            "m/0007_z.py",
        ),
        ("m/<timestamp>_init", "m/1_init/up.sql", "m/1_other/up.sql"),
        ("m/*_init", "m/1_init/up.sql", "m/1_other/up.sql"),
        (
            "m/[timestamp]_a.sql m/{date}_b.sql",
            "m/1_a.sql m/1_b.sql",
            "m/1_c.sql",
        ),
        ("src/.../A.java", "src/main/com/A.java", "src/B.java"),
        (
            "SDD.md a.cxx nn/a.py NN.py",
            "SDD.md",
            "x.md a.c x/a.py a.py",
        ),
        (
            "caf\u{e9}.txt e\u{301}/*",
            "cafe\u{301}.txt \u{e9}/a",
            "cafe.txt",
        ),
        ("Cargo.toml", "Cargo.lock", "a/Cargo.lock yarn.lock"),
        (
            "apps/web/package.json",
            "apps/web/yarn.lock pnpm-lock.yaml",
            "apps/api/yarn.lock",
        ),
        ("crates/*/Cargo.toml", "Cargo.lock", "go.sum"),
        ("locales/*.json", "", "package-lock.json"),
        ("", "a docs/other.md", "docs/plan.md .sdd.toml"),
        ("** docs *.toml", "a", "docs/plan.md .sdd.toml"),
        ("docs/plan.md .sdd.toml", "docs/plan.md .sdd.toml", "a"),
    ] {
        let matcher = scope(pattern).matcher();
        for path in owned.split_whitespace() {
            assert!(matcher.owns(path), "{pattern} should own {path}");
        }
        for path in foreign.split_whitespace() {
            assert!(!matcher.owns(path), "{pattern} should not own {path}");
        }
    }
}

#[test]
fn a_lockfile_is_named_and_a_globs_match_is_not() {
    let scope = scope("Cargo.toml src/*.rs");
    assert!(scope.names_exactly("Cargo.lock") && !scope.names_exactly("src/a.rs"));
    assert_eq!(
        scope.shown_patterns(),
        ["Cargo.toml", "src/*.rs", "Cargo.lock"]
    );
    assert!(
        scope.matcher().is_guarded("docs/plan.md") && !scope.matcher().is_guarded("Cargo.toml")
    );
}

#[test]
fn shared_globs_are_owned_and_make_no_overlap() {
    let [a, b] = ["a", "b"].map(|name| Scope::new(&[name.into()], &["*.snap".into()], "plan.md"));
    assert!(a.matcher().owns("x.snap") && !a.overlaps(&b));
}

#[test]
fn overlap_is_conservative_but_not_silly() {
    for (a, b, expected) in [
        ("a/*.rs", "b/*.rs", false),
        ("a/*.rs", "a/*.md", false),
        ("a.*", "b.*", false),
        ("src", "src2/a", false),
        ("src/*", "src/a/b.rs", false),
        ("docs/**/*.md", "docs/conf.py", false),
        ("app/[id]/a.ts", "app/i/a.ts", false),
        ("lib/*.txt", "lib/a.txt", true),
        ("a.*", "*.rs", true),
        ("src", "src/a/b.rs", true),
        ("conf.d", "conf.d/*.ini", true),
        ("**/*.rs", "src", true),
        ("**/a/**", "**/b/*.rs", true),
        ("db/TIMESTAMP_x.rb", "db/1_x.rb", true),
        ("a/Cargo.toml", "b/Cargo.toml", true),
        ("", "a", true),
        ("", "", true),
    ] {
        assert_eq!(scope(a).overlaps(&scope(b)), expected, "{a} and {b}");
        assert_eq!(scope(b).overlaps(&scope(a)), expected, "{b} and {a}");
    }
}

#[test]
fn a_bad_pattern_is_refused() {
    for bad in ["", "/etc", "../a", "!a", "[z-a].rs", &"{a,b}".repeat(9)] {
        assert!(validate(bad).is_err(), "{bad}");
    }
    for good in ["src/**", "app/[id]/(x)", "a{", "a]", "*.{a,b}"] {
        assert_eq!(validate(good), Ok(()), "{good}");
    }
}

#[test]
fn files_are_told_apart_by_name() {
    for test in [
        "tests/a.rs",
        "a/test_b.py",
        "a_test.go",
        "a.test.tsx",
        "a.spec.js",
        "CartTest.java",
        "src/tests.rs",
    ] {
        assert!(is_test_file(test), "{test}");
    }
    for other in [
        "src/latest.rs",
        "contest.py",
        "docs/test-plan.md",
        "tsconfig.test.json",
        "specs/a.md",
    ] {
        assert!(!is_test_file(other), "{other}");
    }
    assert!(
        ["a/b.yml", ".gitignore", "vite.config.ts", "go.mod"]
            .into_iter()
            .all(is_configuration)
    );
    assert!(
        !["src/config.rs", "README.md"]
            .into_iter()
            .any(is_configuration)
    );
}

proptest! {
    #![proptest_config(crate::plan::tests::seeded())]

    #[test]
    fn scopes_that_own_one_path_overlap(
        patterns in prop::collection::vec(r"((a|b|\*|\*\*|a\*|\{a,b\})/){0,2}(a|b|\*|\*\*|a\.x|\*\.x|\?\.y|a\.\*|XXX\.y|b/)", 2),
    ) {
        let a = scope(&patterns[0]);
        let b = scope(&patterns[1]);
        let ours = a.matcher();
        let theirs = b.matcher();
        let dirs = ["", "a/", "b/", "ab/"];
        let mut paths = (0..64).flat_map(|n| {
            ["a", "b", "a.x", "b.x", "a.y"].map(|name| [dirs[n % 4], dirs[n / 4 % 4], dirs[n / 16], name].concat())
        });
        prop_assert!(a.overlaps(&b) || !paths.any(|path| ours.owns(&path) && theirs.owns(&path)));
        prop_assert_eq!(a.overlaps(&b), b.overlaps(&a));
    }

    #[test]
    fn a_name_without_glob_syntax_owns_itself(path in r"[a-cXYé.()\[\]<>{}$\\ !]{1,12}") {
        prop_assume!(!path.contains(['<', '{']) || !path.contains('['));
        prop_assume!(!path.contains("XX") && !path.contains("YY") || !path.contains('['));
        prop_assert!(Scope::new(std::slice::from_ref(&path), &[], "").matcher().owns(&path));
    }
}
