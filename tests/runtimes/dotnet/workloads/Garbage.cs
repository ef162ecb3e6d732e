// Keeps the collector busy, and prints what share of its time the runtime says went on that. With
// an argument it makes no garbage. control.h describes the protocol.
using System;
using System.Diagnostics;

var kept = new object[200000];
long made = 0;

TimeSpan Used() => Process.GetCurrentProcess().TotalProcessorTime;

Console.WriteLine("ready");
for (; Console.ReadLine() is string line; Console.WriteLine("done"))
{
    TimeSpan paused = GC.GetTotalPauseDuration();
    var watch = Stopwatch.StartNew();
    for (TimeSpan end = Used() + TimeSpan.FromMilliseconds(int.Parse(line)); Used() < end;)
        for (int i = 0; i < 1000000; i++)
            kept[made++ % kept.Length] = args.Length > 0 ? args : new long[4];
    Console.WriteLine((GC.GetTotalPauseDuration() - paused) / watch.Elapsed);
}
