// Makes and drops code whose addresses .NET reuses. gen_N is called only by enter_N. The argument
// says whether it is in a dynamic method, an emitted assembly or one that is loaded from a file.
// control.h describes the protocol.
using System;
using System.Diagnostics;
using System.IO;
using System.Reflection;
using System.Reflection.Emit;
using System.Runtime.CompilerServices;
using System.Runtime.Loader;

static class Churn
{
    const MethodImplOptions Apart = MethodImplOptions.NoInlining | MethodImplOptions.NoOptimization;

    [MethodImpl(Apart)] static int enter_0(Func<int, int> code) => code(0);
    [MethodImpl(Apart)] static int enter_1(Func<int, int> code) => code(0);
    [MethodImpl(Apart)] static int enter_2(Func<int, int> code) => code(0);

    static readonly Func<Func<int, int>, int>[] enters = { enter_0, enter_1, enter_2 };

    static void Emit(ILGenerator il)
    {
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
    }

    static MethodInfo Dynamic(string name)
    {
        var method = new DynamicMethod(name, typeof(int), new[] { typeof(int) });
        Emit(method.GetILGenerator());
        return method;
    }

    static MethodInfo Emitted(string name)
    {
        TypeBuilder type = AssemblyBuilder
            .DefineDynamicAssembly(new AssemblyName("Plugin"), AssemblyBuilderAccess.RunAndCollect)
            .DefineDynamicModule("Plugin").DefineType("Plugin", TypeAttributes.Public);
        Emit(type.DefineMethod(name, MethodAttributes.Public | MethodAttributes.Static, typeof(int),
                               new[] { typeof(int) }).GetILGenerator());
        return type.CreateType().GetMethod(name);
    }

    static MethodInfo Loaded(string name)
    {
        var context = new AssemblyLoadContext(null, isCollectible: true);
        Type type = context.LoadFromAssemblyPath(Path.GetFullPath($"{name}.dll")).GetType("Plugin");
        context.Unload();
        return type.GetMethod(name);
    }

    [MethodImpl(Apart)]
    static void Live(Func<string, MethodInfo> make, int number) =>
        enters[number](make($"gen_{number}").CreateDelegate<Func<int, int>>());

    static double Used() => Process.GetCurrentProcess().TotalProcessorTime.TotalMilliseconds;

    static void Main(string[] arguments)
    {
        Func<string, MethodInfo> make =
            arguments[0] == "dynamic" ? Dynamic : arguments[0] == "emitted" ? Emitted : Loaded;

        Console.WriteLine("ready");
        for (int made = 0; Console.ReadLine() is string line; Console.WriteLine("done"))
        {
            for (double end = Used() + int.Parse(line); Used() < end;)
            {
                Live(make, made++ % enters.Length);
                GC.Collect();
                GC.WaitForPendingFinalizers();
            }
        }
    }
}
