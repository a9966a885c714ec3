// Package pm2 owns the comparison with pm2. Its test types the same commands at
// both managers, each in a copy of testdata/project, and compares what the apps
// see and what jlist says. It needs pm2, node, npm and python3 on PATH.
//
// A difference fails the test unless it is listed as intended, and each one
// that is has its reason in docs/pm2.md.
package pm2
