// Every Node process loads this first. It loads a runner's hook only if the process is that runner.
// It has to parse on old versions of Node, whereas a hook that does not is merely left out.
"use strict";

/** The entry scripts of each runner. */
const SCRIPTS = {
  vitest: /\/vitest(\.[cm]?js)?$/,
  jest: /\/(jest(\.[cm]?js)?|scripts\/test\.js)$/,
  mocha: /\/(_?mocha(\.[cm]?js)?|mocha\/lib\/cli\/cli\.c?js)$/,
};

/** @param {string} runner */
function attach(runner) {
  try {
    require("./" + runner + "_hook.cjs");
  } catch (_) {}
}

/**
 * `node:test` also runs without `--test`, and listens for this event once it has a test.
 * @param {string | symbol} event
 */
function watchForNodeTest(event) {
  const loaded = Reflect.get(process, "moduleLoadList") || [];
  if (event === "beforeExit" && loaded.includes("NativeModule internal/test_runner/harness")) {
    process.removeListener("newListener", watchForNodeTest);
    attach("node_test");
  }
}

if (!process.env.GIT_SDD_INSIDE_TEST_RUN && !process.versions.bun) {
  // The shim took itself out of PATH, and a package script may need it again.
  try {
    const shims = require("fs").readlinkSync(__dirname + "/../shims");
    if (process.env.PATH && !process.env.PATH.includes(shims)) {
      process.env.PATH = shims + ":" + process.env.PATH;
    }
  } catch (_) {}
  const script = Object.entries(SCRIPTS).find((entry) => entry[1].test(process.argv[1] || ""));
  if (process.execArgv.includes("--test")) {
    attach("node_test");
  } else if (!process.env.NODE_TEST_CONTEXT) {
    if (script) attach(script[0]);
    process.on("newListener", watchForNodeTest);
  }
}
