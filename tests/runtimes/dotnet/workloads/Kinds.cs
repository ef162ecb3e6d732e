// Spends its time in every kind of code that .NET has. control.h describes the protocol.
using System;
using System.Collections.Generic;
using System.Diagnostics;
using System.Linq;
using System.Linq.Expressions;
using System.Reflection;
using System.Reflection.Emit;
using System.Runtime.CompilerServices;
using System.Runtime.InteropServices;
using System.Text;

namespace Kinds;

public interface IShape { int Area(int scale); }

class Square : IShape { public int Area(int scale) => scale * scale; }
class Line : IShape { public int Area(int scale) => 0; }
struct Boxed : IShape { public int Area(int scale) => Program.Spin(scale); }

class Outer<TKey>
{
    public class Inner<TValue>
    {
        [MethodImpl(Program.Apart)]
        public static int Mix<TOther>(TKey key, TValue[] values, ref TOther other,
                                      Dictionary<TKey, List<TValue>> map) => Program.Spin(3000) + 1;
    }
}

public static unsafe class Program
{
    public const MethodImplOptions Apart = MethodImplOptions.NoInlining;
    static readonly IShape[] shapes = { new Square(), new Line(), new Square(), new Boxed() };
    static readonly object[] slots = new object[64];

    [DllImport("libc")]
    static extern void qsort(int[] items, nuint count, nuint size,
                             delegate* unmanaged<int*, int*, int> compare);
    [DllImport("libc", SetLastError = true)]
    static extern nint strlen(StringBuilder text);

    [MethodImpl(Apart)]
    public static int Spin(int rounds)
    {
        int total = 0;
        for (int i = 0; i < rounds; i++)
            total = total * 31 + i;
        return total;
    }

    [UnmanagedCallersOnly]
    static int Compare(int* a, int* b) => Spin(100) * 0 + *a - *b;

    [MethodImpl(Apart)]
    static int Odd(in decimal a, int[,] b, delegate*<int, void> c, nint d, sbyte e, ulong f, char g,
                   float h, TypedReference i, List<int>.Enumerator j, void* k) => Spin(3000) + 1;

    [MethodImpl(Apart | MethodImplOptions.AggressiveOptimization)]
    static int Eager() => Spin(3000) + 1;

    [MethodImpl(Apart | MethodImplOptions.NoOptimization)]
    static int Plain() => Spin(3000) + 1;

    [MethodImpl(Apart)]
    static int Allocates(int size)
    {
        int total = 0;
        for (int i = 0; i < 2; i++)
        {
            Span<byte> bytes = stackalloc byte[size];
            total += bytes[i] + Spin(1500);
        }
        return total;
    }

    [MethodImpl(Apart)]
    static void Thrower() => throw new InvalidOperationException();

    [MethodImpl(Apart)]
    static int InFilter() => Spin(20000) | 1;
    [MethodImpl(Apart)]
    static int InCatch() => Spin(20000) + 1;
    [MethodImpl(Apart)]
    static int InFinally() => Spin(20000) + 1;

    [MethodImpl(Apart)]
    static void Handles()
    {
        try
        {
            try { Thrower(); }
            finally { InFinally(); }
        }
        catch (Exception) when (InFilter() != 0) { InCatch(); }
    }

    [MethodImpl(Apart)]
    static int Dispatches()
    {
        int total = 0;
        for (int i = 0; i < 1000; i++)
        {
            total += shapes[i & 3].Area(1);
            slots[i & 63] = shapes;
        }
        return total;
    }

    static void CallSpin(ILGenerator il)
    {
        il.Emit(OpCodes.Ldc_I4, 3000);
        il.Emit(OpCodes.Call, typeof(Program).GetMethod("Spin"));
        il.Emit(OpCodes.Ldc_I4_1);
        il.Emit(OpCodes.Add);
        il.Emit(OpCodes.Ret);
    }

    static Func<List<int>, string[], Guid, int> Dynamic()
    {
        var method = new DynamicMethod("Made", typeof(int),
                                       new[] { typeof(List<int>), typeof(string[]), typeof(Guid) });
        CallSpin(method.GetILGenerator());
        return method.CreateDelegate<Func<List<int>, string[], Guid, int>>();
    }

    // So many types outgrow the first blocks of its tables, and then their narrow columns.
    static IShape Emitted(string name, int others)
    {
        ModuleBuilder module = AssemblyBuilder.DefineDynamicAssembly(
            new AssemblyName(name), AssemblyBuilderAccess.Run).DefineDynamicModule(name);
        for (int i = 0; i < others; i++)
            module.DefineType($"Filler{i}_{new string('x', 100)}").DefineDefaultConstructor(default);
        TypeBuilder type = module.DefineType($"{name}.Proxy", TypeAttributes.Public, null,
                                             new[] { typeof(IShape) });
        CallSpin(type.DefineMethod("Area", MethodAttributes.Public | MethodAttributes.Virtual,
                                   typeof(int), new[] { typeof(int) }).GetILGenerator());
        return (IShape)Activator.CreateInstance(type.CreateType());
    }

    // It is entered once, so only on-stack replacement can optimise it.
    static void Main()
    {
        var made = Dynamic();
        IShape small = Emitted("Small", 0), large = Emitted("Large", 1000);
        Expression<Func<int, int>> tree = rounds => Spin(rounds) + 1;
        Func<int, int> compiled = tree.Compile();
        var text = new StringBuilder().Append('x', 2000);
        var numbers = new int[20];
        long other = 0, total = 0, end = 0;

        Console.WriteLine("ready");
        for (long round = 0;; round++)
        {
            if (round % 64 == 0 && Process.GetCurrentProcess().TotalProcessorTime.Ticks >= end)
            {
                if (round > 0)
                    Console.WriteLine("done");
                if (Console.ReadLine() is not string line)
                    return;
                end = Process.GetCurrentProcess().TotalProcessorTime.Ticks +
                      int.Parse(line) * TimeSpan.TicksPerMillisecond;
            }
            total += made(null, null, default) + small.Area(0) + large.Area(0) + compiled(3000);
            total += Outer<string>.Inner<int>.Mix(null, null, ref other, null);
            total += Outer<KeyValuePair<byte, string>>.Inner<double>.Mix(default, null, ref text, null);
            total += Odd(0, null, null, 0, 0, 0, ' ', 0, __makeref(other), default, null);
            total += Eager() + Plain() + Allocates(64) + Dispatches() + strlen(text);
            total += numbers.Select(number => Spin(100) + number).Order().Last();
            qsort(numbers, (nuint)numbers.Length, sizeof(int), &Compare);
            if (round % 8 == 0)
                Handles();
            for (int i = 0; i < 3000; i++)
                total = total * 31 + i;
        }
    }
}
