// Has .NET make stubs for interface calls on several threads, while another collects garbage.
// Each line of input is a number of types to make them for.
using System;
using System.Threading;
using System.Threading.Tasks;

interface IShape<T> { int Sides(); }
class Square<T> : IShape<T> { public int Sides() => 4; }
class Triangle<T> : IShape<T> { public int Sides() => 3; }
struct Zero<T> { }
struct One<T> { }

static class P
{
    static int made;

    static int Sides<T>(IShape<T> shape) => shape.Sides();

    public static void Use<T>()
    {
        for (int i = 0; i < 200; i++)
            _ = Sides(new Square<T>()) + Sides(new Triangle<T>());
    }

    // Value types share no code, and so no stubs.
    static Type Spell(int number) => number < 2 ? typeof(int) :
        (number % 2 == 0 ? typeof(Zero<>) : typeof(One<>)).MakeGenericType(Spell(number / 2));

    static void UseAnother(int _) =>
        typeof(P).GetMethod("Use").MakeGenericMethod(Spell(Interlocked.Increment(ref made)))
            .Invoke(null, null);

    static void Main()
    {
        Console.WriteLine("ready");
        for (string line; (line = Console.ReadLine()) != null; Console.WriteLine("done"))
        {
            int count = int.Parse(line);
            ThreadPool.SetMinThreads(6, 1);
            Task work = Task.Run(() => Parallel.For(0, count, UseAnother));
            while (!work.Wait(1))
                GC.Collect(0);
        }
    }
}
