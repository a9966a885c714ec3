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
    if (role && process.send) becomeWorker(role);
  }
}

function isFIFO(fd) {
  try {
    // A plain stat would leave its result in a buffer by which Node's realpath then goes wrong.
    return require('fs').fstatSync(fd, { bigint: true }).isFIFO();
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
function becomeWorker(state) {
  const send = process.send; // apps and their libraries replace it
  const listeners = new Set();
  const worker = {
    state, // standby, serve or drain
    listeners,
    serve() {
      if (worker.state !== 'standby') return;
      worker.state = 'serve';
      for (const listener of listeners) listener.accept();
    },
  };

  function drain() {
    const servers = [...listeners].map((listener) => listener.server);
    if (worker.state !== 'drain') for (const listener of listeners) listener.drain();
    worker.state = 'drain';
    const check = () => {
      if (servers.some((server) => server._connections > 0)) setTimeout(check, 5);
      else send({ cmd: 'NODE_3PM_DRAINED' });
    };
    check();
  }

  divertListen(send, (server, handle) => share(worker, server, handle));
  process.on('internalMessage', ({ cmd, port }, connection) => {
    if (cmd === 'NODE_3PM_SERVE') worker.serve();
    else if (cmd === 'NODE_3PM_DRAIN') drain();
    else if (cmd === 'NODE_3PM_CHECK') {
      // A health check comes this way, as on the shared socket any worker might answer it.
      const listener = [...listeners].find((candidate) => candidate.port === port);
      if (listener?.admit) listener.admit(connection);
      else connection.close();
    }
  });
  // Apps written for pm2's cluster look here for their number.
  require('cluster').worker ??= { id: Number(process.env.pm_id) + 1, process, send };
}

// divertListen has servers ask the agent for their sockets, and shows each to received.
function divertListen(send, received) {
  const { prototype } = require('net').Server;
  const { listen, _listen2: bindAndListen } = prototype;
  const exclusive = new WeakSet();
  const requests = new Map();
  let lastRequest = 0;

  prototype.listen = function (options, ...rest) {
    if (options?.exclusive) exclusive.add(this);
    return listen.call(this, options, ...rest);
  };

  // Node calls this once it has parsed the arguments and resolved the host.
  prototype._listen2 = function (...args) {
    const [host, port, , , fd, flags] = args;
    if (this._handle || typeof fd === 'number' || !port || !process.connected) return bindAndListen.apply(this, args);
    if (port < 0 || exclusive.has(this)) { // the port of a Unix socket is -1
      const isPerProcess = port < 0 && host.split(/\D+/).includes(String(process.pid));
      if (!isPerProcess) send({ cmd: 'NODE_3PM_BOUND' });
      return bindAndListen.apply(this, args);
    }
    const request = ++lastRequest;
    const attempt = this._listeningId; // close changes it, from Node 20 on
    const ask = () => send({ cmd: 'NODE_3PM_LISTEN', request, host: host ?? '', port, ipv6Only: Boolean(flags & 1) });
    const retry = setInterval(ask, 1000); // the agent may be killed as it is asked
    requests.set(request, (handle, code) => {
      clearInterval(retry);
      if (attempt !== this._listeningId) return handle?.close();
      if (!handle) return this.emit('error', listenError(code, host ?? '::', port));
      this._handle = handle;
      received(this, handle);
      bindAndListen.apply(this, args);
    });
    ask();
  };

  process.on('internalMessage', (message, handle) => {
    if (message.cmd !== 'NODE_3PM_SOCKET') return;
    const answered = requests.get(message.request);
    requests.delete(message.request);
    if (answered) answered(handle, message.code);
    else handle?.close();
  });
}

// share takes charge of when a server accepts, and leaves the app to believe that it does.
function share(worker, server, handle) {
  const { listen, close } = handle;
  const address = {};
  handle.getsockname(address);
  const drainConnections = watchConnections(server);
  const nextPause = pacer();
  let backlog;
  let timer; // runs whenever the socket is not watched, and keeps the process alive in its place
  const every = (ms, action) => (clearInterval(timer), (timer = setInterval(action, ms)));
  // With the channel gone, no word to serve can come.
  const rest = () => every(250, () => process.connected || worker.serve());
  const listener = {
    server,
    port: address.port,
    accept() {
      clearInterval(timer);
      return listen.call(handle, backlog);
    },
    drain() {
      rest();
      close.call(handle);
      drainConnections();
    },
  };
  worker.listeners.add(listener);
  handle.getsockname = (out) => (Object.assign(out, address), 0);
  handle.listen = (asked) => {
    backlog = asked;
    const { onconnection } = handle;
    listener.admit = (connection) => onconnection.call(handle, 0, connection);
    handle.onconnection = (...args) => {
      const pause = nextPause();
      // libuv cannot undo listen, but the end of a read takes the socket out of the poll.
      if (pause > 0 && handle.readStart() === 0 && handle.readStop() === 0) every(pause, listener.accept);
      onconnection.apply(handle, args);
    };
    return worker.state === 'serve' ? listener.accept() : (rest(), 0);
  };
  handle.close = (...args) => {
    clearInterval(timer);
    worker.listeners.delete(listener);
    return close.apply(handle, args);
  };
}

// The worker that wakes first would take a whole burst of connections, such as a
// proxy's pool, and keep them. pacer returns a function that says, for each one
// accepted, how many ms to leave the next to other workers. Pauses draw on a
// credit that grows by a fiftieth of the time, so steady traffic is not held up.
function pacer() {
  const [burstGap, longestPause, mostCredit] = [20, 3, 120];
  let credit = mostCredit;
  let last = -Infinity;
  let streak = 0;
  return () => {
    const now = process.uptime() * 1000;
    credit = Math.min(mostCredit, credit + (now - last) / 50);
    streak = now - last < burstGap ? streak + 1 : 0;
    last = now;
    const pause = Math.min(streak, longestPause, Math.floor(credit));
    credit -= pause;
    return pause;
  };
}

// watchConnections returns a function that has the server's clients leave. Closing
// an idle connection races with its next request. Answering that with a goodbye does not.
function watchConnections(server) {
  const sessions = new Set(); // HTTP/2's
  server.on('session', (session) => sessions.add(session.once('close', () => sessions.delete(session))));
  // In HTTP/2 a client that loses the race is told so, and may send the request again.
  const dismiss = (session) => {
    const close = () => session.close();
    session.once('stream', close);
    setTimeout(close, 500).unref();
  };
  return () => {
    sessions.forEach(dismiss);
    server.on('session', dismiss); // those still in their TLS handshake
    if (server.listenerCount('request') > 0) server.prependListener('request', sayGoodbye);
  };
}

function sayGoodbye(request, response) {
  if (request.httpVersionMajor !== 1) return;
  response.shouldKeepAlive = false;
  // Node lets a header of the app's overrule that, and proxies copy one from upstream.
  const { writeHead } = response;
  response.writeHead = (...args) => {
    writeHead.apply(response, args);
    response._header = response._header.replace(/^connection: *keep-alive/im, 'Connection: close');
    response._last = true;
    return response;
  };
}

function listenError(code, address, port) {
  const [errno, [, text]] = [...require('util').getSystemErrorMap()].find(([, [name]]) => name === code) ?? [0, []];
  return Object.assign(new Error(`listen ${code}: ${text} ${address}:${port}`), { code, errno, syscall: 'listen', address, port });
}
