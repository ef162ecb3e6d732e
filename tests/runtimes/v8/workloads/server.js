// An Express service on loopback, kept busy by a child process. The argument is Express's folder.
'use strict';

const http = require('http');

/** @param {number} port */
function makeLoad(port) {
	const agent = new http.Agent({ keepAlive: true });
	let count = 0;

	function request() {
		const id = count++;
		const options = { host: '127.0.0.1', port, agent, path: `/shops/${id % 97}/orders?top=5`,
			method: id % 2 ? 'POST' : 'GET', headers: { 'content-type': 'application/json' } };
		http.request(options, (response) => response.resume().on('end', request))
			.on('error', () => process.exit())
			.end(id % 2 ? JSON.stringify({ id, items: [1, 2, 3] }) : undefined);
	}
	for (let i = 0; i < 16; i++) request();
}

function serve() {
	const express = require(process.argv[2]);
	const orders = Array.from({ length: 200 }, (_, id) => ({ id, total: (id * 7919) % 1009 }));
	const app = express().use(express.json());

	app.get('/shops/:shop/orders', async function listOrders(request, response) {
		const best = await Promise.resolve(orders.filter((order) => order.total > 500));
		response.json(best.sort((a, b) => b.total - a.total).slice(0, Number(request.query.top)));
	});
	app.post('/shops/:shop/orders', function addOrder(request, response) {
		response.status(201).send(`<p>order ${request.body.id} for ${request.params.shop}</p>`);
	});
	const server = app.listen(0, '127.0.0.1', () => {
		require('child_process').fork(__filename, ['--load', server.address().port],
			{ execArgv: [], stdio: 'ignore' });
		require('./control')(() => {}, (turn) => setTimeout(turn, 20));
	});
}

if (process.argv[2] === '--load') makeLoad(Number(process.argv[3]));
else serve();
