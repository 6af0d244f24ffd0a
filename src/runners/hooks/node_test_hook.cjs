// Listens to the stream from which the reporters of `node:test` read.
"use strict";

const { readFileSync } = require("fs");
const path = require("path");
const { fileURLToPath } = require("url");
const { beforeCall, describe, guard, start, watchEvents } = require("./node_records.cjs");

/** @typedef {import("./node_records.cjs").Run} Run */
/** @typedef {{data: any, children: TestNode[], hasEnded?: boolean}} TestNode */

/** @param {any} data */
function fileOf(data) {
  const file = data.entryFile || data.file || process.argv[1] || "";
  return file.startsWith("file:") ? fileURLToPath(file) : path.resolve(file);
}

/** @param {any} error */
function describeFailure(error) {
  return describe(error.cause ?? error);
}

/**
 * @param {Run} run
 * @param {string} file
 * @param {string[]} groups
 * @param {TestNode} node
 * @param {unknown} [groupError] What a hook or the body of an enclosing suite threw.
 */
function record(run, file, groups, { data, children, hasEnded }, groupError) {
  const names = [...groups, data.name];
  const error = data.details?.error;
  const isSkipped = [data.skip, data.todo, data.expectFailure].some((it) => it || it === "");
  if (data.details?.type === "suite") {
    if (error && error.failureType !== "subtestsFailed" && !isSkipped) {
      groupError ??= error;
      if (!children.length) run.test(file, names, "broken", describeFailure(groupError));
    }
  } else if (hasEnded) {
    const failure = error?.failureType === "testCodeFailure" ? error : (groupError ?? error);
    if (isSkipped) run.test(file, names, "skipped");
    else if (failure) run.test(file, names, "failed", describeFailure(failure));
    else run.test(file, names, "passed");
  }
  for (const child of children) record(run, file, names, child, groupError);
}

/**
 * @param {Run} run
 * @param {import("events").EventEmitter} stream
 */
function listen(run, stream) {
  /** @type {TestNode[]} The test that is being reported, after those that enclose it. */
  let open = [];
  /** @type {Map<string, string>} The end of what each file has printed. */
  const printed = new Map();

  function flush() {
    const [node] = open;
    open = [];
    if (!node) return;
    const file = fileOf(node.data);
    const error = node.data.details?.error;
    if (path.resolve(node.data.name) !== file) {
      record(run, file, [], node);
    } else if (error) {
      run.test(file, [], "broken", `${printed.get(file) ?? ""}\n${describeFailure(error)}`);
    } else if (!readFileSync(file, "utf8").includes("node:test")) {
      // A plain script is one test. Node says the same of a file whose tests did not run.
      run.test(file, [], "passed");
    }
  }

  /** @param {any} data */
  function onStart(data) {
    if (data.nesting === 0) guard(flush)();
    const node = { data, children: [] };
    open[data.nesting - 1]?.children.push(node);
    open[data.nesting] = node;
  }

  /** @param {any} data */
  function onEnd(data) {
    Object.assign(open[data.nesting], { data, hasEnded: true });
    if (data.nesting === 0) flush();
  }

  /** @param {any} data */
  function onOutput(data) {
    const file = fileOf(data);
    const text = (printed.get(file) ?? "") + data.message;
    // Only whole lines are kept, since half of a secret would not be masked.
    printed.set(file, text.length > 4000 ? text.slice(-4000).replace(/^.*/, "") : text);
  }

  /** @param {any} data */
  function onPlan(data) {
    if (data.nesting !== 0) return;
    guard(flush)();
    run.end(false);
  }

  stream.on("test:start", guard(onStart));
  stream.on("test:pass", guard(onEnd));
  stream.on("test:fail", guard(onEnd));
  stream.on("test:stderr", guard(onOutput));
  stream.on("test:diagnostic", guard(onOutput));
  stream.on("test:plan", guard(onPlan));
}

const run = start("node");
if (run) {
  let hasStream = false;
  const stop = watchEvents((emitter) => {
    if (emitter?.constructor?.name !== "TestsStream") return;
    stop();
    hasStream = true;
    listen(run, emitter);
  });
  if (process.execArgv.includes("--test")) {
    beforeCall(process, "emit", (_, event, code) => {
      // On a signal, Node would report every test that is left as failed.
      if (event === "SIGINT" || event === "SIGTERM") run.end(true);
      if (event === "exit" && code && !hasStream) run.end(false);
    });
  }
}
