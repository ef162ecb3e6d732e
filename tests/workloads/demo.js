// A small service with a few things worth finding in its profile. It runs until it is killed.
'use strict';

function makeOrders(count) {
	return Array.from({ length: count }, (_, id) => ({
		id,
		email: `customer${(id * 7919) % 1000}@example.com`,
		total: (id * 104729) % 10007,
	}));
}

function isValid(order) {
	return /^[\w.]+@\w+\.\w+$/.test(order.email);
}

function checksum(text) {
	let hash = 0;
	for (let i = 0; i < text.length; i++) hash = (Math.imul(hash, 31) + text.charCodeAt(i)) | 0;
	return hash;
}

function countDuplicates(orders) {
	let duplicates = 0;
	for (let i = 0; i < orders.length; i++)
		for (let j = 0; j < i; j++) if (orders[i].total === orders[j].total) duplicates++;
	return duplicates;
}

function renderReport(orders) {
	return JSON.stringify(orders.slice().sort((a, b) => a.total - b.total));
}

function handleRequest() {
	const orders = makeOrders(1500).filter(isValid);
	checksum(renderReport(orders) + countDuplicates(orders));
	setImmediate(handleRequest);
}

console.log('ready');
handleRequest();
