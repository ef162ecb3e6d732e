<?php
// As cycles.c.

function compute()
{
    for ($end = hrtime(true) + 30000000; hrtime(true) < $end;);
}

function await_reply()
{
    usleep(70000);
}

for (print "ready\n"; $line = fgets(STDIN);) {
    [$start, $waited] = [hrtime(true), 0];
    for ($left = (int)$line; $left--;) {
        compute();
        $waited -= hrtime(true);
        await_reply();
        $waited += hrtime(true);
    }
    print $waited / (hrtime(true) - $start) . "\n";
}
