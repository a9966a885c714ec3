'use strict';
// Finding an agent's home, reaching its socket, and starting it.

const { spawn } = require('node:child_process');
const { once } = require('node:events');
const fs = require('node:fs/promises');
const net = require('node:net');
const os = require('node:os');
const path = require('node:path');
const { text } = require('node:stream/consumers');
const { setTimeout: sleep } = require('node:timers/promises');
const { ApiError } = require('./error.js');

const SOCKET = 'agent.sock';
const MAX_ADDRESS_BYTES = 107;
const RETRY_MS = 10;

function defaultHome() {
  return process.env.THREEPM_HOME || (process.geteuid() === 0 ? '/var/lib/3pm' : path.join(os.homedir(), '.3pm'));
}

async function connect(home) {
  let address = path.join(home, SOCKET);
  let folder;
  try {
    // A path too long for an address goes through an open descriptor of the home.
    if (Buffer.byteLength(address) > MAX_ADDRESS_BYTES) {
      folder = await fs.open(home);
      address = `/proc/self/fd/${folder.fd}/${SOCKET}`;
    }
    const socket = net.connect(address);
    await once(socket, 'connect');
    return socket.on('error', () => {}); // whoever uses it next finds it broken
  } catch (cause) {
    if (cause.code !== 'EAGAIN') throw unreachable(home, cause);
  } finally {
    folder?.close().catch(() => {}); // not awaited, so that the caller gets the socket while it is whole
  }
  await sleep(RETRY_MS); // the agent's backlog is full
  return connect(home);
}

function unreachable(home, cause) {
  switch (cause.code) {
    case 'ENOENT':
    case 'ECONNREFUSED':
      return new ApiError('no_agent', `no agent is running in ${home}`, { cause });
    case 'EACCES':
      return new ApiError('permission', `the agent in ${home} belongs to another user; run as that user or as root`, { cause });
    default:
      return new ApiError('internal', `cannot reach the agent in ${home}: ${cause.message}`, { cause });
  }
}

async function serves(home) {
  try {
    (await connect(home)).destroy();
    return true;
  } catch (error) {
    if (error.kind === 'no_agent') return false;
    throw error;
  }
}

// Starts an agent unless one runs, and returns what the user should be told.
async function ensureAgent(home, program) {
  if (await serves(home)) return [];
  // The launcher closes its standard error once an agent serves, and may then live on as that agent's parent.
  const launcher = spawn(program, ['launch'], {
    cwd: '/',
    env: { ...process.env, THREEPM_HOME: home },
    detached: true,
    stdio: ['ignore', 'ignore', 'pipe'],
  });
  try {
    await once(launcher, 'spawn');
  } catch (cause) {
    throw new ApiError('no_agent', `cannot run ${program} (${cause.code}); install 3pm, or give its path as agentProgram`, { cause });
  }
  launcher.unref();
  const said = (await text(launcher.stderr)).split('\n').filter((line) => line.trim());
  if (await serves(home)) return said;
  throw new ApiError('no_agent', `cannot start the agent: ${said.join('; ') || `see ${path.join(home, 'agent.log')}`}`);
}

module.exports = { RETRY_MS, connect, defaultHome, ensureAgent };
