<?php
// Runs a step again and again, as control.h describes.

function cpuSeconds(): float
{
    $usage = getrusage();
    return $usage['ru_utime.tv_sec'] + $usage['ru_stime.tv_sec']
        + ($usage['ru_utime.tv_usec'] + $usage['ru_stime.tv_usec']) / 1e6;
}

function serve(callable $step): void
{
    $deadline = 0;
    $idleWait = getenv('RESTS') ? null : 0;
    $step();
    echo "ready\n";
    while (true) {
        $step();
        if ($deadline && cpuSeconds() >= $deadline) {
            $deadline = 0;
            echo "done\n";
        }
        [$input, $none] = [[STDIN], null];
        if (!$deadline && stream_select($input, $none, $none, $idleWait)) {
            $line = fgets(STDIN);
            if ($line === false) {
                return;
            }
            $deadline = cpuSeconds() + (int)$line / 1000;
        }
    }
}
