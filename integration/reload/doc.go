// Package reload owns the tests of cluster mode, listen and reload that need
// clients: those that count lost requests, and how connections are shared.
//
// Other versions of Node are looked for on PATH as node18 and node26, and Express
// and Fastify in the folder that node-frameworks prints. .ci/run installs them.
package reload
