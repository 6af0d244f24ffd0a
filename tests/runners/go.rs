use crate::sample::{Sample, assert_output, outcomes};

pub const SAMPLE: Sample = Sample {
    runner: "go",
    files: &[("go.mod", "module example.test/app\n\ngo 1.19\n")],
    command: "go test ./...",
    test_file: "sum/sum_test.go",
    tells_file: false,
    header: "package sum\nimport (\"os/exec\"; \"testing\")\nvar _ = exec.Command\n",
    footer: "",
    test: "func Test_NAME(t *testing.T) {\nif !(CONDITION) { t.Fatal(\"NAME went wrong\") }\n}\n",
    id: "example.test/app/sum::Test_NAME",
    shell_succeeds: r#"exec.Command("sh", "-c", "cd ..; COMMAND").Run() == nil"#,
};

/// Go 1.24 moved the compiler's errors into the JSON, so both sides of that change are tested.
const VERSIONS: [&str; 2] = ["", r#"PATH="${PATH/$TOOLS\/bin:/}";"#];

#[test]
#[ignore = "needs .ci/runners"]
fn every_way_to_start_it_gives_the_same_results() {
    SAMPLE.check_ways_to_start(&[
        "cd sum && go test",
        "go test -C sum -v -count 2 .",
        "GOFLAGS=-v go test -run Test ./sum",
        "go test -json ./... | grep -c '\"fail\"'",
        "go test ./... 2>/dev/null",
    ]);
}

#[test]
#[ignore = "needs .ci/runners"]
fn foreign_runs_are_left_out() {
    SAMPLE.check_foreign_runs_are_left_out();
}

#[test]
#[ignore = "needs .ci/runners"]
fn a_killed_run_is_cut_short() {
    SAMPLE.check_killed_run_is_cut_short();
}

#[test]
#[ignore = "needs .ci/runners"]
fn subtests_panics_and_compile_errors_are_told_apart() {
    let project = SAMPLE.project();
    let source = |body: &str| format!("package p\nimport \"testing\"\n{body}");
    let subtests = r#"func TestTable(t *testing.T) {
        println("printed")
        t.Run("one case", func(t *testing.T) { t.Log("unseen") })
        t.Run("other", func(t *testing.T) { t.Error("first\nsecond") })
        t.Run("later", func(t *testing.T) { t.Skip() })
    }"#;
    project.write("sum/sum_test.go", &source(subtests));
    project.write(
        "fine/a_test.go",
        &source("func TestA(t *testing.T) { println(1) }"),
    );
    project.write("none/a.go", "package p");
    project.write(
        "typo/a_test.go",
        &source("func TestA(t *testing.T) { missing() }"),
    );
    let panics = "func TestA(t *testing.T) { panic(\"boom\") }\nfunc TestB(t *testing.T) {}";
    project.write("panics/a_test.go", &source(panics));
    let expected = [
        "Passed example.test/app/fine::TestA",
        "Broken example.test/app/panics",
        "Failed example.test/app/panics::TestA",
        "Failed example.test/app/sum::TestTable",
        "Skipped example.test/app/sum::TestTable::later",
        "Passed example.test/app/sum::TestTable::one_case",
        "Failed example.test/app/sum::TestTable::other",
        "Broken example.test/app/typo",
    ];
    for version in VERSIONS {
        let run = project.run_once(&format!("{version} go test ./..."));
        assert_eq!(outcomes(&run), expected, "{version}");
        assert!(!run.cut_short);
        assert_output(&run, "example.test/app/panics", "boom");
        assert_output(&run, "example.test/app/typo", "undefined: missing");
        assert_output(&run, "example.test/app/sum::TestTable::other", "second");
        project.run_unchanged(&format!("{version} go test ./fine ./none ./sum | sort"));
        project.run_unchanged(&format!("{version} go test ./fine ./sum"));
        project.run_unchanged(&format!("{version} go test ./typo"));
        assert_eq!(
            project
                .run_unchanged(&format!("{version} go vet ./typo"))
                .runs,
            []
        );
    }
}
