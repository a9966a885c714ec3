// Fastify listens on each address of localhost.
const { setTimeout } = require('timers/promises');

require('fastify')()
  .get('/', () => setTimeout(20, String(process.pid)))
  .listen({ port: Number(process.argv[2]) });
