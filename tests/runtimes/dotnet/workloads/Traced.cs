// Works within a callback from a precompiled library that embeds its PDB, and prints the lines that
// the runtime's own stack trace has there. control.h describes the protocol.
using System;
using System.Diagnostics;
using System.IO;
using Microsoft.VisualStudio.TestPlatform.ObjectModel;

static bool Validate(object value)
{
    using (var trace = File.CreateText("trace"))
        foreach (StackFrame frame in new StackTrace(1, true).GetFrames())
            trace.WriteLine($"{Path.GetFileName(frame.GetFileName())}:{frame.GetFileLineNumber()}");
    Console.WriteLine("ready");
    for (; Console.ReadLine() is string line; Console.WriteLine("done"))
        for (double end = Used() + int.Parse(line); Used() < end;)
            System.Threading.Thread.SpinWait(10000);
    return true;
}

static double Used() => Process.GetCurrentProcess().TotalProcessorTime.TotalMilliseconds;

var property = TestProperty.Register("id", "label", "", "", typeof(string), Validate,
                                     TestPropertyAttributes.None, typeof(TestCase));
new TestCase().SetPropertyValue(property, "value");
