// Listens to Mocha's runner, as a reporter does.
"use strict";

const { beforeCall, describe, guard, start, watchEvents } = require("./node_records.cjs");

/** @typedef {import("./node_records.cjs").Run} Run */
/** @typedef {{test: any, outcome: import("./node_records.cjs").Outcome, output: string}} Result */

/** @param {any} error */
function describeFailure(error) {
  const values = error?.showDiff ? [`actual: ${describe(error.actual)}`] : [];
  if (error?.showDiff) values.push(`expected: ${describe(error.expected)}`);
  return [describe(error), ...values].join("\n");
}

/**
 * Keeps the results until the process ends, since a hook or a timer can fail a test that passed.
 * @param {Run} run
 * @param {any} runner
 */
function listen(run, runner) {
  /** @type {Map<unknown, Result>} */
  const results = new Map();
  /** @type {[any, string][]} */
  const failedHooks = [];
  let cutShort = true;
  /** @type {(test: any, outcome: Result["outcome"], output?: string) => unknown} */
  const set = (test, outcome, output = "") =>
    results.set(test.id ?? test, { test, outcome, output });

  /**
   * @param {any} hook
   * @param {string} output
   */
  function failTestsOf(hook, output) {
    // In parallel mode only a copy of the hook arrives, which does not lead to its tests.
    if (!hook.parent?.eachTest)
      return run.test(hook.file, hook.titlePath().slice(0, -1), "broken", output);
    hook.parent.eachTest((/** @type {any} */ test) => {
      const isSelected = test.fullTitle().search(runner._grep) >= 0 !== Boolean(runner._invert);
      const outcome = results.get(test.id ?? test)?.outcome;
      const isUndone = hook.title.startsWith('"after all"') || test === hook.ctx?.currentTest;
      if (isSelected && !test.isPending() && (!outcome || (outcome === "passed" && isUndone))) {
        set(test, "failed", output);
      }
    });
  }

  /**
   * @param {any} test
   * @param {unknown} error
   */
  function onFail(test, error) {
    if (test.type === "hook") failedHooks.push([test, describeFailure(error)]);
    else set(test, test.type === "test" ? "failed" : "broken", describeFailure(error));
  }

  function onExit() {
    for (const [hook, output] of failedHooks) failTestsOf(hook, output);
    for (const { test, outcome, output } of results.values()) {
      run.test(test.file ?? undefined, test.titlePath(), outcome, output);
      // Mocha does not say which tests an error outside of them has kept from running.
      cutShort ||= outcome === "broken";
    }
    run.end(cutShort);
  }

  const onEnd = () =>
    (cutShort = Boolean(runner._abort || (runner.failures && runner.suite.bail())));
  runner.on(
    "pass",
    guard((test) => set(test, runner._opts?.dryRun ? "skipped" : "passed")),
  );
  runner.on(
    "pending",
    guard((test) => set(test, "skipped")),
  );
  runner.on("fail", guard(onFail));
  runner.on("end", guard(onEnd));
  process.on("exit", guard(onExit));
}

/** @type {Run | undefined} */
let run;
/** @type {string | undefined} The file that is being loaded. */
let loading;
let printed = "";

/** @param {number} code */
function onExitWithoutRunner(code) {
  if (code) run ??= start("mocha");
  if (code && loading) run?.test(loading, [], "broken", printed);
  run?.end(Boolean(loading));
}

const onExit = guard(onExitWithoutRunner);
process.on("exit", onExit);
// Mocha only prints the error of a file that does not load.
const stopReading = beforeCall(process.stderr, "write", (_, text) => (printed += text));
const stopWatching = watchEvents((emitter, event, _, file) => {
  if (event === "pre-require" && file) {
    run ??= start("mocha");
    loading = file;
    printed = "";
  }
  if (event === "post-require") loading = undefined;
  const isRunner = event === "start" && /Runner$/.test(emitter.constructor?.name);
  // Given an option of Node's, Mocha starts itself again, and that process reports.
  const isRestart = event === "spawn" && !run && /mocha\/lib\/cli/.test(`${emitter.spawnargs}`);
  if (!isRunner && !isRestart) return;
  stopReading();
  stopWatching();
  process.removeListener("exit", onExit);
  if (isRunner && (run ??= start("mocha"))) listen(run, emitter);
});
