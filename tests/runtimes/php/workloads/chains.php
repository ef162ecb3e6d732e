<?php
// Known call chains. The arguments name the functions to run in turn.

namespace Shop;

require __DIR__ . '/control.php';

function spin(int $rounds): int
{
    $total = 0;
    for ($i = 0; $i < $rounds; $i++) {
        $total = (($total * 31 + $i) % 1000003 * 17 + $i) % 1000033; // the hot line
    }
    return $total;
}

trait Priced
{
    public function price(): int
    {
        return spin(30000) + 1; // the call from price
    }
}

class Basket
{
    use Priced;

    public static function total(): int
    {
        return array_sum(array_map(fn($basket) => $basket->price() + 1, [new self(), new self()]));
    }
}

function callbacks(): void
{
    Basket::total();
}

function down(int $depth): int
{
    return ($depth ? across($depth - 1) : spin(200000)) + 1;
}

function across(int $depth): int
{
    return down($depth - 1) + 1;
}

function deep(): void
{
    down((int)(getenv('DEPTH') ?: 900));
}

function source(int $rounds): \Generator
{
    for ($i = 0; $i < 20; $i++) {
        yield spin($rounds);
    }
}

function relay(int $rounds): \Generator
{
    yield from source($rounds);
}

function front(int $rounds): \Generator
{
    yield from relay($rounds);
}

function generators(): void
{
    foreach (front(3000) as $ignored) {
    }
}

function task(int $rounds): void
{
    for ($i = 0; $i < 20; $i++) {
        \Fiber::suspend(spin($rounds));
    }
}

function fibers(int $rounds = 3000): void
{
    $fiber = new \Fiber(task(...));
    for ($fiber->start($rounds); !$fiber->isTerminated();) {
        $fiber->resume();
    }
}

function compare(int $left, int $right): int
{
    return spin(1) + $left <=> $right;
}

function fail(): void
{
    throw new \Exception();
}

function pull(\Generator $generator): void
{
    $generator->next();
}

// Calls of every kind, so short that most samples fall between two of them.
function brief(): void
{
    for ($i = 0; $i < 200; $i++) {
        $numbers = [5, 3, 8, 1, 9, 2];
        usort($numbers, compare(...));
        foreach (front(1) as $ignored) {
        }
        // This one is resumed from two places.
        for ($shared = source(1); $shared->valid(); $shared->next()) {
            pull($shared);
        }
        try {
            fail();
        } catch (\Exception) {
        }
    }
    fibers(1);
}

function odd(): int
{
    return spin(300) + 1;
}

function even(): int
{
    return spin(300) + 1;
}

// Each closure takes the memory of the last. Its line says which function it calls.
function shortLived(): void
{
    for ($i = 0; $i < 100; $i++) {
        (eval("return\nfunction () { return \\Shop\\even() + 1; };"))();
        (eval("return function () { return \\Shop\\odd() + 1; };\n"))();
    }
}

function patterns(): void
{
    preg_match('/(\w+)\s(\w+)\d{3}/', str_repeat('some words ', 5000) . 'and then123');
}

serve(function () use ($argv) {
    foreach (array_slice($argv, 1) as $name) {
        ("Shop\\$name")();
    }
});
