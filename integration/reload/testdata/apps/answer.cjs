// Answers with the pid: at once on /now, and else after 20 ms, so that a stop finds requests under way.
module.exports = (request, response) => {
  const answer = () => response.end(String(process.pid));
  if (request.url === '/now') return answer();
  if (request.url === '/send') process.send({ any: 'thing' });
  if (request.url === '/grow') globalThis.hoard = Buffer.alloc(300 << 20, 1);
  setTimeout(answer, { '/grow': 1000 }[request.url] ?? 20);
};
