<?php
// A known call chain for PHP. control.h describes the protocol.

function leaf(int $rounds): int
{
    $total = 0;
    for ($i = 0; $i < $rounds; $i++) {
        $total = ($total * 31 + $i) % 1000003;
    }
    return $total;
}

function middle(): int
{
    return leaf(500000) + 1;
}

function cpuSeconds(): float
{
    $usage = getrusage();
    return $usage['ru_utime.tv_sec'] + $usage['ru_utime.tv_usec'] / 1e6;
}

function serve(): void
{
    $deadline = 0;
    echo "ready\n";
    while (true) {
        middle();
        if ($deadline && cpuSeconds() >= $deadline) {
            $deadline = 0;
            echo "done\n";
        }
        [$input, $none] = [[STDIN], null];
        if (!$deadline && stream_select($input, $none, $none, 0)) {
            $line = fgets(STDIN);
            if ($line === false) {
                return;
            }
            $deadline = cpuSeconds() + (int)$line / 1000;
        }
    }
}

// With an argument, a forked worker does the work, and so the compiling.
if ($argc > 1 && pcntl_fork() > 0) {
    pcntl_wait($status);
} else {
    serve();
}
