// A known call chain for .NET. control.h describes the protocol.
using System;
using System.Diagnostics;
using System.Reflection.Emit;
using System.Runtime.CompilerServices;
using System.Threading;
using System.Threading.Tasks;

static class P
{
    static volatile bool churns;

    [MethodImpl(MethodImplOptions.NoInlining)]
    static double Leaf(int rounds)
    {
        double total = 0;
        for (int i = 0; i < rounds; i++)
            total += Math.Sqrt(i);
        return total;
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    static double Middle() => Leaf(20000) + 1;

    // Makes the runtime allocate many stubs, and compile a method that did not exist before.
    static Func<int, int> Churn()
    {
        for (int i = 0; i < 3000; i++)
            Build("throwaway", 1)(1);
        return Build("Latecomer", 200000);
    }

    static Func<int, int> Build(string name, int rounds)
    {
        var method = new DynamicMethod(name, typeof(int), new[] { typeof(int) });
        ILGenerator il = method.GetILGenerator();
        Label loop = il.DefineLabel();
        il.MarkLabel(loop);
        il.Emit(OpCodes.Ldarg_0);
        il.Emit(OpCodes.Ldc_I4_1);
        il.Emit(OpCodes.Add);
        il.Emit(OpCodes.Dup);
        il.Emit(OpCodes.Starg_S, (byte)0);
        il.Emit(OpCodes.Ldc_I4, rounds);
        il.Emit(OpCodes.Blt, loop);
        il.Emit(OpCodes.Ldarg_0);
        il.Emit(OpCodes.Ret);
        return method.CreateDelegate<Func<int, int>>();
    }

    static void Work()
    {
        Thread.CurrentThread.Name = "hot";
        while (!churns)
            Middle();
        RunForever(Churn());
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    static void RunForever(Func<int, int> function)
    {
        while (churns)
            function(0);
    }

    static void AwaitCpuTime(int milliseconds)
    {
        TimeSpan Used() => Process.GetCurrentProcess().TotalProcessorTime;
        for (TimeSpan end = Used() + TimeSpan.FromMilliseconds(milliseconds); Used() < end;)
            Thread.Sleep(50);
    }

    static void Main(string[] arguments)
    {
        // The frames below a task are ReadyToRun code from the class library.
        Task.Factory.StartNew(Work, TaskCreationOptions.LongRunning);
        AwaitCpuTime(500);
        Console.WriteLine("ready");
        for (string line; (line = Console.ReadLine()) != null;)
        {
            churns = arguments.Length > 0;
            AwaitCpuTime(int.Parse(line));
            Console.WriteLine("done");
        }
    }
}
