// Uses the installed package against real agents. It must end by itself: a client keeps nothing open.
import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import fs from 'node:fs';
import { createRequire } from 'node:module';
import path from 'node:path';
import { ApiError, Client } from '@3pm/api';

const require = createRequire(import.meta.url);
assert.equal(require('@3pm/api').ApiError, ApiError);
for (const file of ['index.d.ts', 'generated.d.ts']) assert.ok(fs.existsSync(`node_modules/@3pm/api/${file}`), file);

const cli = (pm, ...args) => execFileSync('3pm', args, { env: { ...process.env, THREEPM_HOME: pm.home }, encoding: 'utf8' });
const fails = (promise, kind, message = /./) => assert.rejects(promise, { name: 'ApiError', kind, message });
const one = async (pm, target) => (await pm.list(target))[0];

async function next(events, name) {
  for (;;) {
    const { value } = await events.next();
    if (value.event === name) return value;
  }
}

async function commands(pm) {
  await fails(pm.list(), 'no_agent');
  await fails(pm.events().next(), 'no_agent');
  process.env.FROM_CALLER = 'first';
  fs.writeFileSync('worker.sh', 'exec sleep 600\n');
  const name = 'wörk & 日本';
  const settings = { script: 'worker.sh', name, limit_scope: 'leader', max_memory_restart: '300M', env: { PORT: 80, GONE: undefined } };
  const [started] = await Promise.all([pm.start(settings), pm.start([{ script: 'sleep 600', name: 'other' }], { stopped: true })]);
  const row = await one(pm, name);
  assert.deepEqual([row.status, row.pid, row.spec.cwd], ['online', started.rows[0].pid, process.cwd()]);
  assert.deepEqual([row.spec.limit_scope, row.spec.max_memory_restart, row.spec.env], ['leader', 300 << 20, ['PORT']]);
  assert.match(cli(pm, 'env', name), /^FROM_CALLER=first$/m);

  process.env.FROM_CALLER = 'second';
  assert.notEqual((await pm.restart(row.id)).rows[0].pid, row.pid);
  assert.match(cli(pm, 'env', name), /^FROM_CALLER=first$/m);
  const { changes, notices } = await pm.reload(name, { settings: { max_memory_restart: null }, updateEnv: true });
  assert.ok(changes.some((change) => change.key === 'max_memory_restart'));
  assert.match(notices[0], /its reload is a restart/);
  assert.match(cli(pm, 'env', name), /^FROM_CALLER=second$/m);

  assert.equal((await pm.stop(name)).rows[0].status, 'stopped');
  await pm.delete([name, 'other']);
  assert.deepEqual(await pm.list(), []);
}

async function errors(pm) {
  await fails(pm.stop('nobody'), 'not_found');
  await fails(pm.stop(), 'invalid');
  await fails(pm.delete([]), 'invalid');
  await fails(pm.start({ script: 'sleep 1', limit_scop: 'tree' }), 'invalid', /did you mean limit_scope/);
  await fails(pm.start({ script: 'sleep 1', max_memory_restart: NaN }), 'invalid', /max_memory_restart/);
  await fails(pm.start({ script: 'sleep 1' }, { max_memory_restart: '1G' }), 'invalid', /unknown option/);
  await fails(pm.start({ script: 'sleep 1', args: ['x'.repeat(17 << 20)] }), 'too_large');
  await fails(pm.events({ since: 'noon' }).next(), 'invalid');
  const error = await pm.start({ script: 'echo why >&2; exit 3', name: 'bad', autorestart: false }, { wait: true }).catch((e) => e);
  assert.deepEqual([error.kind, error.result.failures[0].stderr], ['failed', ['why']]);
  await pm.delete('bad');
  await fails(new Client({ home: 'none', agentProgram: './missing' }).start({ script: 'sleep 1' }), 'no_agent', /install 3pm/);
  fs.mkdirSync('open', { recursive: true });
  fs.chmodSync('open', 0o777);
  await fails(new Client({ home: 'open' }).start({ script: 'sleep 1' }), 'no_agent', /chmod 700/);
}

async function events(pm) {
  const all = pm.events();
  await pm.start({ script: 'sleep 600', name: 'followed' });
  const first = await next(all, 'online');
  cli(pm, 'update');
  const { rows } = await pm.restart('followed');
  const second = await next(all, 'online');
  assert.deepEqual([second.name, second.pid, second.gen], ['followed', rows[0].pid, first.gen + 1]);

  const abort = new AbortController();
  const quiet = pm.events({ since: second.time, signal: abort.signal }).next();
  await pm.list();
  abort.abort();
  assert.equal((await quiet).done, true);
  for await (const event of pm.events({ since: first.time })) if (event.gen === second.gen) break;

  await pm.delete('followed');
  cli(pm, 'kill');
  await fails(next(all, 'never'), 'no_agent');
}

for (const pm of [new Client(), new Client({ home: path.join('é'.repeat(60), 'home') })]) {
  try {
    for (const test of [commands, errors, events]) await test(pm);
  } catch (error) {
    cli(pm, 'kill');
    throw error;
  }
}
