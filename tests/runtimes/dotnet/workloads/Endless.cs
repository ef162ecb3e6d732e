using System;
using System.Runtime.CompilerServices;

// Serve() is replaced on the stack before it says that it is ready, and has no way out.
static class Endless
{
    const long WarmUp = 200000;

    [MethodImpl(MethodImplOptions.NoInlining)]
    static int Leaf(int rounds)
    {
        int sum = 0;
        for (int i = 0; i < rounds; i++)
            sum = sum * 31 + i;
        return sum;
    }

    static void Serve()
    {
        for (long turn = 0; ; turn++)
        {
            if (turn == WarmUp)
                Console.WriteLine("ready");
            Leaf(turn < WarmUp ? 1 : 100000);
        }
    }

    static void Caller()
    {
        Serve();
    }

    static void Main()
    {
        Caller();
    }
}
