<?php
// As auto_prepend_file, profiles the script at bench.frequency, and writes excimer.folded.

$excimer = new ExcimerProfiler();
$excimer->setPeriod(1 / get_cfg_var('bench.frequency'));
$excimer->start();
register_shutdown_function(function () use ($excimer) {
    $excimer->stop();
    // Excimer's own format would count one sample again for each tick that it missed.
    $lines = [];
    foreach ($excimer->getLog() as $sample) {
        $names = array_map(fn($frame) => $frame['function'] ?? '?', $sample->getTrace());
        $lines[] = implode(';', array_reverse($names)) . " 1\n";
    }
    file_put_contents('excimer.folded', $lines);
    // Its timer's threads crash PHP if they are still running when the extension is unloaded.
    usleep(100000);
});
