// 3pm loads this into every app that node runs, before the app's own code.
'use strict';

// Processes that the app forks are its own business.
const at = process.execArgv.indexOf(__filename);
if (at > 0) process.execArgv.splice(at - 1, 2);

if (require('worker_threads').isMainThread) {
  // Node queues writes to a full pipe in memory, and loses them at process.exit.
  for (const stream of [process.stdout, process.stderr]) stream._handle?.setBlocking?.(true);

  // With no callback, a send on a closed channel throws, and would crash the app.
  const send = process.send;
  if (send) {
    process.send = (...args) => send.apply(process, typeof args.at(-1) === 'function' ? args : [...args, () => {}]);
  }
}
