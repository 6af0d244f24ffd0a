// Sees each file's result as Jest adds it to the totals, whatever the reporters and the workers.
"use strict";

const { realpathSync } = require("fs");
const { createRequire } = require("module");
const { beforeCall, describe, guard, ownFrames, start } = require("./node_records.cjs");

const RUNS_NO_TEST = /^(-v|-h|--(version|help|init|list-?tests|show-?config|clear-?cache))$/i;

/**
 * @param {import("./node_records.cjs").Run} run
 * @param {any} result
 */
function record(run, result) {
  const file = result.testFilePath;
  const project = result.displayName ? [`[${result.displayName.name ?? result.displayName}]`] : [];
  for (const test of result.testResults) {
    const names = [...project, ...test.ancestorTitles, test.title];
    if (test.status === "failed") {
      run.test(file, names, "failed", ownFrames(test.failureMessages.join("\n")));
    } else {
      run.test(file, names, test.status === "passed" && !test.failing ? "passed" : "skipped");
    }
  }
  if (result.testExecError) {
    run.test(file, project, "broken", result.failureMessage || describe(result.testExecError));
  }
}

function attach() {
  // Each package is looked up from the one that depends on it, as pnpm requires.
  let load = createRequire(realpathSync(process.argv[1] ?? ""));
  for (const name of ["jest", "@jest/core"]) {
    try {
      load = createRequire(load.resolve(name));
    } catch {}
  }
  // The package's own exports cannot be changed.
  const copy = { __esModule: true, ...load("@jest/test-result") };
  Object.assign(load.cache[load.resolve("@jest/test-result")] ?? {}, { exports: copy });

  /** @type {import("./node_records.cjs").Run | undefined} */
  let run;
  /** @type {any} */
  let totals;
  let finished = 0;
  beforeCall(copy, "makeEmptyAggregatedTestResult", () => (run ??= start("jest")));
  beforeCall(copy, "addResult", (_, aggregated, result) => {
    totals = aggregated;
    finished += 1;
    if (run) record(run, result);
  });
  const onExit = () => {
    if (run) run.end(!totals || finished < totals.numTotalTestSuites);
    else if (/jest[^/]*$/.test(process.argv[1] ?? "")) start("jest")?.end(false);
  };
  process.on("exit", guard(onExit));
}

if (!process.argv.some((argument) => RUNS_NO_TEST.test(argument))) attach();
