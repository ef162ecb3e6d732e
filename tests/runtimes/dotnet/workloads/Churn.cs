// Makes and drops dynamic methods, whose addresses .NET reuses. gen_N is called only by enter_N.
// control.h describes the protocol.
using System;
using System.Diagnostics;
using System.Reflection.Emit;
using System.Runtime.CompilerServices;

static class Churn
{
    const MethodImplOptions Apart = MethodImplOptions.NoInlining | MethodImplOptions.NoOptimization;

    [MethodImpl(Apart)] static int enter_0(Func<int, int> code) => code(0);
    [MethodImpl(Apart)] static int enter_1(Func<int, int> code) => code(0);
    [MethodImpl(Apart)] static int enter_2(Func<int, int> code) => code(0);

    static readonly Func<Func<int, int>, int>[] enters = { enter_0, enter_1, enter_2 };

    [MethodImpl(Apart)]
    static void Live(int number)
    {
        var method = new DynamicMethod($"gen_{number}", typeof(int), new[] { typeof(int) });
        ILGenerator il = method.GetILGenerator();
        Label loop = il.DefineLabel();
        il.MarkLabel(loop);
        il.Emit(OpCodes.Ldarg_0);
        il.Emit(OpCodes.Ldc_I4_1);
        il.Emit(OpCodes.Add);
        il.Emit(OpCodes.Dup);
        il.Emit(OpCodes.Starg_S, (byte)0);
        il.Emit(OpCodes.Ldc_I4, 10000000);
        il.Emit(OpCodes.Blt, loop);
        il.Emit(OpCodes.Ldarg_0);
        il.Emit(OpCodes.Ret);
        enters[number](method.CreateDelegate<Func<int, int>>());
    }

    static double Used() => Process.GetCurrentProcess().TotalProcessorTime.TotalMilliseconds;

    static void Main()
    {
        Console.WriteLine("ready");
        for (int made = 0; Console.ReadLine() is string line; Console.WriteLine("done"))
        {
            for (double end = Used() + int.Parse(line); Used() < end;)
            {
                Live(made++ % enters.Length);
                GC.Collect();
                GC.WaitForPendingFinalizers();
            }
        }
    }
}
