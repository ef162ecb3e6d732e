<?php
// Each closure takes the memory of the last. One on line N calls only leaf_(N mod 7).

require __DIR__ . '/control.php';

for ($k = 0; $k < 7; $k++) {
    eval("function leaf_$k() { for (\$i = 0; \$i < 50000; \$i++); }\n");
}

serve(function () {
    for ($line = 1; $line <= 7; $line++) {
        $leaf = 'leaf_' . $line % 7;
        (eval(str_repeat("\n", $line - 1) . "return function () { $leaf(); };"))();
    }
});
