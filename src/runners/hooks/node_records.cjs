// Writes the records that records.rs reads, and holds what else the hooks for Node share.
"use strict";

const { EventEmitter } = require("events");
// The functions are taken now, since a test in this process may replace them.
const { openSync, readFileSync, writeSync } = require("fs");
const path = require("path");
const { inspect } = require("util");
const { stringify } = JSON;

const DIR = path.dirname(__dirname);
const TOP = readFileSync(path.join(DIR, "top"), "utf8");
const START_DIR = process.cwd();

let hasCaught = false;

/** @typedef {"passed" | "failed" | "skipped" | "broken"} Outcome */
/** @typedef {RunWriter} Run */

class RunWriter {
  /** @param {string} runner */
  constructor(runner) {
    const name = `${String(Date.now()).padStart(20, "0")}-${process.pid}-${process.hrtime()[1]}`;
    this.descriptor = openSync(path.join(DIR, "runs", name), "a");
    this.write({ event: "start", runner, dir: START_DIR });
    process.env.GIT_SDD_INSIDE_TEST_RUN = "1";
    // The tests, and the programs that they start, see the variable as the user set it.
    const preload = /--require=("[^"]*|\S*)\/node_preload\.cjs"? ?/;
    process.env.NODE_OPTIONS = (process.env.NODE_OPTIONS || "").replace(preload, "");
    if (!process.env.NODE_OPTIONS) delete process.env.NODE_OPTIONS;
  }

  /**
   * @param {string | undefined} file
   * @param {string[]} names
   * @param {Outcome} outcome
   */
  test(file, names, outcome, output = "", replaces = false) {
    if (output.length > 16000) output = output.slice(0, 8000) + output.slice(-8000);
    names = names.map(wellFormed);
    this.write({ event: "test", file, names, outcome, output: wellFormed(output), replaces });
  }

  /** @param {boolean} cutShort */
  end(cutShort) {
    this.write({ event: "end", cut_short: cutShort || hasCaught });
  }

  /** @param {object} record */
  write(record) {
    writeSync(this.descriptor, stringify(record) + "\n");
  }
}

/**
 * JSON with half of a surrogate pair would not be read.
 * @param {string} text
 */
function wellFormed(text) {
  return String(text).replace(/\p{Surrogate}/gu, "\ufffd");
}

/**
 * Returns nothing if a test started this runner, or if it runs outside the worktree.
 * @param {string} runner
 */
function start(runner) {
  const isOurs = !process.env.GIT_SDD_INSIDE_TEST_RUN && `${START_DIR}/`.startsWith(`${TOP}/`);
  return isOurs ? new RunWriter(runner) : undefined;
}

/**
 * Keeps a hook's own errors, as on a version that it does not know, from its host. A result may
 * be missing after such an error, so the run counts as cut short.
 * @template {any[]} A
 * @param {(...args: A) => unknown} action
 * @returns {(...args: A) => void}
 */
function guard(action) {
  return (...args) => {
    try {
      action(...args);
    } catch {
      hasCaught = true;
    }
  };
}

/**
 * Shows `listener` each call of a method before it happens, until the returned function is called.
 * @param {any} owner
 * @param {string} name
 * @param {(self: any, ...args: any[]) => unknown} listener
 */
function beforeCall(owner, name, listener) {
  const original = owner[name];
  let notify = guard(listener);
  /** @type {(this: unknown, ...args: unknown[]) => unknown} */
  const method = function (...args) {
    notify(this, ...args);
    return original.apply(this, args);
  };
  owner[name] = method;
  return () => {
    notify = () => {};
    if (owner[name] === method) owner[name] = original;
  };
}

/**
 * Shows `listener` every event of this process. That is how a hook finds its runner's emitter.
 * @param {(emitter: any, event: string, ...args: any[]) => unknown} listener
 */
function watchEvents(listener) {
  return beforeCall(EventEmitter.prototype, "emit", listener);
}

/**
 * Leaves out the frames of Node and of installed packages.
 * @param {string} stack
 */
function ownFrames(stack) {
  return stack.replace(/\n +at .*(node:|\/node_modules\/).*/g, "");
}

/**
 * Describes whatever a test threw.
 * @param {any} error
 * @returns {string}
 */
function describe(error) {
  if (typeof error?.message !== "string") return typeof error === "string" ? error : inspect(error);
  const stack = ownFrames(String(error.stack || ""));
  const parts = [stack.includes(error.message) ? stack : `${error.message}\n${stack}`];
  if (error.cause?.message) parts.push(`Caused by: ${error.cause.message}`);
  return parts.join("\n");
}

module.exports = { beforeCall, describe, guard, ownFrames, start, watchEvents };
