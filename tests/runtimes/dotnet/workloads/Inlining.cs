// Spends its time in a method that is inlined twice over. control.h describes the protocol.
using System;
using System.Diagnostics;
using System.Runtime.CompilerServices;

static class Inlining
{
    [MethodImpl(MethodImplOptions.AggressiveInlining)]
    static long Mix(long digest, long modulus)
    {
        for (int i = 0; i < 10000; i++) digest = (digest * 31 + i) % modulus;
        return digest;
    }

    [MethodImpl(MethodImplOptions.AggressiveInlining)]
    static long Round(long digest)
    {
        long modulus = digest + 1000003;
        return Mix(digest, modulus) + 1;
    }

    [MethodImpl(MethodImplOptions.NoInlining | MethodImplOptions.AggressiveOptimization)]
    static long Digest(long digest)
    {
        for (int i = 0; i < 100; i++)
            digest = Round(digest);
        return digest;
    }

    static double Used() => Process.GetCurrentProcess().TotalProcessorTime.TotalMilliseconds;

    static void Main()
    {
        Console.WriteLine("ready");
        for (; Console.ReadLine() is string line; Console.WriteLine("done"))
            for (double end = Used() + int.Parse(line); Used() < end;)
                Digest(1);
    }
}
