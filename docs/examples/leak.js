// An app that leaks about 10 MiB a second, to watch the memory guard at work:
//
//   3pm start docs/examples/leak.js --max-memory-restart 100M
//   3pm logs leak

const MiB = 1024 * 1024;
const leaked = [];

console.log(`started as pid ${process.pid}`);

setInterval(() => {
  // Filled, because pages that are never written take no memory.
  leaked.push(Buffer.alloc(MiB, 1));
  if (leaked.length % 10 === 0) console.log(`leaked ${leaked.length} MiB`);
}, 100);

process.on("SIGINT", () => {
  console.log(`stopping gracefully after leaking ${leaked.length} MiB`);
  process.exit(0);
});
