%% A known call chain for Erlang. control.h describes the protocol.
-module(hot).
-export([main/0, leaf/2, middle/0, work/0]).

leaf(0, Total) -> Total;
leaf(Rounds, Total) -> leaf(Rounds - 1, (Total * 31 + Rounds) band 16#fffff).

middle() -> leaf(1000000, 0) + 1.

work() ->
    middle(),
    work().

wait_until(Deadline) ->
    case statistics(runtime) of
        {Used, _} when Used >= Deadline -> ok;
        _ -> timer:sleep(10), wait_until(Deadline)
    end.

serve() ->
    case io:get_line("") of
        eof -> halt();
        Line ->
            {Used, _} = statistics(runtime),
            wait_until(Used + list_to_integer(string:trim(Line))),
            io:format("done~n"),
            serve()
    end.

main() ->
    spawn(fun work/0),
    io:format("ready~n"),
    serve().
