// An ASP.NET Core server on the loopback and its client, with one of each thing that the C#
// compiler renames. The argument, if any, is the path to ask for. control.h describes the protocol,
// but with COUNTS_REQUESTS set an amount is of requests.
using System;
using System.Collections.Generic;
using System.Diagnostics;
using System.Linq;
using System.Net.Http;
using System.Runtime.CompilerServices;
using System.Threading.Tasks;
using Microsoft.AspNetCore.Builder;
using Microsoft.Extensions.Logging;

var builder = WebApplication.CreateBuilder();
builder.Logging.ClearProviders();
var server = builder.Build();
server.MapGet("/orders/{count}", async (int count) => await new Shop.Orders().LoadAsync(count));
server.MapGet("/summary", () => new Shop.Orders().SummaryAsync());
server.Urls.Add("http://127.0.0.1:0");
await server.StartAsync();

var client = new HttpClient(new HttpClientHandler { UseProxy = false });
bool counts = Environment.GetEnvironmentVariable("COUNTS_REQUESTS") != null;
double done = 0;
double Progress() =>
    counts ? done++ : Process.GetCurrentProcess().TotalProcessorTime.TotalMilliseconds;

async Task Request(int amount)
{
    double end = Progress() + amount;
    do
        await client.GetStringAsync(server.Urls.First() + (args.FirstOrDefault() ?? "/orders/8"));
    while (Progress() < end);
}

await Request(0);
Console.WriteLine("ready");
for (string line; (line = Console.ReadLine()) != null;)
{
    await Request(int.Parse(line));
    Console.WriteLine("done");
}

namespace Shop
{
    record Order(int Id, double Price);

    class Cache<T>
    {
        [MethodImpl(MethodImplOptions.NoInlining)]
        public double Weigh(KeyValuePair<int, T> entry) => Orders.Spin(entry.Key) + 1;
    }

    class Orders
    {
        [MethodImpl(MethodImplOptions.NoInlining)]
        public static double Spin(double total)
        {
            for (int i = 0; i < 10000; i++)
                total += Math.Sqrt(i);
            return total;
        }

        static IEnumerable<Order> Rows(int count)
        {
            for (int id = 0; id < count; id++)
                yield return new Order(id, Spin(id));
        }

        public async Task<List<Order>> LoadAsync(int count)
        {
            [MethodImpl(MethodImplOptions.NoInlining)]
            double Tax(Order order) => Spin(order.Price) * count;

            await Task.Yield();
            var orders = Rows(count).Where(order => Spin(order.Id) > 0)
                             .OrderBy(order => Spin(count) + Tax(order)).ToList();
            foreach (Order order in orders)
                Spin(new Cache<Order>().Weigh(new(order.Id, order)));
            return orders;
        }

        public async Task<long> SummaryAsync()
        {
            await Task.Yield();
            return Enumerable.Range(1, 8).Where(id => id > 0).Sum(id =>
            {
                long digest = id;
                for (int round = 0; round < 20000; round++)
                    digest = (digest * 31 + round) % (id + 1000003) % (id + 999983) + 1;
                return digest + id;
            });
        }
    }
}
