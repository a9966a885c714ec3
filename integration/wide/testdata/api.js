// node api.js list | node api.js start FILE
// Prints how many nanoseconds the call took, without Node's own start.
const { readFileSync } = require('node:fs');
const { Client } = require('../../../packaging/npm');

async function main(verb, file) {
  const pm = new Client();
  const apps = file && JSON.parse(readFileSync(file, 'utf8')).apps;
  const began = process.hrtime.bigint();
  await (verb === 'start' ? pm.start(apps) : pm.list());
  console.log(String(process.hrtime.bigint() - began));
}

main(...process.argv.slice(2));
