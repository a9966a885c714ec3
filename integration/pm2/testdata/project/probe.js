// Reports what it sees, and then how it was asked to stop.
const fs = require("fs");

const file = `${process.env.REPORTS}/${process.env.pm_id}.json`;
function report(stop) {
  const options = process.execArgv.filter((option) => option.startsWith("--max-"));
  const seen = { pid: process.pid, argv: process.argv.slice(2), options, cwd: process.cwd(), env: process.env, stop };
  fs.writeFileSync(`${file}.${process.pid}`, JSON.stringify(seen));
  fs.renameSync(`${file}.${process.pid}`, file);
  if (stop) process.exit(0);
}
for (const signal of ["SIGINT", "SIGTERM", "SIGUSR2"]) process.on(signal, () => report(signal));
process.on("message", (message) => message === "shutdown" && report("message"));
setInterval(() => {}, 1e6);
require("net").createServer().listen(0, "127.0.0.1", () => report(""));
