// A Fastify service whose route awaits two backends, on loopback, and a child that keeps 32 requests
// in flight. It is driven as tests/runtimes/v8/workloads/backends.js is, and takes Fastify's path too.
'use strict';

const http = require('http');
const { setTimeout: sleep } = require('timers/promises');

const [slowWait, fastWait] = process.argv.slice(3, 5).map(Number);
const spent = [0, 0];

async function slowBackend() {
	const start = performance.now();
	await sleep(slowWait);
	spent[0] += performance.now() - start;
}

async function fastBackend() {
	const start = performance.now();
	await sleep(fastWait);
	spent[1] += performance.now() - start;
}

async function route() {
	await slowBackend();
	await fastBackend();
	const rows = process.argv.includes('allocating') ? 20000 : 1;
	return { rows: Array.from({ length: rows }, (_, id) => ({ id, tags: [id] })).length };
}

async function load({ port, milliseconds }) {
	const options = { host: '127.0.0.1', port, agent: new http.Agent({ keepAlive: true }) };
	const end = performance.now() + milliseconds;
	await Promise.all(Array.from({ length: 32 }, async (_, n) => {
		await sleep(n * (slowWait + fastWait) / 32);
		while (performance.now() < end)
			await new Promise((resolve) => http.get(options, (response) => response.resume().on('end', resolve)));
	}));
	process.send('done');
}

async function serve() {
	const app = require(process.argv[2])();
	const clients = require('child_process').fork(__filename, process.argv.slice(2));
	app.get('/', route);
	await app.listen({ host: '127.0.0.1', port: 0 });
	clients.on('message', () => console.log(spent.join(' ')));
	require('readline').createInterface({ input: process.stdin }).on('line', (line) => {
		spent.fill(0);
		clients.send({ port: app.server.address().port, milliseconds: Number(line) });
	});
	console.log('ready');
}

if (process.send) process.on('message', load);
else serve();
