// Three ports: HTTP, HTTPS and HTTP/2.
import fs from 'node:fs';
import http from 'node:http';
import http2 from 'node:http2';
import https from 'node:https';
import answer from './answer.cjs';

const ports = process.argv.slice(2).map(Number);
const pem = fs.readFileSync('tls.pem');
http.createServer(answer).listen(ports[0]);
https.createServer({ key: pem, cert: pem }, answer).listen(ports[1], '127.0.0.1');
http2.createServer(answer).listen({ port: ports[2], host: '0.0.0.0' });
