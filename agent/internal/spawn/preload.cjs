// 3pm loads this into every app that node runs, before the app's own code:
// by --require where it starts node itself, and else through NODE_OPTIONS.
'use strict';

if (require('worker_threads').isMainThread) {
  // Node queues writes to a full pipe in memory, and loses them at process.exit.
  if (isFIFO(1)) process.stdout._handle?.setBlocking?.(true);
  if (isFIFO(2)) process.stderr._handle?.setBlocking?.(true);

  const at = process.execArgv.indexOf(__filename);
  if (at > 0) {
    // Processes that the app forks are its own business.
    process.execArgv.splice(at - 1, 2);
    if (process.send) guardSend();
  }
}

function isFIFO(fd) {
  try {
    return require('fs').fstatSync(fd).isFIFO();
  } catch {
    return false;
  }
}

// With no callback, a send on a closed channel throws, and would crash the app.
function guardSend() {
  const send = process.send;
  process.send = (...args) => send.apply(process, typeof args[args.length - 1] === 'function' ? args : [...args, () => {}]);
}
