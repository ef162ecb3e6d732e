# A known call chain for Julia. It runs for the argument's milliseconds of CPU time.

@noinline function leaf(rounds)
    total = 0.0
    for i in 1:rounds
        total += sqrt(i)
    end
    total
end

@noinline middle(rounds) = leaf(rounds) + 1

cpu_milliseconds() = ccall(:clock, Clong, ()) / 1000

deadline = cpu_milliseconds() + parse(Int, ARGS[1])
while cpu_milliseconds() < deadline
    global result = middle(rand(1_000_000:1_000_001))
end
println("done")
