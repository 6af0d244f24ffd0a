use crate::plan::tests::{assert_tasks, task};

fn assert_files(cases: &[(&str, &str)]) {
    assert_tasks(cases, |task| task.files.join(" | "));
}

#[test]
fn every_form_of_the_block_is_read() {
    assert_files(&[
        (
            "**Files:**\n- Create: `a.py`\n- Test: `t/b.py`",
            "a.py | t/b.py",
        ),
        (
            "**FILES**:\n\n* modify: a.py\n* `b.py` (new)",
            "a.py | b.py",
        ),
        ("**File:** `a.py`", "a.py"),
        ("#### Files touched\n\n- `a.py`", "a.py"),
        ("### Files\n- `a.py`", "a.py"),
        (
            "- Files touched: src/a.py, src/b.py,\n  hooks/git/start\n- Context paths:\n  - c.py",
            "src/a.py | src/b.py | hooks/git/start",
        ),
        (
            "- **Files touched**:\n  - a.py\n  - NEW: b.py\n- Module: c.py",
            "a.py | b.py",
        ),
        (
            "**文件：**\n- 修改：`a.py:3-9`（新增 `b.py`）\n- 参考：`c.py`",
            "a.py",
        ),
        ("**Files:** Create `a.py`; modify `b.py`", "a.py | b.py"),
        (
            "Files:\nCreate: `a.py`\nModify: `b.py`\nVerify: `sh check.sh`",
            "a.py | b.py",
        ),
        (
            "**Files:**\n- Create:\n  - `a.py`\n- Read:\n  - `b.py`\n- Modify: `c.py`\n  - use \
             `d.py`",
            "a.py | c.py",
        ),
        (
            "**Files:**\n\n| Path | Action |\n|---|---|\n| `a.py` | Create |\n| `b.py` | Read |",
            "a.py",
        ),
        (
            "Files to create:\n```\na.py\nsrc/b.py\n```",
            "a.py | src/b.py",
        ),
        (
            "**Files:**\n- Create: `a.py`\n\n- [ ] Look at `b.py`",
            "a.py",
        ),
        ("Files to read: `a.py`", ""),
        ("**Files:** none (only `a.py` is run)", ""),
    ]);
}

#[test]
fn only_what_is_written_counts() {
    assert_files(&[
        (
            "**Files:**\n- Read: `a.py`\n- Inspect: `b.py`\n- Verify: `c.py`\n- Reference: \
             `d.py`\n- Review: `e.py`\n- Keep: `f.py`",
            "",
        ),
        (
            "**Files:**\n- Add asset: `a.png`\n- Regenerate: `b.lock`\n- Review and update: `c.md`",
            "a.png | b.lock | c.md",
        ),
        (
            "**Files:**\n- Install: `left-pad`\n- Modify: whatever fails",
            "",
        ),
        (
            "**Files:**\n- Modify: `a.py` — call `b.run`, as `c/d.py` does",
            "a.py",
        ),
        (
            "**Files:**\n- Modify: `a.py` (`Cart.total`, `b.py`), `Cart.add`",
            "a.py",
        ),
    ]);
}

#[test]
fn every_form_of_a_path_is_read() {
    let cases = [
        (
            "`a.py:12-40`, `b.py:117,119`, `c.py:128+`, `:3-4`",
            "a.py | b.py | c.py",
        ),
        ("`t/a.py::test_x` and `d/e.md#usage`", "t/a.py | d/e.md"),
        ("`./src\\cart\\__init__.py`", "src/cart/__init__.py"),
        (
            "`src/{a, b}/{x,y}.rs`",
            "src/a/x.rs | src/a/y.rs | src/b/x.rs | src/b/y.rs",
        ),
        ("`app/(shop)/[id]/page.tsx`", "app/(shop)/[id]/page.tsx"),
        ("app/(shop)/page.tsx (new)", "app/(shop)/page.tsx"),
        ("`src/**/*.css`", "src/**/*.css"),
        ("all files in `src/ui/`", "src/ui/"),
        (
            "`db/TIMESTAMP_add.rb`, `db/<n>_x.sql`, `db/00XX_y.sql`",
            "db/*_add.rb | db/*_x.sql | db/*_y.sql",
        ),
        (
            "`db/[timestamp]_a.sql`, `log/YYYY-MM-DD.md`, `src/.../A.java`",
            "db/*_a.sql | log/*.md | src/**/A.java",
        ),
        ("`old/a.py` → `new/a.py`", "old/a.py | new/a.py"),
        (
            "`src/a.py`, `b.py`, `README.md`",
            "src/a.py | src/b.py | README.md",
        ),
        ("`ui/a.ts` + `.html`", "ui/a.ts | ui/a.html"),
        ("`My Notes/read me.md`", "My Notes/read me.md"),
        ("`Makefile`", "Makefile"),
        ("`$(id); a=b.txt`", "$(id); a=b.txt"),
        ("`my data.bin`", "my data.bin"),
        ("`a.py -> b/a.py`", "a.py | b/a.py"),
        ("`$SCRATCH/a.py`", ""),
        ("`pytest tests/a.py`", ""),
        ("`docs/cafe\u{301}.md`", "docs/café.md"),
        ("[a.py](src/a.py)", "src/a.py"),
        ("[the cart](../../src/a.py)", "src/a.py"),
        (
            "[src/a.py](https://example.com/blob/main/src/a.py)",
            "src/a.py",
        ),
        ("`/home/ana/code/shop/src/a.py`", "src/a.py"),
        ("`C:\\Users\\ana\\shop\\tests\\a.py:3`", "tests/a.py"),
        ("`/src/a.py`", "src/a.py"),
    ];
    for (line, expected) in cases {
        assert_files(&[(&format!("**Files:**\n- Modify: {line}"), expected)]);
    }
}

#[test]
fn a_cd_gives_away_the_authors_root() {
    assert_files(&[(
        "**File:** `/srv/shop/web/a.ts`\n\nRun: `cd /srv/shop && npm test`",
        "web/a.ts",
    )]);
}

#[test]
fn a_personal_setting_beside_the_work_is_left_to_the_user() {
    let task = task("**Files:**\n- Modify: `a.py`\n- Modify: `~/.config/shop.toml`");
    assert_eq!(task.files, ["a.py"]);
    assert_eq!(
        task.manual_steps,
        ["Change ~/.config/shop.toml, which is outside the repository"]
    );
}
