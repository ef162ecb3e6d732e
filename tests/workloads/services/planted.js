// An Express service with one slow function, on loopback. It prints its port.
'use strict';

const app = require(process.argv[2])();
const items = Array.from({ length: 600 }, (_, n) => ({ id: (n * 7919) % 1009 }));

function find_duplicates() {
	const duplicates = [];
	for (const item of items) if (items.indexOf(item) !== items.lastIndexOf(item)) duplicates.push(item);
	return duplicates;
}

app.get('/orders', (request, response) => response.json([...find_duplicates(), ...items.slice(0, 10)]));
const server = app.listen(0, '127.0.0.1', () => console.log(`ready\n${server.address().port}`));
