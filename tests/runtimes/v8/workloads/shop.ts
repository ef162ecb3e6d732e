interface Item {
	price: number;
	count: number;
}

declare function require(name: string): (work: () => void) => void;

function total(items: Item[]): number {
	let sum = 0;
	for (let i = 0; i < items.length; i++) sum = (sum + items[i].price * items[i].count) % 1009;
	return sum;
}

const items: Item[] = [];

for (let price = 0; price < 1e5; price++)
	items.push({ price, count: 3 });
require('./control')(function checkout() {
	total(items);
});
