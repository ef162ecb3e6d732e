// Has the TypeScript compiler, whose folder is the argument, check its own declarations.
'use strict';

const ts = require(process.argv[2]);

require('./control')(function check() {
	const program = ts.createProgram([`${process.argv[2]}/lib/typescript.d.ts`], { types: [] });
	ts.getPreEmitDiagnostics(program);
});
