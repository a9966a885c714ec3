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
    const role = process.env.THREEPM_WORKER;
    delete process.env.THREEPM_WORKER;
    if (role && process.send) becomeWorker(role === 'standby');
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

// A worker listens on sockets that the agent holds. On standby it accepts nothing
// until it is told to serve, and before it is stopped it is told to drain.
function becomeWorker(standby) {
  const net = require('net');
  const { listen, _listen2: bindAndListen } = net.Server.prototype;
  const send = process.send; // apps and their libraries replace it
  const exclusive = new WeakSet();
  const requests = new Map();
  const listeners = new Set();
  let lastRequest = 0;
  let draining = false;

  net.Server.prototype.listen = function (options, ...rest) {
    if (options?.exclusive) exclusive.add(this);
    return listen.call(this, options, ...rest);
  };

  // Node calls this once it has parsed the arguments and resolved the host.
  net.Server.prototype._listen2 = function (...args) {
    const [host, port, , , fd, flags] = args;
    if (this._handle || typeof fd === 'number' || !(port > 0) || exclusive.has(this) || !process.connected) {
      return bindAndListen.apply(this, args);
    }
    const request = ++lastRequest;
    const ask = () => send({ cmd: 'NODE_3PM_LISTEN', request, host: host ?? '', port, ipv6Only: Boolean(flags & 1) });
    const retry = setInterval(ask, 1000); // the agent may be killed as it is asked
    requests.set(request, (handle, code) => {
      clearInterval(retry);
      if (!handle) return this.emit('error', listenError(code, host ?? '::', port));
      this._handle = handle;
      share(this, handle);
      bindAndListen.apply(this, args);
    });
    ask();
  };

  // share takes charge of when a server accepts, and leaves the app to believe that it does.
  function share(server, handle) {
    const { listen: accept, close } = handle;
    const address = {};
    handle.getsockname(address);
    const sessions = new Set(); // HTTP/2's
    server.on('session', (session) => sessions.add(session.once('close', () => sessions.delete(session))));
    let backlog;
    let alive; // stands in for the socket in keeping the process alive
    const rest = () => (alive ??= setInterval(() => {}, 2 ** 30));
    const listener = {
      server,
      serve() {
        clearInterval(alive);
        alive = undefined;
        return accept.call(handle, backlog);
      },
      drain() {
        rest();
        close.call(handle);
        for (const session of sessions) session.close();
        // Closing an idle connection races with its next request. Answering that with a goodbye does not.
        if (server.listenerCount('request') > 0) server.prependListener('request', sayGoodbye);
      },
    };
    listeners.add(listener);
    handle.getsockname = (out) => (Object.assign(out, address), 0);
    handle.listen = (asked) => {
      backlog = asked;
      return standby || draining ? (rest(), 0) : listener.serve();
    };
    handle.close = (...args) => {
      clearInterval(alive);
      listeners.delete(listener);
      return close.apply(handle, args);
    };
  }

  function drain() {
    const servers = [...listeners].map((listener) => listener.server);
    if (!draining) for (const listener of listeners) listener.drain();
    draining = true;
    const check = () => {
      if (servers.some((server) => server._connections > 0)) setTimeout(check, 5);
      else send({ cmd: 'NODE_3PM_DRAINED' });
    };
    check();
  }

  process.on('internalMessage', (message, handle) => {
    if (message.cmd === 'NODE_3PM_SOCKET') {
      const answered = requests.get(message.request);
      requests.delete(message.request);
      if (answered) answered(handle, message.code);
      else handle?.close();
    } else if (message.cmd === 'NODE_3PM_SERVE' && standby && !draining) {
      standby = false;
      for (const listener of listeners) listener.serve();
    } else if (message.cmd === 'NODE_3PM_DRAIN') {
      drain();
    }
  });
}

function sayGoodbye(request, response) {
  if (request.httpVersionMajor === 1) response.shouldKeepAlive = false;
}

function listenError(code, address, port) {
  const [errno, [, text]] = [...require('util').getSystemErrorMap()].find(([, [name]]) => name === code) ?? [0, []];
  return Object.assign(new Error(`listen ${code}: ${text} ${address}:${port}`), { code, errno, syscall: 'listen', address, port });
}
