// No signal handler. A request for /slow takes 20 ms.
require('http')
  .createServer((request, response) => {
    const answer = () => response.end(String(process.pid));
    if (request.url === '/slow') setTimeout(answer, 20);
    else answer();
  })
  .listen(process.argv[2], '127.0.0.1');
