// Sets the header itself, as a proxy does when it copies its upstream's.
const answer = require('./answer.cjs');
require('http').createServer((request, response) => answer(request, response.setHeader('Connection', 'keep-alive'))).listen(process.argv[2]);
