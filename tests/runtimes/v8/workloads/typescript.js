// Has the TypeScript compiler, whose folder is the argument, check its own declarations, or
// with a second argument only that file of its library.
'use strict';

const [folder, only] = process.argv.slice(2);
const ts = require(folder);

require('./control')(function check() {
	const file = `${folder}/lib/${only || 'typescript.d.ts'}`;
	ts.getPreEmitDiagnostics(ts.createProgram([file], { types: [], noLib: Boolean(only) }));
});
