// No host and no signal handler. The files "exit" and "delay" stand for a bad deploy and a slow start.
const fs = require('fs');
const after = (file) => (fs.existsSync(file) ? Number(fs.readFileSync(file, 'utf8')) : undefined);
const fail = () => {
  throw new Error('a bad deploy');
};
const listen = () => require('http').createServer(require('./answer.cjs')).listen(process.argv[2]);

if (after('exit') === 0) fail();
if (after('exit')) setTimeout(fail, after('exit'));
setTimeout(listen, after('delay'));
