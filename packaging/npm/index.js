'use strict';
// The Node client of a 3pm agent. index.d.ts describes it.

const path = require('node:path');
const { defaultHome, ensureAgent } = require('./lib/agent.js');
const { ApiError } = require('./lib/error.js');
const { follow, get, post } = require('./lib/wire.js');

class Client {
  #program;

  constructor(options) {
    const { home, agentProgram = '3pm-agent' } = only(options, 'home', 'agentProgram');
    this.home = path.resolve(home || defaultHome());
    this.#program = agentProgram.includes('/') ? path.resolve(agentProgram) : agentProgram;
  }

  async start(apps, options) {
    const origin = { base: process.cwd() };
    return this.#launch('/v1/start', {
      ...only(options, 'wait', 'force', 'stopped', 'reload'),
      apps: [apps].flat().map((spec) => ({ spec, origin })),
      shell: { ...process.env },
    });
  }

  async restart(targets, options) {
    return this.#launch('/v1/restart', restartRequest(targets, options));
  }

  async reload(targets, options) {
    return this.#launch('/v1/restart', { ...restartRequest(targets, options), reload: true });
  }

  async stop(targets) {
    return post(this.home, '/v1/stop', { targets: words(targets) });
  }

  async delete(targets) {
    return post(this.home, '/v1/delete', { targets: words(targets) });
  }

  async list(targets = 'all') {
    const query = new URLSearchParams(words(targets).map((target) => ['target', target])).toString();
    return query ? get(this.home, `/v1/rows?${query}`) : [];
  }

  events(options) {
    const { since = new Date(), signal } = only(options, 'since', 'signal');
    return follow(this.home, since instanceof Date ? since.toISOString() : since, signal);
  }

  async #launch(route, request) {
    const notices = await ensureAgent(this.home, this.#program);
    const result = await post(this.home, route, request);
    if (notices.length > 0) result.notices = [...notices, ...(result.notices ?? [])];
    return result;
  }
}

function restartRequest(targets, options) {
  const { settings, updateEnv, wait } = only(options, 'settings', 'updateEnv', 'wait');
  return { targets: words(targets), patch: settings, base: process.cwd(), shell: updateEnv ? { ...process.env } : undefined, wait };
}

function words(targets) {
  return [targets].flat().map((target) => {
    if (typeof target === 'string' || Number.isInteger(target)) return String(target);
    throw new ApiError('invalid', `a target is a name, an id, a namespace, "/regex/" or "all", not ${target}`);
  });
}

// A setting that strayed among the options would otherwise be dropped in silence.
function only(options = {}, ...known) {
  const stray = Object.keys(options).find((key) => !known.includes(key));
  if (stray !== undefined) throw new ApiError('invalid', `unknown option ${stray}; the options are ${known.join(', ')}`);
  return options;
}

// Node finds these names for `import` too, so both ways of loading share one ApiError.
module.exports = { ApiError, Client };
