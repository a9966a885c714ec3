'use strict';
// HTTP and JSON over the agent's socket. Each request has a connection of its own, which reaches the current agent.

const http = require('node:http');
const { json } = require('node:stream/consumers');
const { setTimeout: sleep } = require('node:timers/promises');
const { RETRY_MS, connect } = require('./agent.js');
const { ApiError } = require('./error.js');

const LOOK_TIMEOUT_MS = 90_000; // outlasts an update that waits for a slow command

function interrupted(cause) {
  if (cause instanceof ApiError) return cause;
  return new ApiError('interrupted', 'the agent went away before it answered; see with list() whether the command took effect', { cause });
}

// Returns the body of an answer that is a success.
async function open(home, path, { body, signal }) {
  const socket = await connect(home);
  const method = body === undefined ? 'GET' : 'POST';
  const response = await new Promise((resolve, reject) => {
    http.request({ method, path, signal, createConnection: () => socket }, resolve).on('error', reject).end(body);
  }).catch((error) => {
    socket.destroy();
    throw error;
  });
  if (response.statusCode === 200) return response;
  const { kind, message, result } = await json(response);
  throw new ApiError(kind, message, { result });
}

function call(home, path, options) {
  return open(home, path, options).then(json).catch((cause) => Promise.reject(interrupted(cause)));
}

// JSON would turn NaN into null, and so a limit that was miscalculated into none.
function finite(key, value) {
  if (typeof value === 'number' && !Number.isFinite(value)) throw new ApiError('invalid', `${key}: ${value} is not a finite number`);
  return value;
}

async function post(home, path, request) {
  return call(home, path, { body: JSON.stringify(request, finite) });
}

// Looking changes nothing, so the next agent can simply be asked again.
async function get(home, path) {
  const signal = AbortSignal.timeout(LOOK_TIMEOUT_MS);
  while (!signal.aborted) {
    try {
      return await call(home, path, { signal });
    } catch (error) {
      if (error.kind !== 'interrupted') throw error;
    }
    await sleep(RETRY_MS);
  }
  throw new ApiError('unavailable', 'the agent does not answer; see 3pm doctor');
}

// Yields whole lines only: an agent that dies may leave half of one.
async function* lines(stream) {
  let rest = '';
  for await (const chunk of stream.setEncoding('utf8')) {
    const whole = (rest + chunk).split('\n');
    rest = whole.pop();
    yield* whole;
  }
}

// Yields events across updates and crashes, asking each agent for those after the last.
async function* follow(home, since, signal) {
  while (!signal?.aborted) {
    try {
      for await (const line of lines(await open(home, `/v1/events?${new URLSearchParams({ since })}`, { signal }))) {
        if (signal?.aborted) return;
        const event = JSON.parse(line);
        since = event.time; // as text, since a Date would lose the nanoseconds
        yield event;
      }
    } catch (error) {
      if (error instanceof ApiError && !signal?.aborted) throw error;
    }
    await sleep(RETRY_MS);
  }
}

module.exports = { follow, get, post };
