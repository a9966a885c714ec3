// Closes its own server when it is asked to stop.
const server = require('http').createServer(require('./answer.cjs')).listen(process.argv[2], '127.0.0.1');
const close = (code) => server.close((error) => process.exit(error ? 1 : code));

process.on('SIGINT', () => close(42));
process.on('message', (message) => message === 'shutdown' && close(43));
