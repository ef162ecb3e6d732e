%% Loads, runs and purges seven generations of code, all of one size, in turns. Generation N is
%% called only by enter_N/1. It needs chains.erl.
%%
%% modules: each is a module of its own. reloads: each replaces the last, under one name.
%% lines: they differ only in their lines, which start at 100 * N.
-module(churn).
-export([main/1, enter_0/1, enter_1/1, enter_2/1, enter_3/1, enter_4/1, enter_5/1, enter_6/1]).

enter_0(Module) -> Module:run() + 1.
enter_1(Module) -> Module:run() + 1.
enter_2(Module) -> Module:run() + 1.
enter_3(Module) -> Module:run() + 1.
enter_4(Module) -> Module:run() + 1.
enter_5(Module) -> Module:run() + 1.
enter_6(Module) -> Module:run() + 1.

form(Text, Line) ->
    {ok, Tokens, _} = erl_scan:string(Text, Line),
    {ok, Form} = erl_parse:parse_form(Tokens),
    Form.

generation(Way, N) ->
    Suffix = [$_, $0 + N],
    {Module, Own, First} = case Way of
                               modules -> {"gen" ++ Suffix, Suffix, 1};
                               reloads -> {"gen", Suffix, 1};
                               lines -> {"gen", "", 100 * N + 1}
                           end,
    Texts = ["-module(" ++ Module ++ ").", "-export([run/0]).",
             "run() -> middle" ++ Own ++ "() + 1.",
             "middle" ++ Own ++ "() -> leaf" ++ Own ++ "(500000, 0) + 1.",
             "leaf" ++ Own ++ "(0, Sum) -> Sum; leaf" ++ Own ++ "(N, Sum) -> leaf" ++ Own ++
                 "(N - 1, (Sum * 31 + N) band 16#fffff)."],
    {ok, Name, Code} = compile:forms(lists:zipwith(fun form/2, Texts, lists:seq(First, First + 4))),
    {list_to_atom("enter" ++ Suffix), Name, Code}.

purge(Module) -> erts_code_purger:purge(Module), true.

%% The last worker may have been killed while its own load was under way.
load(Module, Code) ->
    purge(Module),
    case erlang:load_module(Module, Code) of
        {module, Module} -> ok;
        {error, not_purged} -> load(Module, Code)
    end.

work(Way, [{Enter, Module, Code} = Generation | Rest]) ->
    load(Module, Code),
    ?MODULE:Enter(Module),
    Way == reloads orelse (purge(Module) andalso erlang:delete_module(Module) andalso purge(Module)),
    work(Way, Rest ++ [Generation]).

main([Way]) ->
    Generations = [generation(Way, N) || N <- lists:seq(0, 6)],
    chains:serve(fun() -> work(Way, Generations) end).
