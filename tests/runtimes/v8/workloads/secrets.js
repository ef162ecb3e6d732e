// Runs code that is made from $SECRET in each way that could put it in a profile.
'use strict';

const secret = process.env.SECRET;
const line = `GET /orders user=alice ${secret.slice(0, 3)} `.repeat(2000);
const loop = '{ let s = 0; for (let i = 0; i < 1e5; i++) s = (s * 31 + i) | 0; return s; }';
const map = JSON.stringify({ version: 3, names: [], mappings: 'AAAA', sourcesContent: [secret],
	sources: [`https://me:${secret}@cdn.invalid/mapped.ts?key=${secret}`] });

function evaluate(name, comment) {
	return (0, eval)(`(function ${name}() ${loop})\n//# ${comment}`);
}

const built = new RegExp(`${secret}|bob`, 'g');
const functions = [
	() => line.replace(built, ''),
	() => line.replace(/al[i/]ce\/? (\w+)/g, ''),
	evaluate('remote', `sourceURL=https://me:${secret}@cdn.invalid/lib.js?key=${secret}`),
	evaluate('inline', `sourceMappingURL=data:application/json;base64,${btoa(map)}`),
	evaluate('linked', `sourceMappingURL=https://me:${secret}@cdn.invalid/lib.js.map`),
];

// The linter's JavaScript is older than import().
const load = new Function('url', 'return import(url)');

load(`data:text/javascript,const key = "${secret} /x"; export function plugin() ${loop}`)
	.then(({ plugin }) => require('./control.js')(() => {
		for (const call of functions) call();
		return plugin();
	}));
