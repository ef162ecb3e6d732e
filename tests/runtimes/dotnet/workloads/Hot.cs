// A known call chain for .NET. control.h describes the protocol.
// With RESTS set, it hardly warms up, and works only when it is asked to.
using System;
using System.Reflection.Emit;
using System.Runtime.CompilerServices;
using System.Runtime.InteropServices;
using System.Threading;
using System.Threading.Tasks;

static class P
{
    static readonly bool rests = Environment.GetEnvironmentVariable("RESTS") != null;
    static readonly ManualResetEventSlim wanted = new(true), started = new(), churned = new();
    static volatile bool churns;
    static int hotClock;

    [DllImport("libc")]
    static extern IntPtr pthread_self();
    [DllImport("libc")]
    static extern int pthread_getcpuclockid(IntPtr thread, out int clock);
    [DllImport("libc")]
    static extern int clock_gettime(int clock, long[] time);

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
        for (int i = 0; i < 1000; i++)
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
        pthread_getcpuclockid(pthread_self(), out hotClock);
        started.Set();
        for (; !churns; wanted.Wait())
            Middle();
        RunForever(Churn());
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    static void RunForever(Func<int, int> function)
    {
        for (churned.Set(); churns; wanted.Wait())
            function(0);
    }

    static long HotMilliseconds()
    {
        var time = new long[2];
        clock_gettime(hotClock, time);
        return time[0] * 1000 + time[1] / 1000000;
    }

    static void AwaitCpuTime(int milliseconds)
    {
        started.Wait();
        for (long end = HotMilliseconds() + milliseconds; HotMilliseconds() < end;)
            Thread.Sleep(20);
        if (rests)
            wanted.Reset();
    }

    // The compiler renames this, its local function and the lambda that calls it.
    static async Task WorkAsync()
    {
        void Begin() => Work();
        await Task.CompletedTask;
        Begin();
    }

    static void Main(string[] arguments)
    {
        // The frames below a task are ReadyToRun code from the class library.
        Task.Factory.StartNew(() => WorkAsync(), TaskCreationOptions.LongRunning);
        AwaitCpuTime(rests ? 30 : 500);
        Console.WriteLine("ready");
        for (string line; (line = Console.ReadLine()) != null;)
        {
            churns = arguments.Length > 0;
            wanted.Set();
            if (churns)
                churned.Wait();
            AwaitCpuTime(int.Parse(line));
            Console.WriteLine("done");
        }
    }
}
