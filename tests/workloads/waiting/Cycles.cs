// As cycles.c.
using System;
using System.Diagnostics;
using System.Runtime.CompilerServices;
using System.Threading;

static class Cycles
{
    [MethodImpl(MethodImplOptions.NoInlining)]
    static void compute()
    {
        for (Stopwatch watch = Stopwatch.StartNew(); watch.ElapsedMilliseconds < 30;)
            continue;
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    static void await_reply() => Thread.Sleep(70);

    static void Main()
    {
        Console.WriteLine("ready");
        for (string line; (line = Console.ReadLine()) != null;)
        {
            Stopwatch all = Stopwatch.StartNew(), waited = new();
            for (int left = int.Parse(line); left > 0; left--)
            {
                compute();
                waited.Start();
                await_reply();
                waited.Stop();
            }
            Console.WriteLine(waited.Elapsed / all.Elapsed);
        }
    }
}
