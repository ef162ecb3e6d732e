// A small service whose requests are slow, though it uses next to no CPU. It runs until it is killed.
'use strict';

// This stands for a call over the network.
const ask = (service) => new Promise((resolve) => setTimeout(resolve, { orders: 8, prices: 12 }[service]));

async function loadOrder() {
	await ask('orders');
	return ['tea', 'milk', 'bread', 'jam', 'salt', 'rice'];
}

async function priceOrder(items) {
	const prices = new Map();
	for (const item of items)
		prices.set(item, await ask('prices'));
	return prices;
}

async function handleRequest() {
	const items = await loadOrder();
	return await priceOrder(items);
}

async function serve() {
	for (;;) await handleRequest();
}

for (let client = 0; client < 8; client++) setTimeout(serve, 10 * client);
console.log('ready');
