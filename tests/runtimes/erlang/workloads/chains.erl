%% Known call chains of every kind, one for each argument, in turns. control.h describes the
%% protocol, but it works only when it is asked to.
-module(chains).
-export([main/1, serve/1, loop/0, deep/0, compare/0, builtin/0, garbage/0, large_heap/0, nif/0,
         dirty_nif/0, waiting_nif/0, stale/0, closure/0, exception/0, id/1]).
-export([spin_here/1, spin_dirty/1, sleep_dirty/1]).

id(Value) -> Value.

leaf(0, Total) -> Total;
leaf(Rounds, Total) -> leaf(Rounds - 1, (Total * 31 + Rounds) band 16#fffff). % in leaf

middle() -> leaf(1000000, 0) + 1. % calls leaf
loop() -> middle() + 1. % calls middle

down(0) -> middle() + 1;
down(Depth) -> across(Depth - 1) + 1.
across(Depth) -> down(Depth - 1) + 2.
deep() -> down(900) + 1.

%% A comparison of binaries calls C without telling the process where its stack is.
same(_, [], Count) -> Count;
same(A, [B | Rest], Count) when A == B -> same(A, Rest, Count + 1);
same(A, [_ | Rest], Count) -> same(A, Rest, Count).
pairs([], _) -> 0;
pairs([A | Rest], All) -> same(A, All, 0) + pairs(Rest, All).
compare() -> pairs(get(binaries), get(binaries)) + 1.

hash(0, _) -> 0;
hash(Rounds, Term) -> erlang:phash2(Term), hash(Rounds - 1, Term).
builtin() -> hash(100, get(binaries)) + 1.

grow(0, List) -> List;
grow(Count, List) -> grow(Count - 1, [{Count, Count} | List]).
garbage() -> length(grow(20000, [])) + 1.

%% A dirty scheduler collects a heap of this size.
large_heap() -> length(grow(500000, [])) + 1.

spin_here(_) -> erlang:nif_error(not_loaded).
spin_dirty(_) -> erlang:nif_error(not_loaded).
sleep_dirty(_) -> erlang:nif_error(not_loaded).
nif() -> spin_here(0) + 1.
dirty_nif() -> spin_dirty(0) + 1.
waiting_nif() -> sleep_dirty(0) + 1.

%% sink/1 leaves return addresses below the stack, and they lie in unfilled/2's frame until it calls.
sink(0) -> 0;
sink(Depth) -> sink(Depth - 1) + 1.
unfilled(N, Binary) ->
    A = case N band 7 of
            0 -> N * N * N * N * N * N * N * N * N * N;
            1 -> (N bsl 200) rem 977;
            2 -> erlang:abs(N bsl 300) div 3;
            3 -> N * 3; 4 -> N * 5; 5 -> N * 7; 6 -> N * 11; 7 -> N * 13
        end,
    B = ?MODULE:id(A), C = ?MODULE:id(B), D = ?MODULE:id(C), E = ?MODULE:id(D),
    {A, B, C, D, E, ?MODULE:id(E), N, Binary}.
alternate(0) -> 0;
alternate(N) -> sink(8), unfilled(N + 100000, <<>>), alternate(N - 1).
stale() -> alternate(10000) + 1.

apply_all(_, 0, Total) -> Total;
apply_all(Fun, Rounds, Total) -> apply_all(Fun, Rounds - 1, Fun(Rounds) + Total).
closure() ->
    Offset = ?MODULE:id(3),
    apply_all(fun(N) -> N + Offset end, 200000, 0) + 1.

fail(N) when N band 1 == 0 -> throw(N);
fail(N) -> 1 = N band 2.
attempt(N) -> try fail(N) catch _:_ -> N end.
attempts(0) -> 0;
attempts(N) -> attempt(N), attempts(N - 1).
exception() -> attempts(10000) + 1.

%% Gives the chain a slice of time, so that each gets about as much.
turn(Chain, Until) ->
    ?MODULE:Chain(),
    os:perf_counter(microsecond) > Until orelse turn(Chain, Until).

work(Chains) ->
    put(binaries, [integer_to_binary(I rem 200) || I <- lists:seq(1, 300)]),
    work(Chains, Chains).
work([], All) -> work(All, All);
work([Chain | Rest], All) ->
    turn(Chain, os:perf_counter(microsecond) + 20000),
    work(Rest, All).

await(Deadline) ->
    case statistics(runtime) of
        {Used, _} when Used >= Deadline -> ok;
        _ -> receive after 20 -> await(Deadline) end
    end.

%% Runs Work in a process of its own, for as long as each line asks.
serve(Work) ->
    io:format("ready~n"),
    serve_lines(Work).
serve_lines(Work) ->
    case io:get_line("") of
        eof -> halt();
        Line ->
            {Used, _} = statistics(runtime),
            {Worker, Monitor} = spawn_monitor(fun() -> try Work() after halt(1) end end),
            await(Used + list_to_integer(string:trim(unicode:characters_to_list(Line)))),
            exit(Worker, kill),
            receive {'DOWN', Monitor, _, _, killed} -> io:format("done~n") end,
            serve_lines(Work)
    end.

main(Chains) ->
    ok = erlang:load_nif(filename:join(filename:dirname(code:which(?MODULE)), "chains-nif"), 0),
    serve(fun() -> work(Chains) end).
