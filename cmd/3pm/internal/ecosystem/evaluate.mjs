// Loads the ecosystem file named by the first argument, and answers on
// descriptor 3, as the file is free to print.
import { spawnSync } from "node:child_process";
import { realpathSync, writeFileSync } from "node:fs";
import { pathToFileURL } from "node:url";

const file = realpathSync(process.argv.pop());
const url = pathToFileURL(file).href;
const shell = { ...process.env };

// Exiting ends the timers and sockets that the file left open.
function answer(value) {
  writeFileSync(3, JSON.stringify(value, plain));
  process.exit(0);
}

// JSON would turn these into nothing, and so into a default.
function plain(_, value) {
  if (value instanceof RegExp) return `/${value.ignoreCase ? "(?i)" : ""}${value.source}/`;
  if (typeof value === "bigint" || (typeof value === "number" && !Number.isFinite(value))) return String(value);
  return typeof value === "function" ? {} : value;
}

function lineIn(trace) {
  const after = String(trace).replaceAll(url, file).split(`${file}:`)[1];
  return parseInt(after, 10) || 0;
}

function fail(error) {
  let line = lineIn(error?.stack);
  if (!line && error instanceof SyntaxError) {
    // A module's syntax error carries no position.
    line = lineIn(spawnSync(process.execPath, ["--check", file]).stderr);
  }
  answer({ error: String(error).split("\nRequire stack:")[0].replace(/\s*\n\s*/g, " ") || "throws", line });
}

process.on("uncaughtException", fail);
try {
  const exported = await import(url);
  const config = await (exported.default?.default ?? exported.default ?? { ...exported });
  if (typeof config === "function") throw "exports a function; call it, and export the result";
  const env = Object.entries(process.env).filter(([name, value]) => shell[name] !== value);
  answer({ config, env: Object.fromEntries(env) });
} catch (error) {
  fail(error);
}
