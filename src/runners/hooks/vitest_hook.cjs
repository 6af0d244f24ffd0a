// Sees what Vitest tells its reporters. A reporter of our own would replace the configured ones.
"use strict";

const { readdirSync, realpathSync } = require("fs");
const path = require("path");
const { pathToFileURL } = require("url");
const { beforeCall, describe, start } = require("./node_records.cjs");

/** @typedef {import("./node_records.cjs").Run} Run */

const RUNS_NO_TEST = /^(list|init|bench|-v|-h|--version|--help)$/;

/**
 * @param {any[]} errors
 * @param {any[]} logs
 */
function describeAll(errors, logs = []) {
  const parts = errors.map((error) => `${describe(error)}\n${error.diff ?? ""}`);
  return [...parts, ...logs.map((log) => log.content)].join("\n");
}

/**
 * Returns whether every test in `task` was tried.
 * @param {Run} run
 * @param {string} file
 * @param {string[]} names
 * @param {any} task A file, a suite or a test.
 * @param {{errors: any[], isCancelled: boolean}} context The errors are of the enclosing suites.
 * @returns {boolean}
 */
function record(run, file, names, task, context) {
  const state = task.result?.state;
  const errors = [...(state === "fail" ? (task.result.errors ?? []) : []), ...context.errors];
  // Vitest also skips the tests that a failure kept from running, but gives those a state.
  const isTurnedOff = (task.mode === "skip" || task.mode === "todo") && !state;
  if (task.tasks?.length) {
    /** @param {any} child */
    const visit = (child) =>
      record(run, file, [...names, child.name], child, { ...context, errors });
    return task.tasks.map(visit).every(Boolean);
  } else if (task.tasks) {
    if (errors.length && !isTurnedOff) run.test(file, names, "broken", describeAll(errors));
    return isTurnedOff || ["pass", "fail", "skip"].includes(state);
  } else if (state === "fail" || (errors.length && !isTurnedOff)) {
    run.test(file, names, "failed", describeAll(errors, task.logs));
  } else if (state === "pass") {
    run.test(file, names, task.fails ? "skipped" : "passed");
  } else if (isTurnedOff || (state === "skip" && !context.isCancelled)) {
    run.test(file, names, "skipped");
  } else {
    return false;
  }
  return true;
}

/**
 * @param {Run} run
 * @param {any} vitest
 */
function finish(run, vitest) {
  const files = vitest.state.getFiles();
  const isCancelled = Boolean(vitest.isCancelling);
  const unhandled = vitest.state.getUnhandledErrors();
  const errors = vitest.config.dangerouslyIgnoreUnhandledErrors ? [] : unhandled;
  let cutShort = isCancelled;
  let hasCrashed = false;
  for (const file of files) {
    const project = file.projectName ? [`[${file.projectName}]`] : [];
    if (record(run, file.filepath, project, file, { errors: [], isCancelled })) continue;
    hasCrashed = errors.length > 0;
    if (hasCrashed) run.test(file.filepath, project, "broken", describeAll(errors));
    else cutShort = true;
  }
  for (const error of errors) {
    const file = error.VITEST_TEST_PATH;
    if (file) run.test(file, [], "broken", describeAll([error]));
    else if (!hasCrashed) run.test(undefined, ["unhandled error"], "broken", describeAll([error]));
  }
  run.end(cutShort);
}

/** @type {Run | undefined} */
let run;

/** @param {Record<string, any>} exported */
function attach(exported) {
  const Vitest = Object.values(exported).find((value) => value?.name === "Vitest");
  let hasEnded = false;
  beforeCall(Vitest.prototype, "report", (vitest, event) => {
    if (event === "onInit") run ??= start("vitest");
    if (run && !hasEnded && (event === "onTestRunEnd" || event === "onFinished")) {
      hasEnded = true;
      finish(run, vitest);
    }
  });
}

if (!process.argv.some((argument) => RUNS_NO_TEST.test(argument))) {
  // No public entry exports the class. This module is the one that Vitest is about to import.
  const chunks = path.join(realpathSync(process.argv[1] ?? ""), "../dist/chunks");
  for (const name of readdirSync(chunks).filter((name) => /^cli-api\..*js$/.test(name))) {
    import(pathToFileURL(path.join(chunks, name)).href).then(attach).catch(() => {});
  }
}
